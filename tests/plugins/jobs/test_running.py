"""Jobs going off: on time, late, at night and through faults. It starts on Wednesday at 10:00."""

import threading

import pytest

from melian.sdk.testing import Call, Raw, Refusal, delta
from melian_jobs import jobs, runs
from tests.support.harness import eventually


def create(melian, when, text, kind="reminder"):
    assert melian.call("create_job", when=when, prompt=text, kind=kind)["ok"]


def account(melian, job=1):
    """Oldest first."""
    rows = melian.command("jobs", "runs", job=job, limit=1000)
    return [(row["status"], row["occurrences"], row["detail"]) for row in reversed(rows)]


def statuses_become(melian, *expected, job=1):
    eventually(lambda: tuple(row[0] for row in account(melian, job)) == expected, f"runs {expected}")


def health(melian):
    return melian.daemon.plugins.health()["jobs"]


def held_reply(text):
    release = threading.Event()
    return release, Raw([release, delta(content=text), delta("stop")])


def test_a_reminder_comes_on_time_once_and_with_no_model_call(melian, model):
    assert melian.ask("remind me in one minute to stretch").text == "Set reminder 1 for today at 10:01: stretch"
    melian.clock.advance(seconds=59)
    melian.settle()
    assert melian.notices() == []
    melian.clock.advance(seconds=1)
    assert melian.notices(1) == ["Reminder: stretch"]
    melian.clock.advance(days=2)
    melian.restart()
    melian.settle()
    assert (melian.notices(), account(melian), model.requests) == ([], [("ran", 1, "")], [])


def test_after_downtime_overdue_reminders_come_as_one_message(melian):
    create(melian, "at 11", "call Bo")
    create(melian, "daily at 9am", "pills")
    create(melian, "every minute", "blink")
    melian.stop()
    melian.clock.advance(days=3)
    melian.start()
    assert melian.notices(1)[0].splitlines() == [
        "3 reminders are overdue:",
        "- call Bo (late, due Wed 13 Jan 2027 at 11:00)",
        "- pills (late, due today at 09:00; 2 earlier times skipped)",
        "- blink (4,319 earlier times skipped)",
    ]
    statuses_become(melian, "skipped", "ran", job=3)
    assert account(melian, 3)[0] == ("skipped", 4319, "Melian was not running")
    assert melian.notices() == []


def test_a_gap_too_long_to_count_says_so(melian):
    create(melian, "* * * * *", "blink")
    melian.clock.advance(days=3650)
    assert melian.notices(1) == ["Reminder: blink (at least 1,000 earlier times skipped)"]
    assert "counting stopped" in account(melian)[0][2]


def test_history_is_bounded(melian, monkeypatch):
    monkeypatch.setattr(runs, "ROWS_KEPT", 3)
    monkeypatch.setattr(jobs, "FINISHED_KEPT", 1)
    create(melian, "every minute", "blink")
    for minute in range(5):
        create(melian, "in 1 minute", f"errand {minute}")
        melian.clock.advance(minutes=1)
        melian.notices(2)
    assert len(account(melian)) == 3
    assert [row["text"] for row in melian.sql("SELECT text FROM job")] == ["blink", "errand 3", "errand 4"]
    assert len(melian.sql("SELECT * FROM job_run")) == 5


def test_quiet_hours_let_through_only_the_reminder_set_for_them(melian, model):
    melian.configure(user={"quiet_hours": "22:00-07:00"})
    melian.clock.advance(hours=11, minutes=45)
    create(melian, "21:50", "missed before bed")
    create(melian, "23:00", "night pills")
    create(melian, "23:00", "Check the backup", "prompt")
    create(melian, "every 30 minutes", "drink water")
    create(melian, "*/30 * * * *", "Check the shop", "prompt")
    model.say("The backup is fine.", "NO_NEWS")

    melian.clock.advance(hours=1, minutes=15)
    statuses_become(melian, "ran", job=3)
    for _ in range(7):
        melian.clock.advance(hours=1)
        melian.settle()
    assert melian.notices() == ["Reminder: night pills"]
    assert len(model.requests) == 1

    melian.clock.advance(hours=1)
    assert melian.notices(3) == [
        "Reminder: missed before bed (late, due today at 21:50)",
        "The backup is fine.",
        "Reminder: drink water (late, due today at 06:45; 17 earlier times skipped)",
    ]
    statuses_become(melian, "skipped", "silent", job=5)
    assert account(melian, 4)[0] == ("skipped", 17, "quiet hours")


