"""The `watch` op, and pausing every job."""

from melian.sdk.testing import Call


def remind(melian, when, text):
    assert melian.call("create_job", when=when, prompt=text)["ok"]


def due(watch):
    return [(notice["kind"], notice["text"]) for notice in watch.until("due").chunks[-1]["notices"]]


def state_where(watch, condition):
    while not condition(state := watch.until("state").chunks[-1]):
        pass
    return state


def test_work_approvals_and_spend_are_streamed(probe, melian, model):
    with melian.connect() as watch, melian.connect() as asking:
        assert watch.send("watch").until("state").chunks[0]["working"] is False
        asking.send("call", name="slow_write", args={})
        state_where(watch, lambda state: state["working"])
        (melian.home.workspace / "release").touch()
        state_where(watch, lambda state: not state["working"])

        model.say(Call("pigeon_send", {"to": "Ana"}))
        question = melian.ask("send a pigeon to Ana").approval
        assert due(watch) == [("approval", question["preview"])]
        melian.request("answer", code=question["id"], answer="no")
        assert state_where(watch, lambda state: not state["approvals"])["today"]["calls"] >= 1
        melian.clock.advance(days=1)
        state_where(watch, lambda state: state["today"]["calls"] == 0)


def test_a_reminder_reaches_both_the_watcher_and_the_terminal(melian):
    remind(melian, "in 5 minutes", "tea")
    remind(melian, "in 10 minutes", "toast")
    with melian.connect() as watch, melian.connect() as terminal:
        watch.send("watch").until("state")
        melian.clock.advance(minutes=5)
        assert due(watch) == [("notice", "Reminder: tea")]
        assert "Reminder: tea" in str(terminal.send("listen").until("listening").of("delivery"))
        melian.clock.advance(minutes=5)
        assert "toast" in str(terminal.until("delivery"))
        assert due(watch) == [("notice", "Reminder: toast")]


def test_quiet_hours_hold_a_notice_but_not_an_alarm(melian):
    melian.configure(user={"quiet_hours": "09:00-12:00"})
    remind(melian, "at 10:30", "wake up")
    with melian.connect() as watch:
        watch.send("watch").until("state")
        melian.run(melian.daemon.host.report("The loft is down."))
        melian.clock.advance(minutes=30)
        assert due(watch) == [("notice", "Reminder: wake up")]
        melian.clock.advance(hours=2)
        assert due(watch) == [("notice", "The loft is down.")]


def test_pausing_all_lasts_through_a_restart_and_resumes_only_its_own(melian):
    remind(melian, "in 5 minutes", "tea")
    remind(melian, "every 30 minutes", "stretch")
    remind(melian, "in 6 minutes", "rent")
    melian.call("pause_job", job="rent")
    assert melian.command("jobs", "pause") == [{"id": 1}, {"id": 2}]
    melian.restart()
    melian.clock.advance(minutes=70)
    melian.settle()
    assert melian.notices() == []

    assert melian.command("jobs", "resume") == [{"id": 1}, {"id": 2}]
    assert [text.split(" (")[0] for text in melian.notices(1)] == ["Reminder: tea"]
    assert {job["text"] for job in melian.command("jobs", "list") if job["paused"]} == {"rent"}
    assert [(run["status"], run["occurrences"]) for run in melian.command("jobs", "runs", job=2)] == [("skipped", 2)]
