"""Plain-words times. Unless a test says otherwise, it is Wednesday 23 December 2026, 14:10, in New York."""

from datetime import UTC, date, datetime, time
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from melian.sdk.when import (
    AmbiguousTime,
    Schedule,
    WhenError,
    describe,
    find_period,
    parse_day,
    parse_moment,
    parse_period,
    parse_schedule,
)

NEW_YORK = ZoneInfo("America/New_York")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


NOW = at("2026-12-23 14:10")


def table(text):
    return [tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()]


def occurrences(text, count, now=NOW):
    schedule, moments = parse_schedule(text, now), [now]
    for _ in range(count):
        moments.append(schedule.next_after(moments[-1]))
    return [moment.astimezone(now.tzinfo) for moment in moments[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    table("""
    in one minute | 2026-12-23 14:11
    in a second | 2026-12-23 14:10:01
    in 1h30 | 2026-12-23 15:40
    in half an hour | 2026-12-23 14:40
    in an hour and a half | 2026-12-23 15:40
    in two and a half hours | 2026-12-23 16:40
    in 2 hours and 5 mins | 2026-12-23 16:15
    in a quarter of an hour | 2026-12-23 14:25
    in forty-five minutes | 2026-12-23 14:55
    in a couple of days | 2026-12-25 14:10
    in 2 days' time | 2026-12-25 14:10
    in 2 days at 9am | 2026-12-25 09:00
    in 2 months | 2027-02-23 14:10
    20 minutes from now | 2026-12-23 14:30
    10 minutes | 2026-12-23 14:20
    a week from friday at 8am | 2027-01-01 08:00
    at 5 | 2026-12-23 17:00
    at 9 | 2026-12-23 21:00
    at 2 | 2026-12-24 14:00
    at 12 | 2026-12-24 00:00
    at 05:00 | 2026-12-24 05:00
    0500 hrs | 2026-12-24 05:00
    5:30 p.m. | 2026-12-23 17:30
    530pm | 2026-12-23 17:30
    17h30 | 2026-12-23 17:30
    seven thirty am | 2026-12-24 07:30
    seven oh five pm | 2026-12-23 19:05
    quarter past six | 2026-12-23 18:15
    at half six | 2026-12-23 18:30
    half 7 tomorrow morning | 2026-12-24 07:30
    ten to five | 2026-12-23 16:50
    quarter to 12 tomorrow | 2026-12-24 11:45
    noon | 2026-12-24 12:00
    12am | 2026-12-24 00:00
    midnight | 2026-12-24 00:00
    friday at midnight | 2026-12-26 00:00
    tonight | 2026-12-23 20:00
    tonight at 1 | 2026-12-24 01:00
    this evening at 7 o’clock | 2026-12-23 19:00
    today at 9 | 2026-12-23 21:00
    tomorrow | 2026-12-24 09:00
    tomorrow morning | 2026-12-24 09:00
    tomorrow at 10 | 2026-12-24 10:00
    tomorrow at 3:59 | 2026-12-24 15:59
    tomorrow at 06:45 | 2026-12-24 06:45
    at 5 in the morning tomorrow | 2026-12-24 05:00
    9am tomorrow | 2026-12-24 09:00
    TOMORROW,\u00a0at  \uff19\u202fAM! | 2026-12-24 09:00
    the day after tomorrow | 2026-12-25 09:00
    next friday at 9am | 2026-12-25 09:00
    next thursday | 2026-12-31 09:00
    friday next week | 2027-01-01 09:00
    wednesday at 5pm | 2026-12-23 17:00
    wednesday at 9am | 2026-12-30 09:00
    on wednesday | 2026-12-30 09:00
    on the 3rd | 2027-01-03 09:00
    on the twenty second | 2027-01-22 09:00
    25 March at noon | 2027-03-25 12:00
    at 3 March 6 | 2027-03-06 15:00
    March 25th, 2027 | 2027-03-25 09:00
    twenty fifth of may | 2027-05-25 09:00
    29 feb | 2028-02-29 09:00
    2027-03-25T05:00 | 2027-03-25 05:00
    2027-03-25 10:15:30 | 2027-03-25 10:15:30
    2027-03-25T09:00:00Z | 2027-03-25 05:00
    2027-03-25 09:00+01:00 | 2027-03-25 04:00
    2027/03/25 | 2027-03-25 09:00
    25/03/2027 | 2027-03-25 09:00
    3/25/2027 6pm | 2027-03-25 18:00
    """),
)
def test_a_moment_is_read_as_a_person_means_it(text, expected):
    assert parse_moment(text, NOW) == at(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    table("""
    01/02/2027 | either way round
    yesterday at 5 | has passed
    today at 9am | has passed
    2020-01-01T09:00 | has passed
    today | needs a time
    30 february | no such date
    2027-02-30T09:00 | no such date
    monday 25 march 2027 | is a Thursday
    8am in the evening | not in the evening
    13am | is not am
    1h30 | time of day or a delay
    in 0 minutes | no time at all
    in 99999999999 years | more than 100 years
    in 1.5 months | no fixed length
    at 25:00 | not a form
    1 24:00 | not a form
    at 5pm PST | not a form
    in -5 minutes | not a form
    in 1,5 hours | not a form
    9 to 5 | not a form
    25 march 23 | not a form
    tomorrow or friday | not a form
    tomorrow at 5 after lunch | not a form
    soon | not a form
    | No time
    """),
)
def test_what_is_not_fully_understood_is_refused_with_its_cause_and_a_cure(text, cause):
    with pytest.raises(WhenError, match=rf"{cause}.*Try "):
        parse_moment(text, NOW)


@pytest.mark.parametrize(
    ("text", "morning", "evening"),
    table("""
    tomorrow at 6:45 | 2026-12-24T06:45 | 2026-12-24T18:45
    4 o'clock on Friday | 2026-12-25T04:00 | 2026-12-25T16:00
    in 2 days at 9:59 | 2026-12-25T09:59 | 2026-12-25T21:59
    half six on 3 March | 2027-03-03T06:30 | 2027-03-03T18:30
    wednesday at 9 | 2026-12-30T09:00 | 2026-12-23T21:00
    weekdays at 6:30 | every weekday at 06:30 | every weekday at 18:30
    every 3 days at 5 | every 3 days at 05:00 | every 3 days at 17:00
    every day at 6 and 9pm | every day at 06:00 and 21:00 | every day at 18:00 and 21:00
    """),
)
def test_an_hour_that_could_be_either_is_refused_with_both_readings(text, morning, evening):
    with pytest.raises(AmbiguousTime, match=f"{morning}.*{evening}") as raised:
        parse_schedule(text, NOW)
    assert all(parse_schedule(choice.value, NOW).next_after(NOW) for choice in raised.value.choices)


def test_after_midnight_tonight_is_the_night_under_way():
    assert parse_moment("tonight at 2am", at("2026-12-24 00:45")) == at("2026-12-24 02:00")
    assert parse_moment("tonight at 11", at("2026-12-24 00:45")) == at("2026-12-24 23:00")
    assert parse_moment("tonight at 2am", at("2026-12-24 09:00")) == at("2026-12-25 02:00")


def test_a_due_date_that_has_just_passed_is_overdue_across_the_new_year():
    assert parse_day("Dec 28", at("2026-12-29 10:00"))[0] == date(2026, 12, 28)
    assert parse_day("Dec 28", at("2027-01-03 10:00"))[0] == date(2026, 12, 28)


def test_a_long_text_is_refused_unread():
    with pytest.raises(WhenError, match="at most 200"):
        parse_schedule("every " * 10_000, NOW)


def test_a_bare_small_hour_is_the_nights_only_when_it_is_near():
    assert parse_moment("at 1", at("2026-12-23 23:30")) == at("2026-12-24 01:00")
    assert parse_moment("at 5", at("2026-12-23 19:00")) == at("2026-12-24 17:00")


def test_hours_really_pass_across_a_clock_change_and_days_keep_the_hour():
    eve = at("2027-03-13 12:00")
    assert parse_moment("in 24 hours", eve) == at("2027-03-14 13:00")
    assert parse_moment("in a day", eve) == at("2027-03-14 12:00")


def test_a_time_in_the_repeated_hour_can_be_its_second_pass():
    second_pass = at("2027-11-07 01:10").replace(fold=1)
    assert parse_moment("1:30 am", second_pass).timestamp() - second_pass.timestamp() == 20 * 60


@pytest.mark.parametrize(
    ("text", "day", "clock"),
    table("""
    today | 2026-12-23 |
    by friday | 2026-12-25 |
    due wednesday | 2026-12-23 |
    yesterday | 2026-12-22 |
    3 days ago | 2026-12-20 |
    in 3 days | 2026-12-26 |
    next week | 2026-12-30 |
    this week | 2026-12-25 |
    end of the month | 2026-12-31 |
    by the end of february | 2027-02-28 |
    2020-01-05 | 2020-01-05 |
    Dec 22 | 2026-12-22 |
    20 november at noon | 2026-11-20 | 12:00
    1 september | 2027-09-01 |
    the 22nd | 2027-01-22 |
    today at 9am | 2026-12-23 | 09:00
    by 5pm friday | 2026-12-25 | 17:00
    in 2 hours | 2026-12-23 | 16:10
    """),
)
def test_a_due_date_may_be_past_and_has_a_time_only_when_given(text, day, clock):
    assert parse_day(text, NOW) == (date.fromisoformat(day), time.fromisoformat(clock) if clock else None)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    table("""
    yesterday | 2026-12-22 | 2026-12-23
    last night | 2026-12-22 18:00 | 2026-12-23 06:00
    last week | 2026-12-14 | 2026-12-21
    last weekend | 2026-12-19 | 2026-12-21
    the past 3 days | 2026-12-20 14:10 | 2026-12-24
    on monday | 2026-12-21 | 2026-12-22
    since monday | 2026-12-21 | 2026-12-24
    3 days ago | 2026-12-20 | 2026-12-21
    two months ago | 2026-10-01 | 2026-11-01
    in March | 2026-03-01 | 2026-04-01
    last december | 2025-12-01 | 2026-01-01
    on 25 December | 2025-12-25 | 2025-12-26
    March 2023 | 2023-03-01 | 2023-04-01
    8 May, 2023 | 2023-05-08 | 2023-05-09
    in 2023 | 2023-01-01 | 2024-01-01
    2023-05-08 | 2023-05-08 | 2023-05-09
    between 1 May and 8 May 2023 | 2023-05-01 | 2023-05-09
    """),
)
def test_a_period_looks_backwards_alone_or_inside_a_question(text, start, end):
    assert parse_period(text, NOW) == (at(start), at(end))
    assert find_period(f"What did Bo tell me {text}?", NOW) == (at(start), at(end))