def test_a_prompt_is_run_in_its_own_conversation_and_its_reply_delivered(melian, model):
    create(melian, "at 11", "Is the shop open?", "prompt")
    model.say("No news from the shop, but the bakery is shut.")
    melian.clock.advance(hours=3)
    assert melian.notices(1) == ["No news from the shop, but the bakery is shut.\n\n(Job 1: late, due today at 11:00.)"]
    assert "Is the shop open?" in melian.history("job-1")[0][1]


@pytest.mark.parametrize(
    "reply",
    [
        "NO_NEWS",
        "no news.",
        " **NO\\_NEWS**\n",
        "Nothing new today. NO_NEWS",
        "I looked. It is as it was, so `NO_NEWS`.",
        "NO_NEWS - the shop is still shut.",
        "NO_NEWS\n\nnothing has changed",
        "Status: NO_NEWS",
        "没有新消息。NO_NEWS",
    ],
)
def test_a_prompt_with_no_news_stays_silent(melian, model, reply):
    create(melian, "at 11", "Is the shop open?", "prompt")
    model.say(reply)
    melian.clock.advance(hours=1)
    statuses_become(melian, "silent")
    assert melian.notices() == []


def test_a_slow_prompt_delays_nothing_and_does_not_pile_up(melian, model):
    release, reply = held_reply("Open.")
    model.say(reply)
    create(melian, "every minute", "Is the shop open?", "prompt")
    create(melian, "in 3 minutes", "tea")
    melian.clock.advance(minutes=1)
    eventually(lambda: model.requests)
    melian.clock.advance(minutes=1)
    statuses_become(melian, "pending", "skipped")
    melian.clock.advance(minutes=1)
    assert melian.notices(1) == ["Reminder: tea"]
    release.set()
    assert melian.notices(1) == ["Open."]
    statuses_become(melian, "ran", "skipped")
    assert account(melian)[1] == ("skipped", 2, "the run before it had not finished")
    assert len(model.requests) == 1


def test_a_prompt_that_waits_for_approval_goes_on_after_a_restart(melian, model):
    create(melian, "at 11", "Drop the tea reminder", "prompt")
    create(melian, "at 5", "tea")
    melian.sql("UPDATE job SET marked = 1 WHERE id = 1")
    model.say(Call("delete_job", {"job": "2"}), "The tea is off.")
    melian.clock.advance(hours=1)
    [question] = melian.deliveries(1)
    melian.restart()
    melian.ask(f"yes {question.approval['id']}")
    statuses_become(melian, "ran")
    assert [text for text in melian.notices(1) if "The tea is off." in text] == [
        "The tea is off.\n\n✓ Deleted reminder 2: tea"
    ]
    assert melian.command("jobs", "list") == []


def test_the_reply_of_a_job_deleted_while_running_is_dropped(melian, model):
    release, reply = held_reply("Open.")
    model.say(reply)
    create(melian, "at 11", "Is the shop open?", "prompt")
    melian.clock.advance(hours=1)
    eventually(lambda: model.requests)
    assert melian.call("delete_job", job="shop")["ok"]
    release.set()
    eventually(lambda: melian.sql("SELECT 1 FROM turns WHERE origin = 'job' AND state = 'done'"))
    melian.settle()
    assert (melian.notices(), health(melian).state) == ([], "running")


def test_a_prompt_that_fails_three_times_running_pauses_and_says_so(melian, model):
    create(melian, "every hour", "Is the shop open?", "prompt")
    no = Refusal(400, "the model has retired")
    model.say(no, no, "NO_NEWS", no, no, no)
    expected = ["failed", "failed", "silent", "failed", "failed", "failed"]
    for hours in range(1, 7):
        assert melian.notices() == []
        melian.clock.advance(hours=1)
        statuses_become(melian, *expected[:hours])
    [notice] = melian.notices(1)
    assert "so I paused it" in notice and "the model has retired" in notice
    melian.clock.advance(hours=5)
    melian.settle()
    assert len(model.requests) == 6
    assert melian.ask("resume job 1").text.startswith("Resumed job 1")


def test_a_failed_one_off_is_reported(melian, model):
    create(melian, "at 11", "Is the shop open?", "prompt")
    model.say(Refusal(400, "the model has retired"))
    melian.clock.advance(hours=1)
    assert melian.notices(1)[0].startswith("Job 1 (Is the shop open?) failed: ")


