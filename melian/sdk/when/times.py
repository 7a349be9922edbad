"""Times of day: "5:30 pm", "quarter past 6", "in the morning"."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from melian.sdk.when.words import Unreadable, tidy

NOON, MIDNIGHT = timedelta(hours=12), timedelta(hours=24)
DEFAULT_TIME = timedelta(hours=9)
_EITHER_FROM, _EITHER_UNTIL = timedelta(hours=4), timedelta(hours=10)

# Each part of a day as (usual, first, last) hours. The night runs on past midnight.
_PARTS = {"morning": (9, 0, 12), "afternoon": (15, 12, 19), "evening": (18, 16, 24), "night": (20, 18, 29)}
PART = f"(?:{'|'.join(_PARTS)})"
_PART = re.compile(rf"\b(?:in the |at )?({PART})\b")
_NAMED = {"noon": NOON, "midday": NOON, "12 noon": NOON, "midnight": MIDNIGHT, "12 midnight": MIDNIGHT}
_LEAD = re.compile(r"(?:(?:at|by|for) )?(?:(?:around|about) )?")
_DIGITS = re.compile(
    r"(?P<iso>t(?=\d\d:))?"
    r"(?P<hour>\d\d?)(?:(?P<mark>[:.h ]?)(?P<minute>\d\d)(?:(?<=:\d\d):(?P<second>\d\d))?|(?P<h>h))?"
    r"(?P<oclock> oclock)?(?: (?P<half>[ap]m)|(?P<military> ?(?:hrs|hours)))?(?: sharp)?"
)
_SPOKEN = re.compile(
    r"(?:(?:a )?(?P<share>quarter|half)|(?P<minutes>[1-5]?\d)(?: min(?:ute)?s?)?) (?P<way>past|after|to) (?P<hour>.+)"
)


@dataclass(frozen=True)
class TimeOfDay:
    """`readings` count from the day's start. A bare hour has two, the likelier first."""

    readings: tuple[timedelta, ...]
    plain_number: bool = False
    """Nothing but its place says that it is a time, so next to a date it could as well be a day or a year."""

    @property
    def could_be_either(self) -> bool:
        """People do things from 4 to 9 in both halves of the day, so neither reading is the likelier."""
        return len(self.readings) > 1 and _EITHER_FROM <= min(self.readings) < _EITHER_UNTIL


def on_a_clock(reading: timedelta) -> str:
    """Such as "06:45"."""
    return "{:02}:{:02}".format(*divmod(reading % MIDNIGHT // timedelta(minutes=1), 60))


def words_for(reading: timedelta) -> tuple[str, ...]:
    """Those that tell it from the reading twelve hours away."""
    night = ("night", "tonight") if not timedelta(hours=5) <= reading < timedelta(hours=17) else ()
    return ("am", "morning", *night) if reading < NOON else ("pm", "afternoon", "evening", *night)


def clock_time(text: str) -> TimeOfDay | None:
    """A time with no day. None for any other text."""
    with suppress(Unreadable):
        words, part = take_part(tidy(text[:200]))
        if (found := read_time(words)) or not words:
            return within(found, part)
    return None


def take_part(text: str) -> tuple[str, str | None]:
    """The text without its "in the morning" or the like, and that part of the day."""
    text = re.sub(rf"\bthis (?={PART})", "today ", text.replace("tonight", "today night"))
    text = re.sub(r"\blast night\b", "yesterday night", text)
    parts = set(_PART.findall(text))
    if len(parts) > 1:
        raise Unreadable("it names more than one part of the day")
    return " ".join(_PART.sub("", text).split()), next(iter(parts), None)


def within(time: TimeOfDay | None, part: str | None) -> TimeOfDay | None:
    """The reading of `time` that falls in that part of the day."""
    if part is None:
        return time
    usual, first, last = (timedelta(hours=hour) for hour in _PARTS[part])
    if time is None:
        return TimeOfDay((usual,))
    if part == "night" and len(time.readings) == 1:  # "5 pm tonight" says its own half of the day
        first = timedelta(hours=_PARTS["evening"][1])
    for reading in time.readings:
        for candidate in (reading, reading + MIDNIGHT):
            if first <= candidate < last or candidate == last == MIDNIGHT:
                return TimeOfDay((candidate,))
    raise Unreadable(f"that hour is not in the {part}")


def read_time(text: str) -> TimeOfDay | None:
    rest = _LEAD.sub("", text, count=1)
    time = _read_spoken(rest) or _read_digits(rest)
    return replace(time, plain_number=False) if time and rest != text else time


def _read_spoken(text: str) -> TimeOfDay | None:
    found = _SPOKEN.fullmatch(re.sub(r"^half (?=\d\d?\b)", "half past ", text))  # as "half six" is meant in English
    if not found or not re.fullmatch(r"(?:1[0-2]|[1-9])(?: oclock)?(?: [ap]m)?|noon|midnight", found["hour"]):
        return None
    minutes = int(found["minutes"] or {"quarter": 15, "half": 30}[found["share"]])
    if found["way"] == "to":
        # "9 to 5" and "5 to 6 pm" are more likely spans than times.
        if found["minutes"] and "min" not in text and (minutes not in (5, 10, 20, 25) or text.endswith(("am", "pm"))):
            return None
        minutes = -minutes
    hour = _read_digits(found["hour"])
    return hour and TimeOfDay(tuple((reading or MIDNIGHT) + timedelta(minutes=minutes) for reading in hour.readings))


def _read_digits(text: str) -> TimeOfDay | None:
    if text in _NAMED:
        return TimeOfDay((_NAMED[text],))
    found = _DIGITS.fullmatch(text)
    if not found:
        return None
    hour, minute, second = int(found["hour"]), int(found["minute"] or 0), int(found["second"] or 0)
    padded = text.startswith("0") or bool(found["iso"])
    if hour > 23 or minute > 59 or second > 59:
        return None
    if found["military"] and (found["mark"] != ":" and not re.match(r"\d{4}", text)):
        return None
    if found["mark"] == "" and not (found["half"] or found["military"] or padded):
        return None
    past = timedelta(minutes=minute, seconds=second)
    morning = timedelta(hours=hour % 12) + past
    if found["half"]:
        if (hour > 12 and found["half"] == "am") or (hour == 0 and found["half"] == "pm"):
            raise Unreadable(f"{hour} o'clock is not {found['half']}")
        return TimeOfDay((morning + NOON if found["half"] == "pm" else morning,))
    plain = found["mark"] in (None, " ") and not (found["oclock"] or found["h"])
    if hour > 12 or padded or found["military"] or found["h"] or found["mark"] == "h":
        return TimeOfDay((timedelta(hours=hour) + past,), plain)
    return TimeOfDay((morning, morning + NOON) if 7 <= hour <= 11 else (morning + NOON, morning), plain)