def test_a_lone_year_is_a_period():
    assert parse_period("2023", NOW) == (at("2023-01-01"), at("2024-01-01"))


@pytest.mark.parametrize(
    "sentence",
    [
        "May I ask what Bo said?",
        "may one march in the sun",
        "what is in April's bag",
        "explain it in 2000 words",
        "who has room 2023",
        "what happened the week before 8 May 2023",
        "what did I do on the last week of term",
        "was it yesterday or last week",
        "what is planned in 2031",
        "what happened on 31 February 2023",
    ],
)
def test_a_sentence_with_no_one_clear_past_span_has_no_period(sentence):
    assert find_period(sentence, NOW) is None


def test_a_moment_is_described_in_the_owners_zone():
    assert describe(at("2026-12-23 17:30").astimezone(UTC), NOW) == "today at 17:30"
    assert describe(at("2027-01-01 09:00"), NOW) == "Fri 1 Jan 2027 at 09:00"


@pytest.mark.parametrize(
    ("text", "words", "first", "second"),
    table("""
    every 10 minutes | every 10 minutes | 2026-12-23 14:20 | 2026-12-23 14:30
    every half hour | every 30 minutes | 2026-12-23 14:40 | 2026-12-23 15:10
    hourly | every hour | 2026-12-23 15:10 | 2026-12-23 16:10
    daily at 7am | every day at 07:00 | 2026-12-24 07:00 | 2026-12-25 07:00
    every evening | every day at 18:00 | 2026-12-23 18:00 | 2026-12-24 18:00
    at 6 every morning | every day at 06:00 | 2026-12-24 06:00 | 2026-12-25 06:00
    every night at midnight | every day at 00:00 | 2026-12-24 00:00 | 2026-12-25 00:00
    every day at 8am and 8:30pm | every day at 08:00 and 20:30 | 2026-12-23 20:30 | 2026-12-24 08:00
    every 3 days at 5pm | every 3 days at 17:00 | 2026-12-23 17:00 | 2026-12-26 17:00
    every weekday at 8am | every weekday at 08:00 | 2026-12-24 08:00 | 2026-12-25 08:00
    every Mon-Fri at 8am | every weekday at 08:00 | 2026-12-24 08:00 | 2026-12-25 08:00
    mon-fri 9am | every weekday at 09:00 | 2026-12-24 09:00 | 2026-12-25 09:00
    Mon, Wed, Fri at 7am | every Monday, Wednesday and Friday at 07:00 | 2026-12-25 07:00 | 2026-12-28 07:00
    every day at 6 and 9am | every day at 06:00 and 09:00 | 2026-12-24 06:00 | 2026-12-24 09:00
    0 9 15 * * | at 09:00 on the 15th day of every month | 2027-01-15 09:00 | 2027-02-15 09:00
    9am on weekends | every Saturday and Sunday at 09:00 | 2026-12-26 09:00 | 2026-12-27 09:00
    on mondays | every Monday at 09:00 | 2026-12-28 09:00 | 2027-01-04 09:00
    every mon and thu at 18:00 | every Monday and Thursday at 18:00 | 2026-12-24 18:00 | 2026-12-28 18:00
    every other week | every 2 weeks on Wednesday at 09:00 | 2027-01-06 09:00 | 2027-01-20 09:00
    every other monday | every 2 weeks on Monday at 09:00 | 2026-12-28 09:00 | 2027-01-11 09:00
    on the 1st of every month | every month on the 1st at 09:00 | 2027-01-01 09:00 | 2027-02-01 09:00
    every last friday of the month | every month on the last Friday at 09:00 | 2026-12-25 09:00 | 2027-01-29 09:00
    monthly on the second tuesday | every month on the 2nd Tuesday at 09:00 | 2027-01-12 09:00 | 2027-02-09 09:00
    every year on 3 March | every year on 3 March at 09:00 | 2027-03-03 09:00 | 2028-03-03 09:00
    every 29 feb | every year on 29 February at 09:00 | 2027-02-28 09:00 | 2028-02-29 09:00
    0 9 * * 0 | at 09:00 on Sunday | 2026-12-27 09:00 | 2027-01-03 09:00
    0 9 * * 7 | at 09:00 on Sunday | 2026-12-27 09:00 | 2027-01-03 09:00
    @daily | at 00:00 every day | 2026-12-24 00:00 | 2026-12-25 00:00
    """),
)
def test_a_recurrence_is_read_and_said_back(text, words, first, second):
    assert parse_schedule(text, NOW).words == words
    assert occurrences(text, 2) == [at(first), at(second)]


