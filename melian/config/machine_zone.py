"""The time zone to use when the settings name none."""

import os
import struct
from datetime import UTC, datetime, timedelta
from functools import cache
from io import BytesIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from melian.config.home import ConfigError

_HOURS_COMPARED = 2 * 366 * 24


def machine_zone() -> str:
    from tzlocal import get_localzone_name

    if (variable := os.environ.get("TZ", "").removeprefix(":")) and not variable.startswith("/"):
        return _named_by(variable)
    try:
        return str(ZoneInfo(get_localzone_name() or "UTC"))
    except (ZoneInfoNotFoundError, ValueError):
        return "UTC"


@cache
def _named_by(variable: str) -> str:
    try:
        return str(ZoneInfo(variable))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if name := _keeping_the_hours_of(variable):
            return name
    raise ConfigError(
        f'No known time zone keeps the hours of TZ="{variable}". Correct TZ, or name your zone in config.toml,'
        ' as timezone = "Europe/Lisbon" under [user].'
    )


def _keeping_the_hours_of(rule: str) -> str | None:
    """Jobs and events store a zone's name, which a POSIX rule such as "CET-1CEST,M3.5.0,M10.5.0/3" lacks."""
    # A zone file (RFC 8536) with no history, which ends in the rule.
    header = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 1) + bytes(7)
    try:
        wanted = ZoneInfo.from_file(BytesIO(header * 2 + f"\n{rule}\n".encode()))
    except ValueError:
        return None
    now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    hours = [now + timedelta(hours=step) for step in range(_HOURS_COMPARED)]
    names = sorted(available_timezones() - {"localtime", "Factory"}, key=lambda name: (len(name), name))
    abbreviation = now.astimezone(wanted).tzname()
    for zone in sorted(map(ZoneInfo, names), key=lambda zone: now.astimezone(zone).tzname() != abbreviation):
        if all(hour.astimezone(zone).utcoffset() == hour.astimezone(wanted).utcoffset() for hour in hours):
            return zone.key
    return None
