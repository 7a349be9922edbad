"""How a tool puts other models to work. Every call counts against its turn's budget and the day's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Tier = Literal["light", "heavy", "coder", "thinking"]
Depth = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Subtask:
    """Returned by a `READ` tool, this has the task done in a fresh context, with tools, through the same gate.

    The report becomes the call's result. The tool is called again when the turn resumes, so it must do nothing else.
    """

    task: str
    tier: Tier | None = None
    """None leaves it to the usual routing."""
    tools: Sequence[str] | None = None
    """The only tools, or plugins, that it may use, from among those that the turn may."""
    max_steps: int | None = None
    """Rounds of calls. It cannot raise `router.max_steps`."""


class Models(Protocol):
    """Each sees its prompt and nothing else. A failure, or a spent budget, is a `MelianError`."""

    @property
    def calls_left(self) -> int: ...

    async def ask(self, prompt: str, tier: Tier = "light", depth: Depth | None = None) -> str:
        """`depth` is the reasoning effort, in place of the backend's own."""

    async def vote(self, question: str, tier: Tier = "light", lead: int | None = None) -> str:
        """The answer that first leads every other by `lead`, and the tally."""

    async def compare(self, question: str, models: Sequence[str] | None = None) -> str:
        """Several models' answers, each under its name. `models` names configured ones, or tiers."""

    def standings(self) -> str:
        """The table of melons."""
