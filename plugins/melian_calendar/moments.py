"""Arithmetic that holds for whole days, floating times and zoned times alike."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

from melian.sdk.when.wall import on_the_clock
from melian_calendar.events import Details, Moment

DAY = timedelta(days=1)


def zone_of(moment: Moment) -> tzinfo | None:
    return moment.tzinfo if isinstance(moment, datetime) else None


def is_all_day(moment: Moment) -> bool:
    return not isinstance(moment, datetime)


def wall(moment: Moment, zone: tzinfo | None = None) -> datetime:
    """What the clocks of `zone` show, or else those of the moment's own zone."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).replace(tzinfo=None)


def instant(moment: Moment, zone: tzinfo | None) -> datetime:
    """In UTC, where comparing and subtracting are right across a clock change. `zone` places what has none."""
    return wall(moment).replace(tzinfo=zone_of(moment) or zone or UTC).astimezone(UTC)


def key_of(moment: Moment) -> str:
    """One spelling for a moment, whatever zone it is given in."""
    return (instant(moment, UTC) if zone_of(moment) else moment).isoformat()


def moment_of(key: str) -> Moment:
    return datetime.fromisoformat(key) if "T" in key else date.fromisoformat(key)


def like(model: Moment, clock: datetime) -> Moment:
    """That reading of the clock, as a moment of the model's kind and zone."""
    if is_all_day(model):
        return clock.date()
    return on_the_clock(clock, zone) if (zone := zone_of(model)) else clock


def later(moment: Moment, length: timedelta) -> Moment:
    """After that much time has really passed."""
    zone = zone_of(moment)
    return (instant(moment, zone) + length).astimezone(zone) if zone else moment + length


def instants(details: Details, zone: tzinfo | None) -> tuple[datetime, datetime]:
    return instant(details.start, zone), instant(details.end, zone)


def length_of(details: Details) -> timedelta:
    return instant(details.end, UTC) - instant(details.start, UTC)


def carried(moment: Moment, old_start: Moment, new_start: Moment) -> Moment:
    """Where a moment of a series goes when the start of the series is moved."""
    return like(new_start, wall(new_start) + (wall(moment, zone_of(old_start)) - wall(old_start)))


def same(one: Moment, other: Moment) -> bool:
    """Stricter than `==`, which overlooks the zone."""
    return one.isoformat() == other.isoformat() and zone_of(one) == zone_of(other)


def overlaps(details: Details, start: datetime, end: datetime) -> bool:
    """What has no zone is in that of `start`. An event of no length is in the span that it starts."""
    begins, ends = instants(details, start.tzinfo)
    first, last = start.astimezone(UTC), end.astimezone(UTC)
    return begins < last and (ends > first or begins >= first)
