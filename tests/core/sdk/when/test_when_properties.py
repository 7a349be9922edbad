"""Seeded properties of plain-words times, in several zones."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melian.sdk.when import (
    AmbiguousTime,
    Schedule,
    WhenError,
    describe,
    find_period,
    parse_day,
    parse_moment,
    parse_move,
    parse_period,
    parse_schedule,
)
from tests.core.sdk.when.test_when import occurrences

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
zones = st.sampled_from(["America/New_York", "Europe/Lisbon", "Australia/Lord_Howe", "America/Santiago", "UTC"])
nows = st.builds(datetime.fromtimestamp, st.integers(1_700_000_000, 2_000_000_000), zones.map(ZoneInfo))
VOCABULARY = """in at on the of and to past every other next last this from now ago since a half quarter second minutes
    hour days week month year today tomorrow tonight morning night noon midnight am pm friday mon weekdays may feb end
    0 1 5 12 29 31 60 2027 9999 1st 31st 0th 5:30 24:00 1h30 1.5 1/2 31/12/2999 2027-02-29 2027-03-14T02:30 * */5 L"""
phrases = st.lists(st.sampled_from(VOCABULARY.split()), min_size=1, max_size=6).map(" ".join)
cron_fields = st.sampled_from(["*", "*/7", "0", "1", "7", "1-5", "2,4", "5/2", "31", "l", "1#5", "5l", "feb", "sun"])
crons = st.lists(cron_fields, min_size=5, max_size=5).map(" ".join)
recurrences = st.sampled_from(
    ["every 7 hours", "daily at 2:15am", "every other day", "weekdays at 0:30", "0 */5 * * *", "every 3 weeks"]
)


@settings(seeded, max_examples=600)
@given(phrases | crons | st.text(max_size=30), nows)
def test_any_text_gives_a_sound_answer_or_a_clear_error(text, now):
    with suppress(WhenError):
        assert parse_moment(text, now).timestamp() > now.timestamp()
    with suppress(WhenError):
        assert parse_schedule(text, now).next_after(now).timestamp() > now.timestamp()
    with suppress(WhenError):
        assert isinstance(parse_day(text, now)[0], date)
    with suppress(WhenError):
        start, end = parse_period(text, now)
        assert start.timestamp() < end.timestamp()
    found = find_period(text, now)
    assert found is None or found[0].timestamp() <= now.timestamp()


@settings(seeded, max_examples=600)
@given(phrases, recurrences | st.sampled_from(["in 3 days", "daily at 8am and 8pm", "0 9 15 * *"]), nows)
def test_any_move_gives_a_run_to_come_and_every_choice_that_is_offered_can_be_taken(text, old, now):
    schedule = parse_schedule(old, now)
    texts = [text]
    for each in texts:
        try:
            assert parse_move(each, schedule, schedule.next_after(now), now).schedule.next_after(now)
        except AmbiguousTime as error:
            texts += [choice.value for choice in error.choices]
            assert len(texts) < 20
        except WhenError:
            assert each == text


@seeded
@given(nows, st.integers(2, 10**6))
def test_a_described_moment_reads_back_as_itself(now, minutes):
    moment = (now.astimezone(UTC) + timedelta(minutes=minutes)).replace(second=0).astimezone(now.tzinfo)
    assert parse_moment(describe(moment, now), now) == moment


@seeded
@given(nows, st.integers(0, 99), st.integers(1, 59))
def test_a_delay_is_exactly_that_long(now, hours, minutes):
    for text in (f"in {hours}h{minutes:02}", f"{hours} hours and {minutes} minutes from now"):
        assert parse_moment(text, now).timestamp() - now.timestamp() == hours * 3600 + minutes * 60


@seeded
@given(nows, st.sampled_from(["banana", "not", "or", "utc", "before"]), st.integers(0, 4))
def test_a_stray_word_is_never_ignored(now, stray, place):
    words = ["next", "friday", "at", "9am"]
    words.insert(place, stray)
    with pytest.raises(WhenError):
        parse_schedule(" ".join(words), now)


@settings(seeded, max_examples=30)
@given(nows, st.integers(0, 22), st.integers(0, 59))
def test_a_daily_schedule_fires_once_on_every_day_of_a_year_at_its_hour(now, hour, minute):
    moments = occurrences(f"every day at {hour:02}:{minute:02}", 366, now)
    assert {(later.date() - earlier.date()).days for earlier, later in pairwise(moments)} == {1}
    assert sum(moment.time() != time(hour, minute) for moment in moments) <= 2


@settings(seeded, max_examples=60)
@given(recurrences, nows, st.integers(1, 30))
def test_a_stored_schedule_counts_and_finds_what_stepping_finds(text, now, steps):
    schedule = Schedule.from_json(parse_schedule(text, now).to_json())
    moments = [moment.astimezone(UTC) for moment in occurrences(text, steps + 1, now)]
    assert schedule.count(moments[0], moments[-1]) == steps
    assert schedule.latest(moments[0], moments[-1]) == moments[-1]
    assert schedule.latest(moments[0], moments[-1] - timedelta(seconds=1)) == moments[-2]
