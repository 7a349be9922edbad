"""Which of earlier turns' tools stay on offer. Each set holds tools' names."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

_KEPT_FOR_TURNS = 4
_CACHED_FOR = timedelta(minutes=10)  # about how long providers keep a prompt that is not used


@dataclass(frozen=True)
class Interest:
    """One turn's."""

    time: datetime
    wanted: set[str]
    used: set[str]
    spare: set[str]
    """From the core set, and so no sign of its subject."""

    @property
    def all(self) -> set[str]:
        return self.wanted | self.used


def last_subject(earlier: Sequence[Interest]) -> Interest | None:
    """The latest turn that had to do with any tool, if that was lately."""
    return next((each for each in reversed(earlier[-_KEPT_FOR_TURNS:]) if each.wanted or each.used), None)


def is_cached(earlier: Interest, now: datetime) -> bool:
    return now - earlier.time <= _CACHED_FOR


def carried(turns: Sequence[Interest]) -> set[str]:
    """What the last of these turns is offered. The offer stands still for as long as the cached prompt would last.
    When a new tool or a silence has cost that anyway, only the subject before this one stays."""
    offered, spare = set[str](), set[str]()
    for place, turn in enumerate(turns):
        cached = is_cached(turns[place - 1], turn.time)
        spare = turn.spare or (spare if cached else set())
        if not (cached and turn.all | turn.spare <= offered):
            before = last_subject(turns[:place])
            offered = turn.all | spare | ((before.used or before.wanted) if before else set())
    return offered
