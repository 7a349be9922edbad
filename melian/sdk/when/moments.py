"""One instant or one due date, from words and back into them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from melian.sdk.choices import Choice
from melian.sdk.when import iso
from melian.sdk.when.days import read_days, read_due_days
from melian.sdk.when.durations import Duration, read_duration
from melian.sdk.when.times import DEFAULT_TIME, MIDNIGHT, TimeOfDay, read_time, take_part, within, words_for
from melian.sdk.when.wall import is_after, on_the_clock
from melian.sdk.when.words import MONTH_NAMES, WEEKDAY_NAMES, Undecided, Unreadable, explaining, splits, tidy

_DELAY = re.compile(
    r"(?P<lead>(?:in|after|for) )?(?:about |around |another )?(?P<length>.+?)(?P<tail> from now| later|(?:'s?)? time)?"
)
_SMALL_HOURS = range(1, 6)
_SOON = timedelta(hours=3)

_DayReader = Callable[[str, date], list[date] | None]


def parse_moment(text: str, now: datetime) -> datetime:
    """An instant after `now`, in its zone."""
    with explaining(text, '"in 20 minutes", "tomorrow at 9am", "friday 17:30" or "25 March at noon"'):
        return read_moment(text, now)


def parse_day(text: str, now: datetime, *, ahead: bool = False) -> tuple[date, time | None]:
    """A due date, which may be past, and its time if one was given. With `ahead`, a date with no year is to come."""
    with explaining(text, '"today", "by friday" or "25 March at noon"'):
        if (length := iso.read_length(text)) and not length.seconds:
            return length.after_day(now.date()), None
        text = iso.for_words(text, now)
        words = re.sub(r"^(?:due )?(?:by )?", "", tidy(text))
        words = re.sub(r"^this (?=week$|month$|year$)", "end of ", words)
        read = read_days if ahead else read_due_days
        if days := read(words, now.date()):
            return days[0], None
        moment = read_exact(text, now) or _settled(*_read_day_and_time(words, now, read), now, may_be_past=True)
        return moment.date(), moment.time()


def describe(moment: datetime, now: datetime) -> str:
    """Such as "today at 17:30" or "Fri 1 Jan 2027 at 09:00", in the zone of `now`."""
    moment = moment.astimezone(now.tzinfo)
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((moment.date() - now.date()).days)
    day = near or f"{WEEKDAY_NAMES[moment.weekday()][:3]} {moment.day} {MONTH_NAMES[moment.month][:3]} {moment.year}"
    return f"{day} at {moment:%H:%M}"


def read_moment(text: str, now: datetime) -> datetime:
    if exact := read_exact(text, now):
        return _unless_past(exact, now)
    days, time_of_day = _read_day_and_time(tidy(iso.for_words(text, now)), now, read_days)
    if time_of_day is None and days and days[0] == now.date():
        days = days[1:]
        if not days:
            raise Unreadable("today needs a time of day")
    return moment_on(days, time_of_day, now)


def moment_on(days: list[date] | None, time_of_day: TimeOfDay | None, now: datetime) -> datetime:
    """That time, on the first of the days where it is still to come."""
    return _unless_past(_settled(days, time_of_day, now, may_be_past=False), now)


def _unless_past(moment: datetime, now: datetime) -> datetime:
    if not is_after(moment, now):
        raise Unreadable(f"{describe(moment, now)} has passed, and it is now {now:%H:%M} on {now.date()}")
    return moment


def _settled(days: list[date] | None, time_of_day: TimeOfDay | None, now: datetime, *, may_be_past: bool) -> datetime:
    """An hour that could be either is settled only where one of its readings has passed."""
    if days and time_of_day and time_of_day.could_be_either:
        both = {each: _likeliest(days, TimeOfDay((each,)), now) for each in sorted(time_of_day.readings)}
        to_come = sum(is_after(moment, now) for moment in both.values())
        if to_come == len(both) or (may_be_past and not to_come):
            raise Undecided([Choice(describe(at, now), f"{at:%FT%R}", words_for(each)) for each, at in both.items()])
        return max(both.values(), key=datetime.timestamp)
    return _likeliest(days, time_of_day, now)


def _likeliest(days: list[date] | None, time_of_day: TimeOfDay | None, now: datetime) -> datetime:
    moments = list(_candidates(days, time_of_day, now))
    return next((moment for moment in moments if is_after(moment, now)), moments[0])


def read_exact(text: str, now: datetime) -> datetime | None:
    """An ISO time, or a delay."""
    if moment := iso.read_instant(re.sub(r"(?i)^\s*(?:at|on|by|until) ", "", text), now):
        return moment
    delay = iso.read_length(text.strip().removeprefix("+")) or _read_delay(tidy(text, ordinals=False))
    return delay.after(now) if delay else None


def _read_delay(words: str) -> Duration | None:
    found = _DELAY.fullmatch(words)
    if not found:
        return None
    if found["lead"] in (None, "for ") and not found["tail"] and read_time(found["length"]):
        if re.fullmatch(r"(?:[1-9]|1[0-2])h(?:\d\d)?", found["length"]):
            raise Unreadable('it could be a time of day or a delay, so start with "at" or "in"')
        return None
    return read_duration(found["length"])


def _read_day_and_time(words: str, now: datetime, read: _DayReader) -> tuple[list[date] | None, TimeOfDay | None]:
    words = re.sub(r"^(?:at |by )?(?:the )?(?:end of (?:the )?day|eod)\b", "17:00", words)
    words, part = take_part(words)
    readings = []
    for day_words, time_words in dict.fromkeys(splits(words)):
        time_of_day = read_time(time_words)
        if time_words and (not time_of_day or (time_of_day.plain_number and re.search(r"\d", day_words))):
            continue
        days = read(day_words, now.date())
        if days or not day_words:
            time_of_day = within(time_of_day, part)
            readings.append((days and _night_under_way(day_words, time_of_day, now) + days, time_of_day))
    if not readings or readings[0] == (None, None):
        raise Unreadable
    if any(reading != readings[0] for reading in readings):
        raise Unreadable("it can be read in more than one way")
    return readings[0]


def _night_under_way(day_words: str, time_of_day: TimeOfDay | None, now: datetime) -> list[date]:
    """Said just after midnight, "tonight at 2" is in the night that began yesterday."""
    yesterday = now.date() - timedelta(days=1)
    if time_of_day and is_after(_instants(yesterday, time_of_day.readings[0], now)[0], now):
        with suppress(Unreadable):
            return [day for day in read_days(day_words, yesterday) or () if day == yesterday]
    return []


def _candidates(days: list[date] | None, time_of_day: TimeOfDay | None, now: datetime) -> Iterator[datetime]:
    """What the words could mean, likeliest first."""
    readings = time_of_day.readings if time_of_day else (DEFAULT_TIME,)
    if days is None:
        yield from _next_on_the_clock(readings, now)
        return
    for day in days:
        # "Today at 11", said at noon, is the evening's. On any other day the likelier reading stands.
        for reading in readings if day == now.date() and len(days) == 1 else readings[:1]:
            yield from _instants(day, reading, now)


def _next_on_the_clock(readings: tuple[timedelta, ...], now: datetime) -> list[datetime]:
    days = [now.date() + timedelta(days=step) for step in range(3)]
    moments = [moment for day in days for reading in readings for moment in _instants(day, reading % MIDNIGHT, now)]
    if len(readings) > 1:
        moments = [moment for moment in moments if moment.hour not in _SMALL_HOURS or moment - now <= _SOON]
    return sorted(moments, key=datetime.timestamp)


def _instants(day: date, reading: timedelta, now: datetime) -> list[datetime]:
    """The same instant twice, except in the hour that repeats."""
    wall = datetime.combine(day, time()) + reading
    return [on_the_clock(wall.replace(fold=fold), now.tzinfo) for fold in (0, 1)]
