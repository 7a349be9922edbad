"""ISO 8601, which a model can write whatever language the owner speaks. It has one reading, so nothing is guessed."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta

from melian.sdk.when.durations import Duration, read_duration
from melian.sdk.when.wall import add_months, is_after, on_the_clock, whole_second
from melian.sdk.when.words import MAX_LENGTH, Unreadable

_YEAR = r"(?:19|2\d)\d\d"
_DATE = rf"{_YEAR}(?:-\d\d-\d\d|\d{{4}}|-W\d\d-\d|W\d{{3}}|-\d{{3}})"
_OFFSET = r"(?:Z|[+-]\d\d(?::?\d\d)?)"
_FRACTION = r"(?:[.,]\d+)?"
_EXTENDED = rf"\d\d:\d\d(?::\d\d{_FRACTION})?"
_AFTER_T = rf"(?:{_EXTENDED}|\d\d(?:\d\d(?:\d\d{_FRACTION})?)?)"
_DATE_AND_TIME = re.compile(rf"({_DATE})(?:T({_AFTER_T})| ({_EXTENDED}))(?: ?({_OFFSET})(?:\[[\w/+-]+\])?)?")
# With no "T" and no seconds, "09:00-11:00" is a stretch of the day, and not a time with its offset.
_TIME = re.compile(rf"(?:T({_AFTER_T})|(?!\d\d:\d\d ?-)({_EXTENDED}))(?: ?({_OFFSET}))?")
_DURATION = re.compile(r"P(?=T?\d)[\dYMWDTHS.,]+")
_BETWEEN = re.compile(r" ?(?:/(?![^\[]*\])|--|–|(?<![/.])\.\.(?![/.])) ?| (?:TO|UNTIL|AND|-) ")
_DAY = timedelta(days=1)

Span = tuple[datetime, datetime]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text[: MAX_LENGTH + 1]).upper().replace("\u2212", "-")
    return re.sub(r"(?<=\d) ?(?:UTC|GMT)(?=[+-]\d)", "", re.sub(r"(?<=\d) ?(?:UTC|GMT)$", "Z", _spaced(text)))


def _spaced(text: str) -> str:
    return " ".join(text.split()).strip("\"'`“”")


def read_date(text: str) -> date | None:
    """Such as "2027-03-25", "20270325", "2027-W12-4" or "2027-084"."""
    if not re.fullmatch(_DATE, text := _plain(text)):
        return None
    try:
        if counted := re.fullmatch(r"(\d{4})-(\d{3})", text):
            day = date(int(counted[1]), 1, 1) + (int(counted[2]) - 1) * _DAY
            if day.year != int(counted[1]):
                raise ValueError
            return day
        return date.fromisoformat(text)
    except ValueError:
        raise Unreadable("there is no such date") from None


def read_instant(text: str, now: datetime) -> datetime | None:
    """A date with a time, in the zone of `now`."""
    found = _DATE_AND_TIME.fullmatch(_plain(text))
    if not found or not (day := read_date(found[1])):
        return None
    return _instant(day, found[2] or found[3], found[4] or "", now)


def _instant(day: date, clock: str, offset: str, now: datetime) -> datetime:
    if re.fullmatch(r"24[0:.,]*", clock):
        day, clock = day + _DAY, "00"
    try:
        moment = datetime.combine(day, time.fromisoformat(clock + offset))
    except ValueError:
        raise Unreadable("there is no such date or time") from None
    return whole_second(moment.astimezone(now.tzinfo) if moment.tzinfo else on_the_clock(moment, now.tzinfo))


def for_words(text: str, near: datetime) -> str:
    """A date alone or a time alone, as the readers of words take it. Any other text is returned as it is.

    A time is marked as the 24-hour clock's, and one with an offset is put on the clock of `near`, on that day.
    """
    if day := read_date(text):
        return day.isoformat()
    if not (found := _TIME.fullmatch(_plain(text))):
        return text
    clock, offset = found[1] or found[2], found[3]
    if clock.startswith("24") and not offset:
        return "midnight" if re.fullmatch(r"24[0:.,]*", clock) else text
    try:
        reading = _instant(near.date(), clock, offset, near).time() if offset else time.fromisoformat(clock)
    except ValueError:
        return text
    return f"T{reading:%H:%M:%S}"


def read_length(text: str) -> Duration | None:
    """Such as "PT20M"."""
    return read_duration(plain.lower().replace(",", ".")) if _DURATION.fullmatch(plain := _plain(text)) else None


def as_a_shift(text: str) -> str:
    """ "+PT1H" and "-P1D" as the words that move a thing from its own time. Any other text as it is."""
    sign, length = _plain(text)[:1], _plain(text)[1:]
    return f"{length} {'later' if sign == '+' else 'earlier'}" if sign in "+-" and _DURATION.fullmatch(length) else text


def ends_of(text: str) -> tuple[str, str] | None:
    """The two parts of an interval. An end that leaves out what it shares with the start is given in full."""
    parts = _BETWEEN.split(re.sub("^(?:FROM|BETWEEN) ", "", _plain(text)))
    if len(parts) != 2:
        return None
    first, last = parts
    if day := re.match(rf"{_YEAR}-\d\d-\d\d", first):
        if re.fullmatch(rf"T?{_EXTENDED}{_OFFSET}?", last):
            last = f"{day[0]}T{last.removeprefix('T')}"
        elif short := re.fullmatch(r"((?:\d\d-)?\d\d)(T.+)?", last):
            if "/" not in text or (first != day[0] and not short[2]):
                return None  # "2027-03-25T09:00 to 11" ends at an hour
            last = day[0][: -len(short[1])] + last
    starts, ends = _DATE_AND_TIME.fullmatch(first), _DATE_AND_TIME.fullmatch(last)
    if starts and ends and starts[4] and not ends[4]:
        last += starts[4]
    dated = [part for part in (first, last) if re.match(rf"{_YEAR}(?:$|-W?\d\d|W\d\d|\d{{4}})", part)]
    others = [part for part in (first, last) if part in ("", "..", "NOW") or _DURATION.fullmatch(part)]
    return (first, last) if dated and len(dated) + len(others) == 2 else None


def read_span(text: str, now: datetime, *, ahead: bool) -> Span | None:
    """An interval, a duration, or a whole day, week, month or year. A last day is included.

    A duration alone, and an open end, reach from now into the past, or with `ahead` into the future.
    """
    plain, today = _plain(text), _midnight(now.date(), now)
    tonight = _midnight(now.date() + _DAY, now)
    if length := read_length(plain.removeprefix("-")):
        if ahead and not plain.startswith("-"):
            return (start := now if length.seconds else today), length.after(start)
        return (-length).after(now), tonight
    ends = ends_of(re.sub(r"^(?:SINCE|AFTER) (.+)", r"\1/NOW" if not ahead else r"\1/..", plain))
    if ends is None:
        if not ahead and (moment := read_instant(plain, now)):
            return moment, max(tonight, _midnight(moment.date() + _DAY, now))
        return _whole(plain, now)
    first, last = ((now, now) if part == "NOW" else _bounds(part, now) for part in ends)
    if first and last:
        span = first[0], last[1]
    elif first and (length := read_length(ends[1])):
        span = first[0], length.after(first[0])
    elif last and (length := read_length(ends[0])):
        span = (-length).after(last[1]), last[1]
    elif first and ends[1] in ("", ".."):
        span = first[0], Duration(months=12).after(first[0]) if ahead else tonight
    elif last and ends[0] in ("", ".."):
        span = now if ahead else _midnight(date(1970, 1, 2), now), last[1]
    else:
        return None
    if not is_after(span[1], span[0]):
        raise Unreadable("it ends before it starts")
    return span


def read_repeating(text: str) -> tuple[int | None, str, Duration] | None:
    """The count, the start and the step of "R/PT2H" or "R5/2027-03-25T09:00/P1W". The first two may be empty."""
    found = re.fullmatch(r"R(\d{1,4})?/(?:(.+)/)?(P[^/]+)", _plain(text))
    if not found or not (step := read_length(found[3])):
        return None
    return int(found[1]) if found[1] else None, found[2] or "", step


def step_in_words(step: Duration) -> str:
    """Such as "every 2 weeks", for a step of the calendar."""
    if step.seconds or (step.months and step.days):
        raise Unreadable("it must repeat by whole days, weeks, months or years")
    size, unit = (step.months, "month") if step.months else (step.days, "day")
    larger, name = (12, "year") if step.months else (7, "week")
    return f"every {size // larger} {name}s" if size % larger == 0 else f"every {size} {unit}s"


def _bounds(text: str, now: datetime) -> Span | None:
    return (moment, moment) if (moment := read_instant(text, now)) else _whole(text, now)


def _whole(text: str, now: datetime) -> Span | None:
    try:
        if first := read_date(text):
            end = first + _DAY
        elif week := re.fullmatch(rf"({_YEAR})-?W(\d\d)", text):
            end = (first := date.fromisocalendar(int(week[1]), int(week[2]), 1)) + 7 * _DAY
        elif month := re.fullmatch(rf"({_YEAR})(?:-(\d\d))?", text):
            end = add_months(first := date(int(month[1]), int(month[2] or 1), 1), 1 if month[2] else 12)
        else:
            return None
    except ValueError:
        raise Unreadable("there is no such date") from None
    return _midnight(first, now), _midnight(end, now)


def _midnight(day: date, now: datetime) -> datetime:
    return on_the_clock(datetime.combine(day, time()), now.tzinfo)
