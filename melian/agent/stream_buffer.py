"""What the owner has been shown of a turn's text, and what is being held back until it has been checked."""

import re
from dataclasses import dataclass

from melian.agent.turn import Emit
from melian.sdk import RetractChunk, RouterChunk, TextChunk

_LONGEST_TRIGGER = 40  # characters


@dataclass
class StreamBuffer:
    _emit: Emit
    hold_from: re.Pattern[str] | None = None
    _has_spoken: bool = False
    _heard: str = ""
    _shown: int = 0
    """How much of `_heard`, which is the present step's text."""

    def relay(self, chunk: RouterChunk) -> None:
        if isinstance(chunk, RetractChunk):
            self.retract()
        elif isinstance(chunk, TextChunk):
            self._heard += chunk.content
            trigger = self.hold_from and self.hold_from.search(self._heard, max(self._shown - _LONGEST_TRIGGER, 0))
            self._show(self._heard[: trigger.start()] if trigger else self._heard)
        else:
            self._emit(chunk)

    def settle(self, text: str) -> None:
        """End the step, with `text` as what it said."""
        shown = self._heard[: self._shown]
        words = shown.rstrip()
        if not text.startswith(shown):
            if words and text.startswith(words) and not text[len(words) :][:1].strip():  # only white space differs
                self._shown = len(words)
            else:
                self.retract()
        self._show(text)
        self._heard, self._shown = "", 0

    def retract(self) -> None:
        """Void the step. What was never shown needs no taking back."""
        if self._shown:
            self._has_spoken = False
            self._emit(RetractChunk())
        self._heard, self._shown = "", 0

    def _show(self, text: str) -> None:
        if new := text[self._shown :]:
            gap = "\n\n" if self._has_spoken and not self._shown else ""
            self._has_spoken, self._shown = True, len(text)
            self._emit(TextChunk(gap + new))
