"""Jobs named by their kind and time. It is Wednesday 13 January 2027, 10:00."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian_jobs import descriptions
from tests.support.harness import START

JOBS = [
    ("alarm", "every weekday at 7am"),
    ("alarm", "Saturday at 9:30am"),
    ("alarm", "today at 3pm"),
    ("ring the bank", "tomorrow at 11am"),
    ("post the parcel", "tomorrow at 4pm"),
]


@pytest.fixture
def busy(melian):
    for text, when in JOBS:
        assert melian.call("create_job", prompt=text, when=when)["ok"]
    return melian


def gone(melian):
    return sorted({1, 2, 3, 4, 5} - {job["id"] for job in melian.command("jobs", "list")})


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("my seven am alarm", [1]),
        ("Saturday's alarm", [2]),
        ("the Saturday one", [2]),
        ("this afternoon's alarm", [3]),
        ("the reminder for tomorrow at 16:00", [5]),
        ("tomorrow's bank reminder", [4]),
        ("4, 5", [4, 5]),
        ("the 8am alarm", []),
        ("Sunday's alarm", []),
        ("tomorrow's dentist reminder", []),
        ("tomorrow's reminder", []),
        ("4, 99", []),
    ],
)
def test_a_job_is_cancelled_only_if_all_of_the_description_fits_it_alone(busy, name, ids):
    assert (busy.call("delete_job", job=name)["ok"], gone(busy)) == (bool(ids), ids)


@pytest.mark.parametrize(
    ("name", "ids"), [("all my alarms", [1, 2, 3]), ("tomorrow's reminders", [4, 5]), ("Friday's alarm", [1])]
)
def test_several_jobs_or_every_run_of_one_go_only_once_confirmed(busy, name, ids):
    (choice,) = busy.call("delete_job", job=name)["choices"]
    assert gone(busy) == []
    assert (busy.call("delete_job", **choice["args"])["ok"], gone(busy)) == (True, ids)


def test_moving_one_days_alarm_leaves_the_other_days(busy):
    assert not busy.call("reschedule_job", job="Friday's alarm", when="6am")["ok"]
    assert busy.call("reschedule_job", job="tomorrow morning's alarm", when="6am")["ok"]
    (job,) = (job for job in busy.command("jobs", "list") if job["id"] == 1)
    assert datetime.fromisoformat(job["next_run"]) == datetime(2027, 1, 14, 6, tzinfo=UTC)
    assert job["schedule"] == "every weekday at 07:00"


def runs(melian):
    return [
        (f"{datetime.fromisoformat(job['next_run']):%a %R}", job["schedule"]) for job in melian.command("jobs", "list")
    ]


@pytest.mark.parametrize(
    ("when", "name", "cancelled"),
    [
        ("1 February at 9am", "the first reminder", False),
        ("2 February at 9am", "the 2nd one", False),
        ("1 February at 9am", "the reminder on the 1st", True),
        ("Sunday at 9am", "the sun reminder", False),
        ("20 January at 9am", "next week's reminder", False),
        ("today at 4pm", "the reminder I set today", False),
        ("today at 4pm", "the reminder I set for today", True),
        ("Monday at 4pm", "the reminder from Monday", False),
        ("today at 4pm", "alarm 1", False),
        ("today at 4pm", "the reminder for 1", False),
        ("today at 1pm", "the reminder for 1", True),
        ("today at 4:30pm", "the 4:30 one", True),
        ("daily at 7am and 7pm", "the 7pm reminder", False),
        ("every 2 hours", "the noon reminder", False),
        ("every Thursday at 7am", "tomorrow's reminder", False),
        ("every Thursday at 7am", "the reminder for this Thursday", False),
        ("every Thursday at 7am", "the Thursday reminder", True),
        ("every Wednesday and Thursday at 7am", "the Thursday reminder", False),
    ],
)
def test_a_name_that_may_mean_another_job_or_one_run_cancels_nothing(melian, when, name, cancelled):
    assert melian.call("create_job", prompt="feed the fish", when=when)["ok"]
    assert (melian.call("delete_job", job=name)["ok"], not runs(melian)) == (cancelled, cancelled)


@pytest.mark.parametrize(
    ("repeat", "name", "when", "next_run"),
    [
        ("every weekday", "tomorrow's alarm", "an hour later", "Thu 08:00"),
        ("every weekday", "tomorrow's alarm", "-PT30M", "Thu 06:30"),
        ("every weekday", "Friday's alarm", "2027-01-15T06:00", "Thu 07:00"),
        ("every Thursday", "tomorrow's alarm", "6am", "Thu 06:00"),
    ],
)
def test_moving_one_run_changes_no_other(melian, repeat, name, when, next_run):
    melian.call("create_job", prompt="alarm", when=f"{repeat} at 7am")
    melian.call("reschedule_job", job=name, when=when)
    assert runs(melian) == [(next_run, f"{repeat} at 07:00")]


def test_one_that_has_just_gone_off_is_not_taken_for_tomorrows(melian):
    melian.call("create_job", prompt="feed the fish", when="today at 11am")
    melian.call("create_job", prompt="ring the bank", when="tomorrow at 11am")
    melian.clock.advance(hours=1)
    melian.deliveries(1)
    assert "More than one" in melian.call("snooze_job", job="the 11am reminder")["result"]
    assert runs(melian) == [("Thu 11:00", "once")]


@pytest.mark.parametrize(
    ("said", "next_run"),
    [
        (["remind me at 10:30 to lock up"], "Wed 22:30"),
        (["set a reminder for 10:30 to lock up"], "Wed 22:30"),
        (["set an alarm for 11:15"], "Wed 23:15"),
        (["wake me 10:30"], "Thu 10:30"),
        (["remind me at 10pm to lock up", "move the lock reminder to 10:30"], "Wed 22:30"),
    ],
)
def test_a_bare_time_in_english_is_the_next_that_the_clock_shows(melian, said, next_run):
    melian.clock.advance(hours=11)
    for text in said:
        melian.ask(text)
    assert runs(melian) == [(next_run, "once")]


@pytest.mark.parametrize(
    ("language", "when", "next_run"), [("en", "until 10:30", "Wed 22:30"), ("de", "10:30", "Thu 10:30")]
)
def test_in_another_language_it_is_on_the_24_hour_clock(melian, language, when, next_run):
    melian.configure(user={"language": language})
    melian.clock.advance(hours=11)
    melian.call("create_job", prompt="tea", when="PT5M")
    melian.call("snooze_job", job="tea", when=when)
    assert runs(melian) == [(next_run, "once")]


@pytest.mark.parametrize("when", ["tomorrow", "tomorrow morning", "every Monday"])
def test_an_alarm_with_no_hour_is_asked_about(melian, when):
    assert "At what time" in melian.call("create_job", prompt="alarm", when=when)["result"]
    assert melian.command("jobs", "list") == []


@given(st.lists(st.sampled_from(["all", "alarms", "31st", "feb", "25", "pm", "night", "'s"]) | st.text(max_size=6)))
def test_any_name_is_read_or_passed_over(words):
    described = descriptions.read(" ".join(words), START)
    assert described is None or described.kind in ("", "alarm", "timer", "reminder")
