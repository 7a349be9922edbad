"""When something happens: once, at an interval, or by the calendar."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

from melian.sdk.when.wall import is_after, on_the_clock

Unit = Literal["day", "week", "month", "year"]
_LONGEST_WAIT_YEARS = 12  # longer than any stride


@dataclass(frozen=True)
class Schedule:
    """With neither `seconds` nor `crons` it happens once, at `start`. Its instants are whole seconds, in UTC."""

    MOST_COUNTED: ClassVar[int] = 1000

    zone: str
    start: int
    """Unix time, from which intervals and strides are counted."""
    words: str = ""
    """How it repeats, such as "every weekday at 08:00"."""
    seconds: int = 0
    crons: tuple[str, ...] = ()
    stride: int = 1
    """The crons apply in only one `unit` of this many."""
    unit: Unit = "day"
    not_before: int = 0
    """Unix time, for crons that were given a first occurrence."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Schedule":
        fields = json.loads(text)
        return cls(**fields | {"crons": tuple(fields["crons"])})

    @property
    def repeats(self) -> bool:
        return bool(self.seconds or self.crons)

    @property
    def names_its_hour(self) -> bool:
        """Whether its hours were chosen, and are not just wherever a round-the-clock rhythm falls."""
        return not self.seconds and not any(cron.split()[1].startswith(("*", "0-23")) for cron in self.crons)

    def next_after(self, instant: datetime) -> datetime | None:
        if self.crons:
            if instant.timestamp() < self.not_before:
                instant = datetime.fromtimestamp(self.not_before - 1, UTC)
            firsts = (next(self._matches(cron, instant), None) for cron in self.crons)
            return min(filter(None, firsts), default=None)
        elapsed = int(instant.timestamp()) - self.start
        if elapsed < 0:
            return datetime.fromtimestamp(self.start, UTC)
        if self.seconds:
            return datetime.fromtimestamp(self.start + (elapsed // self.seconds + 1) * self.seconds, UTC)
        return None

    def latest(self, first: datetime, until: datetime) -> datetime:
        """The last occurrence from `first`, which is one, up to and including `until`."""

        def is_last(timestamp: int) -> bool:
            following = self.next_after(datetime.fromtimestamp(timestamp, UTC))
            return following is None or is_after(following, until)

        span = range(int(first.timestamp()), int(until.timestamp()) + 1)
        return datetime.fromtimestamp(span.start + bisect_left(span, True, key=is_last), UTC)

    def count(self, first: datetime, before: datetime) -> int:
        """The occurrences from `first`, which is one, until `before`. A calendar's count stops at `MOST_COUNTED`."""
        if self.seconds:
            return len(range(int(first.timestamp()), int(before.timestamp()), self.seconds))
        passed = takewhile(lambda moment: is_after(before, moment), self._onwards(first))
        return sum(1 for _ in islice(passed, self.MOST_COUNTED))

    def _onwards(self, moment: datetime | None) -> Iterator[datetime]:
        while moment:
            yield moment
            moment = self.next_after(moment)

    def _matches(self, cron: str, instant: datetime) -> Iterator[datetime]:
        zone = ZoneInfo(self.zone)
        local = instant.astimezone(zone)
        if cron.split()[1] == "*":
            # What happens every hour follows real time through a clock change.
            moments: Iterator[datetime] = CronSim(cron, local)
        else:
            moments = (on_the_clock(wall, zone) for wall in CronSim(cron, local.replace(tzinfo=None, fold=0)))
        origin = self._unit_number(datetime.fromtimestamp(self.start, zone).date())
        for moment in moments:
            if self.stride > 1 and moment.year > local.year + _LONGEST_WAIT_YEARS:
                return  # "every 2 months on the 30th" has a cron for February, which it may never meet
            if is_after(moment, instant) and (self._unit_number(moment.date()) - origin) % self.stride == 0:
                yield moment.astimezone(UTC)

    def _unit_number(self, day: date) -> int:
        days = (day - date.min) // timedelta(days=1)  # The first day of all was a Monday.
        return {"day": days, "week": days // 7, "month": day.year * 12 + day.month, "year": day.year}[self.unit]
