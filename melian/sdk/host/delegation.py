"""How a tool puts other models to work. Every call counts against its turn's budget and the day's."""

from dataclasses import dataclass
from typing import Literal, Protocol

Tier = Literal["light", "heavy", "coder", "thinking"]


@dataclass(frozen=True)
class Subtask:
    """Returned by a `READ` tool, this has the task done in a fresh context, with tools, through the same gate.

    The report becomes the call's result. The tool is called again when the turn resumes, so it must do nothing else.
    """

    task: str
    tier: Tier | None = None
    """None leaves it to the usual routing."""


class Models(Protocol):
    """Each sees its prompt and nothing else. A failure, or a spent budget, is a `MelianError`."""

    @property
    def calls_left(self) -> int: ...

    async def ask(self, prompt: str, tier: Tier = "light") -> str: ...

    async def vote(self, question: str, tier: Tier = "light") -> str:
        """The winning answer, and the tally."""

    async def compare(self, question: str) -> str:
        """Several models' answers, each under its name."""

    def standings(self) -> str:
        """The table of melons."""
