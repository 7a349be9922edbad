"""Days: "tomorrow", "next friday", "the 3rd", "25 march 2027"."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from melian.sdk.when.durations import read_duration
from melian.sdk.when.wall import add_months, monday_of
from melian.sdk.when.words import MONTH, MONTHS, TH, WEEKDAY, WEEKDAY_NAMES, WEEKDAYS, Unreadable

YEAR = r"(?:19|2\d)\d\d"
NEAR_DAYS = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
_WEEK = timedelta(days=7)
_STILL_OVERDUE = timedelta(days=60)
_STEPS = {"last": -1, "the": 0, "this": 0, "next": 1, None: 0}
_FRIDAY, _SATURDAY = 4, 5

_WRITTEN = [
    re.compile(rf"(?:(?P<weekday>{WEEKDAY}) )?(?:the )?{pattern}")
    for pattern in (
        rf"(?P<day>\d\d?){TH}?(?: of)? ?(?P<month>{MONTH})(?: (?P<year>{YEAR}))?",
        rf"(?P<month>{MONTH}) (?:the )?(?P<day>\d\d?){TH}?(?: (?P<year>{YEAR}))?",
        rf"(?P<year>{YEAR})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)[-/.](?P<either>\d\d?)[-/.](?P<year>{YEAR})",
        r"(?P<day>\d\d?)/(?P<either>\d\d?)",
        rf"(?P<day>\d\d?){TH}(?: of the month)?",
    )
]


@dataclass(frozen=True)
class WrittenDate:
    day: int
    month: int | None
    year: int | None
    weekday: int | None

    def nearest(self, today: date, direction: int) -> list[date]:
        """The dates that it could mean, from today onwards (1) or backwards (-1)."""
        if self.year and self.month:
            months = [date(self.year, self.month, 1)]
        elif self.month:
            months = [date(today.year + direction * step, self.month, 1) for step in range(9)]
        else:
            months = [add_months(today, direction * step) for step in range(4)]
        dates = [m.replace(day=self.day) for m in months if 1 <= self.day <= monthrange(m.year, m.month)[1]]
        dates = [day for day in dates if self.year or (day - today).days * direction >= 0]
        if not dates:
            raise Unreadable("there is no such date")
        if self.weekday is None:
            return dates
        if dates[0].weekday() != self.weekday:
            raise Unreadable(f"{dates[0]} is a {WEEKDAY_NAMES[dates[0].weekday()]}")
        return dates[:1]


def read_written(text: str) -> WrittenDate | None:
    found = next((match.groupdict() for pattern in _WRITTEN if (match := pattern.fullmatch(text))), None)
    if found is None:
        return None
    day, month = int(found["day"]), None
    if "either" in found:
        month, day = sorted((day, int(found["either"])))
        if day <= 12 and day != month:
            raise Unreadable("the day and the month could be either way round, so name the month")
    elif "month" in found:
        month = MONTHS.get(found["month"]) or int(found["month"])
    if month is not None and not 1 <= month <= 12:
        raise Unreadable("there is no such date")
    return WrittenDate(day, month, int(found["year"]) if found.get("year") else None, WEEKDAYS.get(found["weekday"]))


def read_days(text: str, today: date) -> list[date] | None:
    """The dates that `text` could mean, soonest first. A later one counts when the hour has passed on the first."""
    text = re.sub(r"^(?:by|for) ", "", text)
    if (near := NEAR_DAYS.get(text.removeprefix("the "))) is not None:
        return [today + timedelta(days=near)]
    text = text.removeprefix("on ")
    if written := read_written(text):
        return written.nearest(today, 1)
    if found := re.fullmatch(rf"(?:this )?({WEEKDAY})|(?:this|(?:at )?the) weekend", text):
        if not found[1] and today.weekday() >= _SATURDAY:
            return [today, _coming(_SATURDAY if today.weekday() > _SATURDAY else _SATURDAY + 1, today)]
        day = _coming(WEEKDAYS.get(found[1], _SATURDAY), today)
        return [day, day + _WEEK]
    only = _read_by_week(text, today) or _read_by_month(text, today) or _read_counted(text, today)
    return [only] if only else None


def read_due_days(text: str, today: date) -> list[date] | None:
    """As `read_days`, but a day of a named month that has only just passed is overdue, and not next year's."""
    if re.search(rf"(?<![a-z]){MONTH}\b|\d/\d", text):
        with suppress(Unreadable):
            if (days := read_days(text, today - _STILL_OVERDUE)) and days[0] <= today:
                return days[:1]
    return read_days(text, today)


def _coming(weekday: int, start: date) -> date:
    return start + timedelta(days=(weekday - start.weekday()) % 7)


def previous(weekday: int, today: date) -> date:
    return _coming(weekday, today - _WEEK)


def _read_by_week(text: str, today: date) -> date | None:
    if found := re.fullmatch(rf"(next|(?:this |the )?coming|last) ({WEEKDAY})", text):
        if found[1] == "last":
            return previous(WEEKDAYS[found[2]], today)
        # Nobody says "next Friday" on Thursday and means tomorrow, but "next Monday" on Sunday can.
        passed_over = 2 if found[1] == "next" and today.weekday() != 6 else 1
        return _coming(WEEKDAYS[found[2]], today + timedelta(days=passed_over))
    found = re.fullmatch(rf"(?P<day>{WEEKDAY}) (?:of )?(?P<step>this|next|last) week", text)
    if found := found or re.fullmatch(rf"(?P<step>this|next|last) week (?:on )?(?P<day>{WEEKDAY})", text):
        return _coming(WEEKDAYS[found["day"]], monday_of(today) + _STEPS[found["step"]] * _WEEK)
    if text == "next weekend":
        return _coming(_SATURDAY, monday_of(today) + _WEEK)
    if found := re.fullmatch(r"(?:at )?(?:the )?end of (?:(the|this|next) )?week", text):
        return max(today, _coming(_FRIDAY, monday_of(today) + _STEPS[found[1]] * _WEEK))
    return None


def _read_by_month(text: str, today: date) -> date | None:
    if found := re.fullmatch(rf"(?:the )?(\d\d?){TH} (?:of )?(this|next) month", text):
        month = add_months(today, _STEPS[found[2]])
        return WrittenDate(int(found[1]), month.month, month.year, None).nearest(today, 1)[0]
    found = re.fullmatch(rf"(?:at )?(?:the )?(?:end|last day) of (?:(the|this|next) )?(month|year|{MONTH})", text)
    if not found or (found[1] and found[2] in MONTHS):
        return None
    if found[2] == "year":
        return date(today.year + _STEPS[found[1]], 12, 31)
    month = add_months(today, _STEPS[found[1]] if found[2] == "month" else (MONTHS[found[2]] - today.month) % 12)
    return month.replace(day=monthrange(month.year, month.month)[1])


def _read_counted(text: str, today: date) -> date | None:
    text = re.sub(r"^next (?=week$|month$|year$)", "in 1 ", text)
    found = re.fullmatch(r"in (?P<length>.+?)(?:'s?)?(?: time)?", text)
    found = found or re.fullmatch(rf"(?P<length>.+) (?:ago|from (?P<start>now|today|tomorrow|{WEEKDAY}))", text)
    duration = read_duration(found["length"]) if found else None
    if not found or not duration or duration.seconds:
        return None
    start = read_days(found.groupdict().get("start") or "today", today) or [today]
    return (-duration if text.endswith("ago") else duration).after_day(start[0])
