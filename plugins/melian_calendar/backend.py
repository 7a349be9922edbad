"""What a calendar service has to do. tests/plugins/calendar/test_contract.py holds every backend to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, Protocol, TypeAlias

from melian.sdk import ToolError
from melian.sdk.errors import needing_extra
from melian_calendar.settings import Account

# A date is a whole day. A datetime without a zone floats: it is that time wherever the owner is.
Moment: TypeAlias = date | datetime
Answer: TypeAlias = Literal["accepted", "declined", "tentative", "unanswered"]


class Conflict(ToolError):
    """Nothing was written: the event has changed or gone since that version, or the new id is taken."""


@dataclass(frozen=True)
class Calendar:
    id: str
    name: str
    writable: bool = True
    primary: bool = False
    notifies: bool = True
    """Whether the service sends invitations."""
    own_time: bool = True
    """False for one that the owner only follows, such as a colleague's."""


@dataclass(frozen=True)
class Guest:
    address: str
    name: str = ""
    answer: Answer = "unanswered"


@dataclass(frozen=True)
class Ref:
    """Where an event is. Each part is the backend's own. Only moving the whole series may change an `occurrence`."""

    calendar: str
    event: str
    """The single event, or the series."""
    occurrence: str = ""
    """One occurrence of the series, wherever it has been moved to. Empty for a single event or the whole series."""


@dataclass(frozen=True)
class Details:
    """What the owner can set. A zoned time keeps the event's own zone, as a `ZoneInfo` where it has an IANA name."""

    title: str
    start: Moment
    end: Moment
    """Exclusive, and of the same kind as `start`."""
    location: str = ""
    notes: str = ""
    guests: tuple[Guest, ...] = ()
    """Everyone invited but the owner."""
    repeats: str = ""
    """The value of the series' RRULE, such as "FREQ=WEEKLY;BYDAY=MO". A listing may leave it out; `get` gives it."""


@dataclass(frozen=True)
class Event:
    """A single event, one occurrence, or a whole series, which has the times of its first occurrence."""

    ref: Ref
    version: str
    details: Details
    organizer: str = ""
    """The address of whoever invited the owner. Empty when the event is the owner's own."""
    cancelled: bool = False
    declined: bool = False
    transparent: bool = False
    undecided: str = ""
    """For an invitation that the owner has neither accepted nor declined: "unanswered" or "tentative"."""
    marked_busy: bool = False
    """It says outright that it takes time, which a birthday does not."""
    doubts: tuple[str, ...] = ()
    """What could not be read of it, as clauses."""


def undecided(answers: Sequence[Answer]) -> str:
    """From the answers of each of the owner's addresses that was invited."""
    return "" if {"accepted", "declined"} & set(answers) else "tentative" if "tentative" in answers else "unanswered"


@dataclass(frozen=True)
class Found:
    events: Sequence[Event]
    unreadable: int = 0
    """How many events were left out because they are broken."""


class Backend(Protocol):
    """One account. Making one is quick and offline.

    A method raises `LoginNeeded` for refused credentials, `GiveUp` for wrong settings or an untrusted certificate,
    `RetryLater` for a passing fault (a write may then have happened), and `ToolError` for any other refusal. No
    message holds a secret or an event's text. A write is never repeated, and notifies the guests.
    """

    async def calendars(self) -> Sequence[Calendar]:
        """Those that hold events."""

    async def occurrences(self, calendar: str, start: datetime, end: datetime) -> Found:
        """Every single event and occurrence that overlaps the span, in any order. Cancelled ones may be left out.

        All-day and floating events are taken to be in the zone of `start`.
        """

    async def get(self, ref: Ref) -> Event | None:
        """None if it has been deleted."""

    def new_ref(self, calendar: str, key: str) -> Ref:
        """Where to create an event, given 32 hexadecimal digits. The same key gives the same place."""

    async def create(self, ref: Ref, details: Details) -> None:
        """Raises `Conflict` if `ref`, from `new_ref`, is taken."""

    async def update(self, event: Event, details: Details) -> None:
        """Write the fields of `details` that differ from `event.details`, and keep all else, guests' answers too.

        `event` is from `get`. Raises `Conflict` if its version is no longer the current one.
        """

    async def delete(self, event: Event) -> None:
        """`event` is from `get`. Raises `Conflict` if its version is no longer the current one."""

    async def close(self) -> None: ...


def open_backend(account: Account) -> Backend:
    with needing_extra("google" if account.backend == "google" else "calendar"):
        if account.backend == "google":
            from melian_calendar.google import GoogleCalendar

            return GoogleCalendar(account)
        from melian_calendar.caldav import CalDav

        return CalDav(account)