@pytest.mark.parametrize(
    "call",
    [
        Call("create_job", {"when": "in 1 minute", "prompt": "again"}),
        Call("snooze_job", {"job": "1"}),
        Call("resume_job", {"job": "1"}),
        Call("reschedule_job", {"job": "1", "when": "every minute"}),
    ],
    ids=lambda call: call.name,
)
def test_a_job_cannot_schedule_jobs(melian, model, call):
    create(melian, "at 11", "remind me in one minute to stretch", "prompt")
    model.say(call, "NO_NEWS")
    melian.clock.advance(hours=1)
    statuses_become(melian, "silent")
    assert "cannot schedule jobs" in model.requests[-1]["messages"][-1]["content"]
    assert melian.command("jobs", "list") == []


@pytest.mark.parametrize(("kind", "expected"), [("reminder", "Reminder: stretch"), ("prompt", "OK.")])
@pytest.mark.parametrize("step", ["UPDATE ON job", "INSERT ON turns", "UPDATE ON job_run"])
def test_being_cut_off_at_any_step_gives_one_delivery(melian, model, step, kind, expected):
    create(melian, "in 1 minute", "stretch", kind)
    melian.sql(f"CREATE TEMP TRIGGER cut BEFORE {step} BEGIN SELECT raise(ABORT, 'database or disk is full'); END")
    melian.clock.advance(minutes=1)
    eventually(lambda: health(melian).state == "retrying")
    melian.restart()
    statuses_become(melian, "ran")
    assert [notice for notice in melian.notices(1) if "not working" not in notice] == [expected]
    assert len(model.requests) == (kind == "prompt")


def test_a_full_disk_loses_no_reminder(melian):
    text = "stretch " * 249 + "now"
    create(melian, "in 1 minute", text)
    melian.indexed()
    melian.sql("VACUUM")
    melian.sql("PRAGMA max_page_count = 1")
    melian.clock.advance(minutes=1)
    eventually(lambda: "is full" in health(melian).detail)
    melian.settle()
    melian.sql("PRAGMA max_page_count = 1000000")
    melian.clock.advance(seconds=30)
    eventually(lambda: health(melian).state == "running")
    statuses_become(melian, "ran")
    assert melian.notices(1).count(f"Reminder: {text}") == 1


def test_kill_9_in_the_middle_of_a_prompt_gives_one_delivery_of_each_job(spawned, model):
    _, never = held_reply("Lost.")
    model.say(never, "Open.")
    spawned.start()
    create(spawned, "in 1 second", "Is the shop open?", "prompt")
    create(spawned, "in 3 seconds", "tea")
    eventually(lambda: model.requests)
    spawned.kill()
    spawned.start()
    statuses_become(spawned, "ran", job=1)
    statuses_become(spawned, "ran", job=2)
    assert sorted(spawned.notices(2)) == ["Open.", "Reminder: tea"]


@pytest.mark.parametrize("reply", ["Post: a parcel came.\nMail: NO_NEWS", "NO_NEWS from Bo, but a parcel came."])
def test_no_news_of_one_item_does_not_hide_the_others(melian, model, reply):
    create(melian, "at 11", "Anything for me?", "prompt")
    model.say(reply)
    melian.clock.advance(hours=1)
    assert melian.notices(1) == [reply.replace("NO_NEWS", "no news")]


def test_a_report_comes_with_its_receipts(melian, model):
    create(melian, "at 11", "Put milk on the list if it is Wednesday", "prompt")
    model.say(Call("tasks_add", {"title": "milk"}), "It is Wednesday.")
    melian.clock.advance(hours=1)
    assert melian.notices(1) == ["It is Wednesday.\n\n✓ Added “milk” to your to-do list (#1)."]


def test_overdue_prompts_run_a_few_at_a_time_and_hold_up_nobody(melian, model):
    for number in range(12):
        create(melian, "at 11", f"Check shop {number}", "prompt")
    release, held = held_reply("It is open.")
    model.say(held, held, held)
    melian.clock.advance(days=7)
    eventually(lambda: len(model.requests) >= 3 and len(melian.daemon.lanes.live) == 12)
    assert melian.ask("hello").text == "OK." and len(model.requests) == 4
    release.set()
    assert len(melian.notices(12)) == 12


def test_prompts_that_wait_for_the_owner_hold_up_no_other(probe, melian, model):
    model.default = Call("pigeon_send", {"to": "Bo"})
    for number in range(5):
        create(melian, "at 11", f"Send pigeon {number}", "prompt")
    melian.clock.advance(hours=1)
    eventually(lambda: len(model.requests) == 5)
