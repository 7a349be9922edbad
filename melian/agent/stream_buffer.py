"""What the owner has been shown of a turn's text, and what is being held back until it has been checked."""

import re
from dataclasses import dataclass

from melian.sdk.chunks import RetractChunk, RouterChunk, TextChunk

_LONGEST_TRIGGER = 40  # characters


@dataclass
class StreamBuffer:
    hold_from: re.Pattern[str] | None = None
    _has_spoken: bool = False
    _heard: str = ""
    _shown: int = 0
    """How much of `_heard`, which is the present step's text."""

    def relay(self, chunk: RouterChunk) -> list[RouterChunk]:
        if isinstance(chunk, RetractChunk):
            return self.retract()
        if not isinstance(chunk, TextChunk):
            return [chunk]
        self._heard += chunk.content
        trigger = self.hold_from and self.hold_from.search(self._heard, max(self._shown - _LONGEST_TRIGGER, 0))
        return self._show(self._heard[: trigger.start()] if trigger else self._heard)

    def settle(self, text: str) -> list[RouterChunk]:
        """End the step, with `text` as what it said."""
        chunks = [] if text.startswith(self._heard[: self._shown]) else self.retract()
        chunks += self._show(text)
        self._heard, self._shown = "", 0
        return chunks

    def retract(self) -> list[RouterChunk]:
        """Void the step. What was never shown needs no taking back."""
        shown, self._heard, self._shown = self._shown, "", 0
        self._has_spoken = self._has_spoken and not shown
        return [RetractChunk()] if shown else []

    def _show(self, text: str) -> list[RouterChunk]:
        if not (new := text[self._shown :]):
            return []
        gap = "\n\n" if self._has_spoken and not self._shown else ""
        self._has_spoken, self._shown = True, len(text)
        return [TextChunk(gap + new)]