@pytest.mark.parametrize(
    ("text", "cause"),
    table("""
    every 30 seconds | shortest interval
    every 0 days | no time at all
    every 2 hours until 5 | not a form
    every day except sunday | not a form
    every friday at midnight | which day
    every day at 8 and 8 | same time twice
    every day at 8, 12 and 16 | in full
    every month on the 32nd | no such date
    61 * * * * | bad minute
    0 0 30 2 * | bad day-of-month
    * * * * * * | five fields
    """),
)
def test_a_bad_recurrence_is_refused_with_its_cause(text, cause):
    with pytest.raises(WhenError, match=cause):
        parse_schedule(text, NOW)


def test_cron_takes_the_day_of_the_month_or_the_day_of_the_week():
    assert [moment.day for moment in occurrences("0 9 28 * fri", 3)] == [25, 28, 1]


@pytest.mark.parametrize(("day", "expected"), [("31st", [31, 31, 28, 31, 30]), ("30th", [30, 30, 28, 30, 30])])
def test_a_month_that_is_too_short_takes_its_last_day(day, expected):
    assert [moment.day for moment in occurrences(f"every month on the {day}", 5)] == expected


@pytest.mark.parametrize("text", ["every day at 2:30am", "30 2 * * *", "*/60,30 2 * * *"])
def test_the_missing_hour_fires_once(text):
    fired = [moment for moment in occurrences(text, 4, at("2027-03-13 12:00")) if moment.day == 14]
    assert [moment.isoformat() for moment in fired] == ["2027-03-14T03:00:00-04:00"]


