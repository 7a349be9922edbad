"""Puts right, in memory, what other programs write beside the standard, and names what had to be left out."""

import re
from datetime import UTC, date, datetime
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import icalendar
from icalendar.timezone import tzp

from melian_calendar.repeats import parts_of

# A component's properties are of many types, by name.
Component: TypeAlias = Any

TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
RULE_LOST = "its repeat cannot be read, so later dates are missing"
_RULE_PARTS = re.compile(r"FREQ|UNTIL|COUNT|INTERVAL|WKST|BY(SECOND|MINUTE|HOUR|(|MONTH|YEAR)DAY|WEEKNO|MONTH|SETPOS)")
_IF_BROKEN = {
    "DTEND": "its end cannot be read",
    "DURATION": "its end cannot be read",
    "EXDATE": "some of its dates may have been cancelled",
    "RDATE": "some of its dates may be missing",
}


def values(component: Component, name: str) -> list[Any]:
    found = component.get(name, [])
    return found if isinstance(found, list) else [found]


def text(component: Component, name: str) -> str:
    return str(next(iter(values(component, name)), ""))


def repair(calendar: Component) -> list[str]:
    """Returns the doubts, as clauses for the owner. With none, the calendar means exactly what it did."""
    name = text(calendar, "X-WR-TIMEZONE").strip()
    zone = tzp.timezone(name) if name else None
    doubts: list[str] = []
    for event in calendar.walk("VEVENT"):
        doubts += _drop_broken_times(event)
        doubts += _repair_rules(event)
        doubts += _place(event, zone if isinstance(zone, ZoneInfo) else None, unknown=bool(name and not zone))
    return list(dict.fromkeys(doubts))


def _replace(event: Component, name: str, lines: list[Any]) -> None:
    event.pop(name, None)
    if lines:
        event[name] = lines if len(lines) > 1 else lines[0]


def _drop_broken_times(event: Component) -> list[str]:
    doubts = []
    if isinstance(line := event.get("RECURRENCE-ID"), icalendar.vBroken) and not line.strip():
        del event["RECURRENCE-ID"]
    for name, doubt in _IF_BROKEN.items():
        if broken := [line for line in values(event, name) if isinstance(line, icalendar.vBroken)]:
            _replace(event, name, [line for line in values(event, name) if not isinstance(line, icalendar.vBroken)])
            doubts += [doubt] if "".join(broken).strip() else []
    for name in ("DTSTART", "DTEND", "DURATION"):
        if len(lines := values(event, name)) > 1:
            event[name] = lines[0]
            doubts += ["it gives two different times"] if any(line != lines[0] for line in lines) else []
    return doubts


def _repair_rules(event: Component) -> list[str]:
    rules, doubts = [], []
    for line in values(event, "RRULE"):
        parts = parts_of(re.sub(r"\s|\\", "", line.to_ical().decode()))
        parts = {name: value.strip(",") for name, value in parts.items() if value and not name.startswith("X-")}
        if not parts:
            continue
        doubts += _into_gregorian(parts, event["DTSTART"].dt)
        known = {name: value for name, value in parts.items() if _RULE_PARTS.fullmatch(name)}
        if known.get("COUNT", "").startswith("-"):  # some programs write -1 for no end
            del known["COUNT"]
        try:
            rule = icalendar.vRecur.from_ical(";".join(f"{name}={value}" for name, value in known.items()))
        except ValueError:
            rule = icalendar.vRecur()
        if "FREQ" not in rule:
            doubts.append(RULE_LOST)
            continue
        rules.append(rule)
        doubts += ["part of its repeat cannot be read"] if known != parts else []
    _replace(event, "RRULE", rules)
    return doubts


def _into_gregorian(parts: dict[str, str], start: date) -> list[str]:
    """Takes RSCALE and SKIP (RFC 7529) out of a rule, since the library that follows rules knows neither."""
    scale, skip = parts.pop("RSCALE", "GREGORIAN"), parts.pop("SKIP", "OMIT")
    if parts.get("FREQ") not in ("MONTHLY", "YEARLY"):
        return []
    if scale not in ("GREGORIAN", "GREGORY", "ISO8601"):
        for name in [name for name in parts if name.startswith("BY")]:
            del parts[name]
        return ["it repeats by a calendar other than the Gregorian, so the day may be wrong"]
    yearly, day = parts["FREQ"] == "YEARLY", parts.get("BYMONTHDAY", str(start.day))
    month = parts.get("BYMONTH", str(start.month))
    if skip == "OMIT" or not re.search(r"29|3[01]", day) or (yearly and (month, day) != ("2", "29")):
        return []
    if skip == "FORWARD" and yearly:
        parts.pop("BYMONTH", None)
        parts.pop("BYMONTHDAY", None)
        parts["BYYEARDAY"] = "60"  # 29 February, or else 1 March
    elif skip == "BACKWARD" and day.isdecimal():
        parts |= {"BYMONTHDAY": ",".join(map(str, range(28, int(day) + 1))), "BYSETPOS": "-1"}
        parts |= {"BYMONTH": month} if yearly else {}
    else:
        return ["its date after a short month is missing"]
    return []


def _place(event: Component, zone: ZoneInfo | None, *, unknown: bool) -> list[str]:
    """X-WR-TIMEZONE is the zone of times that have none, and the clock that a series written in UTC keeps."""
    doubts = []
    for name in TIMES:
        for line in values(event, name):
            for each in getattr(line, "dts", [line]):
                if not isinstance(moment := each.dt, datetime):
                    continue
                if moment.tzinfo is None and (unknown or "TZID" in line.params):
                    doubts.append("its time zone is unknown, so the hour may be wrong")
                in_utc = moment.tzname() == "UTC" and "RRULE" in event and name in ("DTSTART", "DTEND")
                if zone and (in_utc or moment.tzinfo is None):
                    each.dt = moment.replace(tzinfo=UTC if in_utc else zone).astimezone(zone)
                    line.params["TZID"] = zone.key
    return doubts
