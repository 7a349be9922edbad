"""What each job should do and when, worked out with zoneinfo alone from the rules in docs/jobs.md."""

import calendar
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Europe/Lisbon")  # 01:00 to 01:59 is missing on the last Sunday of March, and repeated in October
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
SUNDAY, FRIDAY = 6, 4


def instant(day, hour, minute=0):
    """The first moment at which the wall clock shows this time or, having skipped it, a later one."""
    wall = datetime.combine(day, time(hour, minute))
    while (moment := wall.replace(tzinfo=ZONE).astimezone(UTC)).astimezone(ZONE).replace(tzinfo=None) != wall:
        wall += MINUTE
    return moment


def last_of_month(day):
    return calendar.monthrange(day.year, day.month)[1]


def standing_jobs(start, end):
    """Each repeating job as (its kind, the words that set it, its occurrences)."""
    days = [start.date() + DAY * number for number in range((end - start).days + 2)]

    def at(hour, minute=0, on=lambda day: True):
        return [instant(day, hour, minute) for day in days if on(day)]

    def every(step, first=start):
        return [first + step * number for number in range((end - first) // step + 1)]

    def on_sunday(day):
        return day.weekday() == SUNDAY

    quarters_past = every(60 * MINUTE, start.replace(minute=15))
    jobs = [
        ("reminder", "every day at 09:00", at(9)),
        ("reminder", "every day at 01:30", at(1, 30)),
        ("reminder", "every weekday at 7:45am", at(7, 45, lambda day: day.weekday() <= FRIDAY)),
        ("reminder", "on the 31st of every month", at(9, 0, lambda day: day.day == last_of_month(day))),
        (
            "reminder",
            "the last friday of every month at 17:00",
            at(17, 0, lambda day: day.weekday() == FRIDAY and day.day > last_of_month(day) - 7),
        ),
        ("reminder", "every 7 hours", every(420 * MINUTE)),
        ("reminder", "0 12 31 * *", at(12, 0, lambda day: day.day == 31)),
        ("reminder", "0 20 13 * 5", at(20, 0, lambda day: day.day == 13 or day.weekday() == FRIDAY)),
        ("reminder", "10,50 1,2 * * 0", [each for h in (1, 2) for m in (10, 50) for each in at(h, m, on_sunday)]),
        ("reminder", "15 * * * 0", [each for each in quarters_past if on_sunday(each.astimezone(ZONE))]),
        ("briefing", "every day at 08:00", at(8)),
        ("briefing", "every sunday at 01:45", at(1, 45, on_sunday)),
        ("check", "every 6 hours", every(360 * MINUTE)),
        ("flaky", "every day at 18:00", at(18)),
        ("broken", "every day at 13:00", at(13)),
    ]
    return [(kind, words, sorted({each for each in times if start < each <= end})) for kind, words, times in jobs]


def is_a_bad_day(now):
    """For the flaky job."""
    return now.day % 9 == 0


@dataclass
class Job:
    id: int
    kind: str
    name: str
    """One word that is in this job's text and no other's."""
    ahead: list[datetime]
    failures: int = 0

    @property
    def paused(self):
        return self.failures >= 3

    def take(self, now):
        due = [each for each in self.ahead if each <= now]
        del self.ahead[: len(due)]
        return due


@dataclass
class Diary:
    jobs: list[Job] = field(default_factory=list)
    rows: set[tuple[int, datetime, str, int]] = field(default_factory=set)
    """The job, when it was due, its status, and how many occurrences the row stands for."""
    messages: Counter[tuple[str, datetime, str, int]] = field(default_factory=Counter)
    """The job's name, when it was sent, what sort of message it is, and how many times it says were skipped."""

    def next_due(self):
        return min((job.ahead[0] for job in self._active()), default=None)

    def run(self, now):
        """The daemon looks at the clock. Returns whether anything is due."""
        due = [job for job in self._active() if job.ahead[0] <= now]
        for job in due:
            *missed, latest = job.take(now)
            self._skip(job, missed)
            fails = job.kind == "broken" or (job.kind == "flaky" and is_a_bad_day(now))
            job.failures = job.failures + 1 if fails else 0
            self.rows.add((job.id, latest, "failed" if fails else "silent" if job.kind == "check" else "ran", 1))
            if job.paused or job.failures == 1:
                self.messages[job.name, now, "paused" if job.paused else "failed", 0] += 1
            elif not fails and job.kind != "check":
                self.messages[job.name, now, "on time" if now - latest <= 2 * MINUTE else "late", len(missed)] += 1
        self.jobs = [job for job in self.jobs if job.ahead]
        return bool(due)

    def resume(self, job, now):
        self._skip(job, job.take(now))
        job.failures = 0

    def _active(self):
        return [job for job in self.jobs if job.ahead and not job.paused]

    def _skip(self, job, missed):
        if missed:
            self.rows.add((job.id, missed[0], "skipped", len(missed)))
