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


@pytest.mark.parametrize("when", ["tomorrow", "tomorrow morning", "every Monday"])
def test_an_alarm_with_no_hour_is_asked_about(melian, when):
    assert "At what time" in melian.call("create_job", prompt="alarm", when=when)["result"]
    assert melian.command("jobs", "list") == []


@given(st.lists(st.sampled_from(["all", "alarms", "31st", "feb", "25", "pm", "night", "'s"]) | st.text(max_size=6)))
def test_any_name_is_read_or_passed_over(words):
    described = descriptions.read(" ".join(words), START)
    assert described is None or described.kind in ("", "alarm", "timer", "reminder")
