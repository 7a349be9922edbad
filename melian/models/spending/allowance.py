"""What one turn may still spend. Its subtasks, votes and delegated calls all draw on the same one."""

import time
from dataclasses import dataclass

from melian.sdk.errors import ToolError


class OutOfTime(ToolError):
    pass


class OutOfCalls(ToolError):
    pass


@dataclass
class Allowance:
    turn: int | None
    deadline: float
    """On the event loop's clock, which stands still while the machine sleeps."""
    calls: int

    @classmethod
    def of(cls, turn: int | None, seconds: float, calls: int) -> "Allowance":
        return cls(turn, time.monotonic() + seconds, calls)

    def seconds(self) -> float:
        return self.deadline - time.monotonic()

    def take_a_call(self, keeping: int = 0) -> None:
        """`keeping` calls stay for whoever has yet to answer the owner."""
        if self.calls <= keeping:
            raise OutOfCalls("This turn has no model calls to spare. Answer with what you have.")
        self.calls -= 1
