"""Jobs named by their kind and their time, as in "the 6am alarm", "Saturday's reminder" or "all my alarms"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from melian.sdk.text.matching import is_named
from melian.sdk.when.days import read_days
from melian.sdk.when.times import MIDNIGHT, TimeOfDay, read_time, take_part, within
from melian.sdk.when.words import Unreadable, splits, tidy
from melian_jobs import timing
from melian_jobs.jobs import Job

_KIND = re.compile(r"\b(alarm|wake ?up (?:alarm|call)|reminder|timer|job)(s?)\b")
_EVERY = {"all", "any", "every"}
_FILLER = {
    "the",
    "my",
    "of",
    "set",
    "for",
    "from",
    "that",
    "i",
    "have",
    "to",
    "about",
    "current",
    "existing",
    "scheduled",
}
_LONGEST = 12  # words


@dataclass(frozen=True)
class Description:
    kind: str
    """"alarm", "timer", "reminder" for any other, or empty."""
    several: bool
    words: str = ""
    day: date | None = None
    hour: TimeOfDay | None = None
    part: str | None = None

    def fits(self, job: Job, now: datetime) -> bool:
        if self.kind not in ("", _kind(job)) or (self.words and not is_named(self.words, job.text)):
            return False
        if not (self.day or self.hour or self.part):
            return True
        if not (run := self._run(job, now)):
            return False
        clock = timedelta(hours=run.hour, minutes=run.minute)
        if self.hour:
            return clock in {reading % MIDNIGHT for reading in self.hour.readings}
        with suppress(Unreadable):
            return bool(within(TimeOfDay((clock,)), self.part))
        return False

    def is_one_run_of(self, job: Job) -> bool:
        """Whether it names a day, and the job runs on other days of the week too."""
        following = job.schedule.next_after(job.next_due) if job.next_due else None
        return bool(self.day and job.next_due and following and following - job.next_due < timedelta(days=6))

    def _run(self, job: Job, now: datetime) -> datetime | None:
        run = job.due
        if run and self.day and run.astimezone(now.tzinfo).date() < self.day:
            run = job.schedule.next_after(datetime.combine(self.day, time(), now.tzinfo) - timedelta(seconds=1))
        run = run and run.astimezone(now.tzinfo)
        return run if run and self.day in (None, run.date()) else None


def read(name: str, now: datetime) -> Description | None:
    """None unless it names a kind or a time."""
    said = re.sub(r"'s\b|(?:(?<=morning)|(?<=noon)|(?<=evening)|(?<=night)|(?<=tomorrow))s\b", "", tidy(name[:200]))
    said = re.sub(r"(?<=[a-z]) 1$", "", said)  # "the Saturday one"
    named = _KIND.search(said)
    words = _KIND.sub(" ", said, count=1).split()[: _LONGEST + 1]
    kind = "" if not named or named[1] == "job" else "alarm" if named[1].startswith("wake") else named[1]
    several = bool(named and named[2]) or bool(words and words[0] in _EVERY)
    words = words[1:] if words and words[0] in _EVERY else words
    if len(words) > _LONGEST:
        return None
    for size in range(len(words), 0, -1):
        for start in range(len(words) - size + 1):
            if when := _read_when(" ".join(words[start : start + size]), now):
                return Description(kind, several, _unless_filler(words[:start] + words[start + size :]), *when)
    return Description(kind, several, _unless_filler(words)) if named else None


def _read_when(text: str, now: datetime) -> tuple[date | None, TimeOfDay | None, str | None] | None:
    with suppress(Unreadable):
        rest, part = take_part(text)
        for day_words, time_words in splits(rest):
            days, hour = read_days(day_words, now.date()), read_time(time_words)
            # A number alone may be the job's own.
            if (days or not day_words) and ((hour and not time_words.isdecimal()) or not time_words):
                return days[0] if days else None, within(hour, part) if hour else None, part
    return None


def _unless_filler(words: list[str]) -> str:
    return " ".join(word for word in words if word not in _FILLER)


def _kind(job: Job) -> str:
    if timing.is_alarm(job.text):
        return "alarm"
    return "timer" if re.match(r"timer\b", job.text, re.I) else "reminder" if job.kind == "reminder" else "job"
