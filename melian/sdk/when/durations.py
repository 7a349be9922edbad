"""Lengths of time: "1h30", "half an hour", "2 days and 3 hours"."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

from melian.sdk.when.wall import add_months, on_the_clock, whole_second
from melian.sdk.when.words import Unreadable, explaining, tidy

DAY_SECONDS = 86_400

# Each unit as (months, days, seconds).
_UNITS = {
    "s|secs?|seconds?": (0, 0, 1),
    "m|mins?|minutes?": (0, 0, 60),
    "h|hrs?|hours?": (0, 0, 3600),
    "d|days?": (0, 1, 0),
    "w|wks?|weeks?": (0, 7, 0),
    "fortnights?": (0, 14, 0),
    "months?": (1, 0, 0),
    "y|yrs?|years?": (12, 0, 0),
}
_UNIT = f"(?:{'|'.join(_UNITS)})(?![a-z])"
_TERM = re.compile(rf"(\d+(?:\.\d+)?) ?({_UNIT})(?: and (?=\d)| )?")
_ISO = re.compile("p(?:{0}y)?(?:{0}m)?(?:{0}w)?(?:{0}d)?(?:t(?:{0}h)?(?:{0}m)?(?:{0}s)?)?".format(r"(\d+(?:\.\d+)?)"))
_ISO_UNITS = ("y", "months", "w", "d", "h", "m", "s")
_IDIOMS = [
    (r"\b(?:a )?couple(?: of)?\b", "2"),
    (r"\b3 quarters of an hour\b", "45 minutes"),
    (r"\b(?:a )?quarter (?:of an )?hour\b", "15 minutes"),
    (r"(?<=\d) ?1\u20442", ".5"),
    (r"(?<=\d) and a half\b", ".5"),
    (rf"\ban? (?={_UNIT})", "1 "),
    (rf"\b(\d+) ({_UNIT}) and a half\b", r"\1.5 \2"),
    (r"^(?:a )?half(?: of)?(?: 1)? ", "0.5 "),
    (r"^(\d+ ?(?:h|hrs?|hours?) ?[0-5]\d)$", r"\1m"),
]


@dataclass(frozen=True)
class Duration:
    """Months and days keep the hour on the wall across a clock change. Seconds are time that really passes."""

    months: int = 0
    days: int = 0
    seconds: int = 0

    def __neg__(self) -> "Duration":
        return Duration(-self.months, -self.days, -self.seconds)

    def after_day(self, day: date) -> date:
        return add_months(day, self.months) + timedelta(days=self.days)

    def after(self, start: datetime) -> datetime:
        if self.months or self.days:
            start = on_the_clock(datetime.combine(self.after_day(start.date()), start.time()), start.tzinfo)
        return whole_second((start.astimezone(UTC) + timedelta(seconds=self.seconds)).astimezone(start.tzinfo))


def parse_duration(text: str) -> Duration:
    """A length of time, such as "10 minutes", "for an hour and a half" or "PT90M"."""
    with explaining(text, '"10 minutes", "1h30" or "half an hour"', 'ISO 8601, as "PT1H30M"'):
        words = tidy(re.sub(r"(?i)(?<=\d),(?=\d+[hmsd]$)", ".", text), ordinals=False)
        duration = read_duration(words.removeprefix("for "))
        if duration is None:
            raise Unreadable
        return duration


def read_duration(text: str) -> Duration | None:
    if iso := _ISO.fullmatch(text):
        text = " ".join(f"{amount} {unit}" for amount, unit in zip(iso.groups(), _ISO_UNITS, strict=True) if amount)
    for pattern, replacement in _IDIOMS:
        text = re.sub(pattern, replacement, text)
    if not text or _TERM.sub("", text):
        return None
    months = days = seconds = Fraction()
    for amount, unit in _TERM.findall(text):
        size = next(size for names, size in _UNITS.items() if re.fullmatch(names, unit))
        months += Fraction(amount) * size[0]
        days += Fraction(amount) * size[1]
        seconds += Fraction(amount) * size[2]
    if months % 1:
        raise Unreadable("part of a month has no fixed length")
    if months / 12 + (days + seconds / DAY_SECONDS) / 365 > 101:
        raise Unreadable("it is more than 100 years")
    duration = Duration(int(months), int(days), round(seconds + days % 1 * DAY_SECONDS))
    if duration == Duration():
        raise Unreadable("it is no time at all")
    return duration
