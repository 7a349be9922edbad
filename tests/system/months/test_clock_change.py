"""A few days of the year in benchmarks/year.py, around each change of the clocks."""

from datetime import UTC, date, datetime

import pytest

from tests.system.months import gauges
from tests.system.months.diary import DAY, instant
from tests.system.months.life import living

SPRING, AUTUMN = date(2027, 3, 28), date(2027, 10, 31)


def test_the_diary_knows_the_missing_and_the_repeated_hour():
    assert instant(SPRING, 1, 30) == instant(SPRING, 2) == datetime(2027, 3, 28, 1, 0, tzinfo=UTC)
    assert instant(AUTUMN, 1, 30) == datetime(2027, 10, 31, 0, 30, tzinfo=UTC)
    assert instant(AUTUMN, 2) == datetime(2027, 10, 31, 2, 0, tzinfo=UTC)


@pytest.mark.parametrize(("change", "night"), [(SPRING, "awake"), (AUTUMN, "awake"), (AUTUMN, "killed")])
def test_every_occurrence_is_accounted_for_and_nothing_is_left_behind(change, night):
    with living(change - DAY, 4, seed=1) as life:
        eve, _, _, last = life.days
        machine, owner = life.machine, life.owner
        life.day(eve, 20, habits=owner.habits if change == SPRING else [owner.leave_a_question, owner.tell_a_fact])
        life.night_before(change, night)
        life.day(change, 10)
        life.night_before(last, "asleep")
        life.day(last, 5)
        machine.move(machine.now, thoroughly=True)

        assert owner.mishaps == []
        assert life.record.rows == life.diary.rows
        assert life.record.messages == life.diary.messages
        assert {status for _, _, status, _ in life.record.rows} == {"ran", "silent", "failed", "skipped"}
        assert machine.sql("SELECT 1 FROM approvals WHERE state = 'expired'")
        assert not (machine.home.workspace / "unapproved").exists()
        assert life.model.calls["learning"]
        assert gauges.files_in(machine.home.root / "backups")
        assert gauges.children(machine.process.pid) == 0
        assert gauges.leftovers(machine) == []
