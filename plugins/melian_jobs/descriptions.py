"""Jobs named by their kind and their time, as in "the 6am alarm", "Saturday's reminder" or "all my alarms"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from melian.sdk.text.matching import is_named
from melian.sdk.when.days import read_days
from melian.sdk.when.times import MIDNIGHT, TimeOfDay, read_time, take_part, within
from melian.sdk.when.words import FULL_WEEKDAY, MONTH, Unreadable, splits, tidy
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
# "The first alarm" and "the sun reminder" name no day, and "next week's" names seven.
_ONE_DAY = re.compile(rf"\b(?:today|tomorrow|yesterday|{FULL_WEEKDAY}|{MONTH})\b|\d[-/.]\d|^(?:on|for) the \d")
_ONE_WEEK = re.compile(rf"['’]s\b|\d(?:st|nd|rd|th)|\b(?:this|next|coming|week|{MONTH})\b", re.I)
_WHEN_IT_WAS_SET = re.compile(r"\b(?:from|i (?:have )?set)\b(?! for\b)")
_RUNS_COMPARED = 8


@dataclass(frozen=True)
class Description:
    kind: str
    """"alarm", "timer", "reminder" for any other, or empty."""
    several: bool
    words: str = ""
    day: date | None = None
    hour: TimeOfDay | None = None
    part: str | None = None
    weekly: bool = False
    """As "the Saturday alarm" is, unlike "Saturday's" or "tomorrow's"."""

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

    def is_one_day_of(self, job: Job, now: datetime) -> bool:
        """Whether it names a day, and the job runs on other days too."""
        if not (self.day and job.schedule.repeats):
            return False
        return not self.weekly or len({run.weekday() for run in _coming_runs(job, now)}) > 1

    def is_part_of(self, job: Job, now: datetime) -> bool:
        """Whether the job also runs on days or at times that it does not name."""
        at_several_times = len({run.time() for run in _coming_runs(job, now)}) > 1
        return self.is_one_day_of(job, now) or (bool(self.hour or self.part) and at_several_times)

    def _run(self, job: Job, now: datetime) -> datetime | None:
        run = job.due or job.last_fired
        if run and self.day and run.astimezone(now.tzinfo).date() < self.day:
            run = job.schedule.next_after(datetime.combine(self.day, time(), now.tzinfo) - timedelta(seconds=1))
        run = run and run.astimezone(now.tzinfo)
        return run if run and self.day in (None, run.date()) else None


def read(name: str, now: datetime) -> Description | None:
    """None unless it names a kind or a time."""
    said = re.sub(r"'s\b|(?:(?<=morning)|(?<=noon)|(?<=evening)|(?<=night)|(?<=tomorrow))s\b", "", tidy(name[:200]))
    named = _KIND.search(said)
    if not named and name.lower().rstrip(" .").endswith(" one"):  # "the Saturday one"
        said = said.removesuffix(" 1")
    words = _KIND.sub(" ", said, count=1).split()[: _LONGEST + 1]
    kind = "" if not named or named[1] == "job" else "alarm" if named[1].startswith("wake") else named[1]
    several = bool(named and named[2]) or bool(words and words[0] in _EVERY)
    words = words[1:] if words and words[0] in _EVERY else words
    if len(words) > _LONGEST:
        return None
    for size in range(len(words), 0, -1):
        for start in range(len(words) - size + 1):
            if when := _read_when(" ".join(words[start : start + size]), now):
                if when[0] and _WHEN_IT_WAS_SET.search(said):
                    return None
                rest = _unless_filler(words[:start] + words[start + size :])
                weekly = re.search(FULL_WEEKDAY, said) and not _ONE_WEEK.search(name)
                return Description(kind, several, rest, *when, weekly=bool(weekly))
    return Description(kind, several, _unless_filler(words)) if named else None


def _read_when(text: str, now: datetime) -> tuple[date | None, TimeOfDay | None, str | None] | None:
    with suppress(Unreadable):
        rest, part = take_part(text)
        for day_words, time_words in splits(rest):
            days = read_days(day_words, now.date()) if _ONE_DAY.search(day_words) else None
            hour = read_time(time_words)
            # A number alone may be the job's own.
            if (days or not day_words) and ((hour and not time_words.isdecimal()) or not time_words):
                return days[0] if days else None, within(hour, part) if hour else None, part
    return None


def _coming_runs(job: Job, now: datetime) -> list[datetime]:
    runs, run = [job.snoozed_until] if job.snoozed_until else [], job.next_due
    while run and len(runs) < _RUNS_COMPARED:
        runs.append(run)
        run = job.schedule.next_after(run)
    return [run.astimezone(now.tzinfo) for run in runs]


def _unless_filler(words: list[str]) -> str:
    return " ".join(word for word in words if word not in _FILLER)


def _kind(job: Job) -> str:
    if timing.is_alarm(job.text):
        return "alarm"
    return "timer" if re.match(r"timer\b", job.text, re.I) else "reminder" if job.kind == "reminder" else "job"
