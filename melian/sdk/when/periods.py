"""Spans of the past, for searching: "yesterday", "last week", "in March 2023"."""

import re
from datetime import date, datetime, time, timedelta

from melian.sdk.when import iso
from melian.sdk.when.days import NEAR_DAYS, YEAR, previous, read_written
from melian.sdk.when.durations import Duration, read_duration
from melian.sdk.when.wall import add_months, is_after, monday_of, on_the_clock
from melian.sdk.when.words import (
    FULL_WEEKDAY,
    MONTH,
    MONTHS,
    PERIOD_IN_ISO,
    TH,
    WEEKDAY,
    WEEKDAYS,
    Unreadable,
    explaining,
    tidy,
)

Period = tuple[datetime, datetime]

_LONGEST_SENTENCE = 2000
_UNITS = {"day": Duration(days=1), "week": Duration(days=7), "month": Duration(months=1), "year": Duration(months=12)}
_PART_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_PART = f"(?:{'|'.join(_PART_HOURS)})"

_DAY_AND_MONTH = rf"(?:(?:the )?\d\d?{TH}?(?: of)? {MONTH}|{MONTH} (?:the )?\d\d?{TH}?)"
_LENGTH = r"(?:\d+|an?|a couple(?: of)?) (?:hour|day|week|month|year)s?"
# Only the wordings that can hardly be anything else: a lone month, year or weekday needs the word before it.
_IN_A_SENTENCE = re.compile(
    rf"\b(?:between {_DAY_AND_MONTH}(?: {YEAR})? and {_DAY_AND_MONTH}(?: {YEAR})?|(?:since )?(?:"
    rf"{_DAY_AND_MONTH} {YEAR}|{MONTH} (?:of )?{YEAR}|{YEAR}-\d\d-\d\d"
    rf"|(?:the )?day before yesterday|yesterday(?: {_PART})?|today|this {_PART}|last night"
    rf"|(?:this|(?:the )?last|(?:the |this )?past) (?:weekend|week|month|year)|(?:the )?(?:last|past) {_LENGTH}"
    rf"|{_LENGTH} ago|last (?:{FULL_WEEKDAY}|{MONTH}))"
    rf"|(?:on|since) (?:{_DAY_AND_MONTH}(?: {YEAR})?|{FULL_WEEKDAY}(?: {_PART})?)"
    rf"|(?:in|during|since) (?:{MONTH}(?: (?:of )?{YEAR}| (?:last|this) year)?(?!'| \d)|{YEAR}(?![-/]| \w+s\b))"
    r")\b"
)
# Next to these the span is only a landmark, as in "the week before 8 May 2023".
_LANDMARK_BEFORE = re.compile(r"\b(?:before|after|until|till|by|than|to|as of|not|except|between|and|or|from|\d+) $")
_STEP_FROM_A_LANDMARK = re.compile(
    rf"\b(?:(?P<length>{_LENGTH}|day|week|month|year)|days|weekend|{FULL_WEEKDAY}) (?P<side>before|after) $"
)
_LANDMARK_AFTER = re.compile(r" (?:of|before|after|next)\b")


def parse_period(text: str, now: datetime) -> Period:
    """A span from its start up to, but not including, its end. What has no year is the most recent one."""
    with explaining(text, '"yesterday", "last week", "3 days ago" or "March 2023"', PERIOD_IN_ISO):
        return iso.read_span(text, now, ahead=False) or _read_period(tidy(text), now)


def find_period(sentence: str, now: datetime) -> Period | None:
    """The one span of the past that a sentence clearly names, if it does."""
    words = tidy(sentence) if len(sentence) <= _LONGEST_SENTENCE else ""
    found = list(_IN_A_SENTENCE.finditer(words))
    if len(found) != 1:
        return None
    # In "where did I go to in May 2023" the "to" belongs to the verb.
    before = words[: found[0].start()]
    if found[0][0].startswith(("in ", "on ", "during ")):
        before = re.sub(r"\b(?:to|from|by) $", "", before)
    if _LANDMARK_BEFORE.search(before) or _LANDMARK_AFTER.match(words[found[0].end() :]):
        return None
    try:
        start, end = _read_period(found[0][0], now)
    except (Unreadable, OverflowError):
        return None
    return None if is_after(start, now) else (start, end)


def find_rough_period(sentence: str, now: datetime) -> Period | None:
    """Where a search should look first. It also takes "the week before 8 May 2023", from that week to that day."""
    if exact := find_period(sentence, now):
        return exact
    words = tidy(sentence) if len(sentence) <= _LONGEST_SENTENCE else ""
    # A span with its year says more than a "last week" beside it.
    dated = [found for found in _IN_A_SENTENCE.finditer(words) if re.search(YEAR, found[0])]
    if len(dated) != 1 or not (landmark := find_period(dated[0][0], now)):
        return None
    before = words[: dated[0].start()]
    if not (step := _STEP_FROM_A_LANDMARK.search(before)):
        return None if _LANDMARK_BEFORE.search(before.removesuffix("as of ")) else landmark
    try:
        length = read_duration(step["length"] or "1 week") or read_duration(f"1 {step['length']}") or _UNITS["week"]
        start, end = landmark
        return ((-length).after(start), end) if step["side"] == "before" else (start, length.after(end))
    except (Unreadable, OverflowError):
        return None


