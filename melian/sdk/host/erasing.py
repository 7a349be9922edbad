"""What a plugin needs to take part in `melian memory erase`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Erasable:
    """Rows that go when one of `columns` holds the phrase. In JSON, only the values are searched."""

    kind: str
    """What the owner calls them, such as "tasks"."""
    table: str
    columns: Sequence[str] = ()
    """Without them, all."""
    instead: str = ""
    """SQL such as "text = ''", for a row that must stay once its words have gone."""


@dataclass(frozen=True)
class Trace:
    """One thing that holds the phrase."""

    kind: str
    place: str
    """Its name. For a file in the home, that is its path from there."""
    erase: Callable[[], Awaitable[None]] | None = None
    """Called once the owner has agreed. Without it the thing stays, and is named."""
    remark: str = ""
    """How much of it goes or, if it stays, what the owner can do."""
