"""A year of daily use on the injected clock: `python -m benchmarks.year`. It needs Linux, for /proc.

The real daemon runs in a process of its own, with logs, learning, summaries and daily backups on. A seeded owner in
tests/system/months takes the turns, beside 15 repeating jobs, in a zone whose clocks change. The machine sleeps on
most nights and through three trips of a week. The daemon is restarted in January, killed in February and restarted on
the last day, so one process lives for ten months. Every occurrence of every job is worked out with zoneinfo alone,
and compared with the daemon's rows and with what it delivered. The process and the home are sampled as each month
ends.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from datetime import date

from benchmarks.figures import report
from benchmarks.measuring import processor_seconds, resident_megabytes, tokens
from tests.system.months import gauges
from tests.system.months.diary import DAY
from tests.system.months.life import Life, living

FIRST_DAY, LAST_DAY = date(2027, 1, 1), date(2027, 12, 31)
NIGHTS = {
    date(2027, 1, 18): "stopped",
    date(2027, 2, 10): "killed",
    date(2027, 3, 28): "awake",
    date(2027, 10, 31): "awake",
    LAST_DAY: "stopped",
}
AWAY = {start + DAY * n for start in (date(2027, 4, 10), date(2027, 7, 28), date(2027, 11, 15)) for n in range(7)}
SETTLED = 2  # flatness is measured from March, the first whole month of the long-lived process


@dataclass(frozen=True)
class Month:
    name: str
    gauges: dict[tuple[str, str], float]
    """By name and unit."""
    places: dict[str, float]
    tables: dict[str, tuple[int, float]]


class Sampler:
    def __init__(self, life: Life) -> None:
        self._life = life
        self.mark()

    def mark(self) -> None:
        """Processor time is counted from here, or from the start of the present process."""
        pid = self._life.machine.process.pid
        self._since = pid, processor_seconds(pid), self._life.owner.turns

    def month(self, name: str) -> Month:
        machine, model = self._life.machine, self._life.model
        machine.move(machine.now, thoroughly=True)
        pid, seconds, turns = self._since
        sizes = [tokens(request) for request in model.prompts]
        model.prompts.clear()
        read = {
            ("Resident memory", "MB"): resident_megabytes(pid),
            ("Descriptors", ""): gauges.descriptors(pid),
            ("Threads", ""): gauges.threads(pid),
            ("Children", ""): gauges.children(pid),
            ("Mean prompt", "tokens"): statistics.mean(sizes),
            ("Largest prompt", "tokens"): max(sizes),
            ("Processor time a turn", "ms"): (processor_seconds(pid) - seconds)
            / (self._life.owner.turns - turns)
            * 1000,
            ("Logs", "MB"): gauges.megabytes_in(machine.home.logs),
            ("Largest log file", "MB"): max(map(gauges.megabytes_in, gauges.files_in(machine.home.logs))),
            ("Temporary files", ""): len(gauges.leftovers(machine)),
            ("Backups kept", ""): len(gauges.files_in(machine.home.root / "backups")),
        }
        places = [*machine.home.root.iterdir(), *machine.home.workspace.iterdir()]
        held = {str(path.relative_to(machine.home.root)): gauges.megabytes_in(path) for path in places}
        self.mark()
        return Month(name, read, held, gauges.tables(machine))


def live(life: Life, turns: int) -> list[Month]:
    sampler, months = Sampler(life), []
    at_home = [day for day in life.days if day not in AWAY]
    for number, day in enumerate(at_home):
        following = at_home[number + 1 :]
        if number:
            life.night_before(day, "asleep" if day - DAY in AWAY else NIGHTS.get(day))
        if NIGHTS.get(day) in ("stopped", "killed"):
            sampler.mark()
        if day.day == 1:
            life.owner.resume_jobs()
        life.day(day, (turns - life.owner.turns) / (len(following) + 1))
        if len(months) < day.month and (not following or following[0].month != day.month or following[0] == LAST_DAY):
            months.append(sampler.month(f"{day:%B}"))
            print(f"{day}: {life.owner.turns:,} turns;", _in_words(months[-1].gauges), flush=True)
    return months


def report_jobs(life: Life) -> None:
    diary, record = life.diary, life.record
    rows = diary.rows ^ record.rows
    messages = (diary.messages - record.messages) + (record.messages - diary.messages)
    for wrong in [*sorted(rows)[:20], *sorted(messages)[:20]]:
        print("Expected" if wrong in diary.rows or wrong in diary.messages else "Unexpected", wrong)
    report("Occurrences of jobs in the year", sum(count for *_, count in diary.rows))
    for status in ("ran", "silent", "failed", "skipped"):
        report(f"Occurrences recorded as {status}", sum(count for *_, each, count in record.rows if each == status))
    report("Rows of jobs that differ from the diary", len(rows), at_most=0)
    report("Messages from jobs", record.messages.total())
    report("Messages from jobs that differ from the diary", messages.total(), at_most=0)


def report_months(months: list[Month]) -> None:
    for name, unit in (("Resident memory", "MB"), ("Mean prompt", "tokens")):
        for month in months:
            report(f"{name}: {month.name}", month.gauges[name, unit], unit, chart=name)

    def series(name: str) -> list[float]:
        return [value for month in months for (each, _), value in month.gauges.items() if each == name]

    if len(months) > SETTLED + 1:
        for name, most in (("Resident memory", 5), ("Mean prompt", 10), ("Processor time a turn", None)):
            first, *_, last = series(name)[SETTLED:]
            target = {} if most is None else {"at_most": most}
            report(f"{name}, growth from March to {months[-1].name}", (last / first - 1) * 100, "%", **target)
        first, *later = series("Descriptors")[SETTLED:]
        report("Descriptors gained after March", max(later) - first, at_most=0)
    for name, unit, most in (
        ("Descriptors", "", None),
        ("Threads", "", None),
        ("Children", "", 0),
        ("Largest prompt", "tokens", None),
        ("Logs", "MB", 10),
        ("Largest log file", "MB", 2),
        ("Temporary files", "", 0),
        ("Backups kept", "", 7),
    ):
        report(f"{name}, most in any month", max(series(name)), unit, **({} if most is None else {"at_most": most}))
    for place in ("melian.db", "backups"):
        report(f"{place} at the end", months[-1].places[place], "MB")


def print_sizes(months: list[Month]) -> None:
    print(f"{'':28}", *(f"{month.name[:3]:>7}" for month in months))
    for name in sorted(months[-1].places):
        print(f"{name + ', MB':28}", *(f"{month.places.get(name, 0):7.2f}" for month in months))
    for name, (rows, size) in sorted(months[-1].tables.items(), key=lambda table: -table[1][1]):
        if rows:
            print(f"{name + ', rows':28}", *(f"{month.tables[name][0]:7}" for month in months), f"{size:7.2f} MB")


def _in_words(read: dict[tuple[str, str], float]) -> str:
    return ", ".join(f"{name.lower()} {round(value, 1):g} {unit}".rstrip() for (name, unit), value in read.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--days", type=int, default=365, choices=range(2, 366), metavar="2..365")
    parser.add_argument("--seed", type=int, default=2027)
    arguments, started = parser.parse_args(), time.monotonic()
    with living(FIRST_DAY, arguments.days, seed=arguments.seed) as life:
        months = live(life, arguments.turns)
        print_sizes(months)
        print("The owner's habits:", dict(life.owner.done), "\nThe model's calls:", dict(life.model.calls))
        logs = [line for path in life.machine.home.logs.glob("melian.log*") for line in path.read_text().splitlines()]
        events = [json.loads(line) for line in logs]
        report("The owner's turns in the year", life.owner.turns)
        report("Turns that went wrong", len(life.owner.mishaps), at_most=0)
        for mishap in life.owner.mishaps[:20]:
            print(mishap)
        report("Backups made", sum(event["event"] == "backup_made" for event in events))
        report("Errors in the year's log", sum(event["level"] == "error" for event in events), at_most=0)
        print("Logged:", dict(Counter(event["event"] for event in events)))
        report_jobs(life)
        report_months(months)
    report("Time to simulate the year", (time.monotonic() - started) / 60, "min")


if __name__ == "__main__":
    main()
