"""What a compact turn left undone. It is one of the turn's entries, so it outlasts a restart and is erased with it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from melian.agent.turn import Entry, Turn
from melian.models.messages import Message

_WITHIN = "leftover/"  # as for a subtask's entries, neither the owner nor a model is shown it


@dataclass(frozen=True)
class Unfinished:
    remark: str = ""
    """What the owner is told or asked."""
    tool: str = ""
    """With `args`, the call that waits for their answer."""
    args: dict[str, Any] = field(default_factory=dict)
    times_asked: int = 0
    request: str = ""
    """What they first asked for."""
    translated: bool = False
    optional: bool = False
    """It is only an offer, so it is dropped unless they take it up."""

    def entry(self, marked: bool) -> Entry:
        return Entry(
            Message("assistant", json.dumps(asdict(self), ensure_ascii=False)), "compact", marked, None, _WITHIN
        )


def of(turn: Turn) -> Unfinished:
    stored = [entry.message.content for entry in turn.entries if entry.within == _WITHIN]
    try:
        return Unfinished(**json.loads(stored[-1])) if stored else Unfinished()
    except (ValueError, TypeError):  # its words have been erased
        return Unfinished()
