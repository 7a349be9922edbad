"""An event's repeat, given as cron or in ISO 8601."""

import re
from datetime import datetime

from cronsim import CronSim

from melian.sdk import ToolError
from melian.sdk.when import iso, parse_schedule
from melian.sdk.when.words import explaining
from melian_calendar.events import Moment
from melian_calendar.moments import is_all_day, wall

_CRON = re.compile(
    r"\s*[`'\"]?((?:cron:? )?(?:@[a-z]+|(?:[\d*][\d*,/-]* +){2}[\d*l?]\S* +\S+ +[\w*,/#?-]+))[`'\"]?", re.I
)
_DAYS = ("SU", "MO", "TU", "WE", "TH", "FR", "SA")


def iso_in_words(text: str) -> str:
    """ "P2W" as "every 2 weeks", and "R5/P1D" as "every 1 days 5 times". Any other text as it is."""
    head, _, rest = text.strip().partition(" ")
    if not head:
        return text
    with explaining(text, '"every 2 weeks"', 'ISO 8601, as "P2W" or "R10/P1W"'):
        if not (repeating := iso.read_repeating(head) or iso.read_repeating(f"R/{head}")):
            return text
        times, _, step = repeating
        return f"{iso.step_in_words(step)} {rest if times is None else f'{times} times'}"


def take_cron(text: str, start: Moment, now: datetime) -> tuple[dict[str, str], str]:
    """The parts of a rule for the cron line that `text` starts with, if it does, and the rest of the text."""
    if not (found := _CRON.match(text)):
        return {}, text
    line = parse_schedule(found[1], now).crons[0]
    cron, clock = CronSim(line, now), wall(start)
    names_its_time = "@" not in found[1] and not line.startswith("* * ")
    if names_its_time and (cron.hours, cron.minutes) != ({clock.hour}, {clock.minute}):
        begins = "has no time of day" if is_all_day(start) else f"is at {clock:%H:%M}"
        raise ToolError(f'The start {begins}, which is not the one time of the cron line "{line}". Make them agree.')
    if "@" in found[1]:
        return {"FREQ": _frequency(line)}, text[found.end() :]
    month_days, months, weekdays = line.split()[2:]
    parts = {"FREQ": _frequency(line)}
    if months != "*":
        parts["BYMONTH"] = ",".join(sorted(map(str, cron.months)))
    if month_days != "*":
        days = sorted(day for day in cron.days if isinstance(day, int))
        parts["BYMONTHDAY"] = ",".join("-1" if day == CronSim.LAST else str(day) for day in days)
    if weekdays != "*":
        pairs = sorted(day if isinstance(day, tuple) else (day, 0) for day in cron.weekdays)
        named = (f"{-1 if nth == CronSim.LAST else nth or ''}{_DAYS[day % 7]}" for day, nth in pairs)
        parts["BYDAY"] = ",".join(dict.fromkeys(named))
    return parts, text[found.end() :]


def _frequency(line: str) -> str:
    month_days, months, weekdays = line.split()[2:]
    if months != "*":
        return "YEARLY"
    if month_days != "*" or re.search(r"#|\dl", weekdays):
        return "MONTHLY"
    return "WEEKLY" if weekdays != "*" else "HOURLY" if line.startswith("0 *") else "DAILY"