@pytest.mark.parametrize("text", ["every day at 1:30am", "30 1 * * *"])
def test_the_repeated_hour_fires_once(text):
    fired = [moment.isoformat() for moment in occurrences(text, 2, at("2027-11-06 12:00"))]
    assert fired == ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]


def test_hourly_cron_follows_real_time_through_the_repeated_hour():
    moments = occurrences("0 * * * *", 5, at("2027-11-06 23:30"))
    assert {later.timestamp() - earlier.timestamp() for earlier, later in pairwise(moments)} == {3600}


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("every 2 months on the 30th", ["2027-01-30", "2027-03-30", "2027-05-30"]),
        ("every 6 months on the 29th", ["2027-01-29", "2027-07-29", "2028-01-29"]),
        ("every 10 years on 29 february", ["2027-02-28", "2037-02-28", "2047-02-28"]),
    ],
)
def test_a_stride_need_never_meet_a_short_month(text, days):
    assert [f"{moment:%F}" for moment in occurrences(text, 3, at("2027-01-13 10:00"))] == days


def test_a_gap_of_years_is_crossed_without_visiting_each_occurrence():
    schedule, later = parse_schedule("* * * * *", NOW), at("2046-06-01 10:00:30")
    assert schedule.latest(schedule.next_after(NOW), later) == at("2046-06-01 10:00")
    assert schedule.count(schedule.next_after(NOW), later) == Schedule.MOST_COUNTED