def _read_period(text: str, now: datetime) -> Period:
    if text.startswith("since "):
        start, end = _read_span(text.removeprefix("since "), now)[0], _whole("day", now.date(), now)[1]
    elif found := re.fullmatch(r"(?:between |from )?(.+?) (?:and|to|until) (?!a half)(.+)", text):
        last, end = _read_span(found[2], now)
        # In "1 May to 8 May 2023" the year serves both ends.
        start = _read_span(found[1], last if re.search(YEAR, found[2]) else now)[0]
    else:
        start, end = _read_span(text, now)
    if not is_after(end, start):
        raise Unreadable("it ends before it starts")
    return start, end


def _read_span(text: str, now: datetime) -> Period:
    text = re.sub(r"^(?:in|on|during|from|over|within) ", "", text)
    text = {"last night": "yesterday night", "tonight": "today night", "earlier today": "today"}.get(text, text)
    text = re.sub(rf"^this (?={_PART}$)", "today ", text)
    if (found := re.fullmatch(rf"(.+) ({_PART})", text)) and (day := _read_day(found[1], now.date())):
        first, last = _PART_HOURS[found[2]]
        return _at(day, now, first), _at(day, now, last)
    if day := _read_day(text, now.date()):
        return _whole("day", day, now)
    if span := _read_named(text, now) or _read_counted(text, now):
        return span
    raise Unreadable


def _read_day(text: str, today: date) -> date | None:
    if (near := NEAR_DAYS.get(text.removeprefix("the "))) is not None:
        return today + timedelta(days=near)
    if found := re.fullmatch(rf"(?:last )?({WEEKDAY})", text):
        return previous(WEEKDAYS[found[1]], today)
    written = read_written(text)
    return written.nearest(today, -1)[0] if written else None


def _read_named(text: str, now: datetime) -> Period | None:
    today = now.date()
    if found := re.fullmatch(r"(this|last) (week|month|year)", text):
        return _whole(found[2], today if found[1] == "this" else (-_UNITS[found[2]]).after_day(today), now)
    if found := re.fullmatch(r"(this|the|(?:the |this )?(?:last|past)) weekend", text):
        under_way = found[1] in ("this", "the") and today.weekday() >= 5
        saturday = monday_of(today) + timedelta(days=5 if under_way else -2)
        return _at(saturday, now), _at(saturday, now, 48)
    if re.fullmatch(YEAR, text):
        return _whole("year", date(int(text), 1, 1), now)
    if found := re.fullmatch(rf"({YEAR})[-/](0[1-9]|1[0-2])", text):
        return _whole("month", date(int(found[1]), int(found[2]), 1), now)
    if found := re.fullmatch(rf"({MONTH}) (?:of )?({YEAR}|this year|last year)", text):
        year = {"this year": today.year, "last year": today.year - 1}.get(found[2]) or int(found[2])
        return _whole("month", date(year, MONTHS[found[1]], 1), now)
    if found := re.fullmatch(rf"(last )?({MONTH})", text):
        back = (today.month - MONTHS[found[2]]) % 12 or (12 if found[1] else 0)
        return _whole("month", add_months(today, -back), now)
    return None


def _read_counted(text: str, now: datetime) -> Period | None:
    if found := re.fullmatch(r"(?:the |this )?(?:last|past) (.+)", text):
        length = read_duration(found[1]) or read_duration(f"1 {found[1]}")
        return ((-length).after(now), _whole("day", now.date(), now)[1]) if length else None
    length = read_duration(text.removesuffix(" ago")) if text.endswith(" ago") else None
    if length is None:
        return None
    then = (-length).after(now)
    if length.seconds:
        # Nobody remembers to the minute, so the span reaches half as far again on either side.
        leeway = Duration(seconds=length.seconds // 2 + 1)
        return (-leeway).after(then), leeway.after(then)
    return _whole(next((unit for unit in _UNITS if unit in text), "day"), then.date(), now)


def _whole(unit: str, day: date, now: datetime) -> Period:
    first = {"day": day, "week": monday_of(day), "month": day.replace(day=1), "year": date(day.year, 1, 1)}[unit]
    return _at(first, now), _at(_UNITS[unit].after_day(first), now)


def _at(day: date, now: datetime, hours: int = 0) -> datetime:
    return on_the_clock(datetime.combine(day, time()) + timedelta(hours=hours), now.tzinfo)
