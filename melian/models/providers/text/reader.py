"""Parts the streamed text of a reply into what is shown and what is called."""

import re
from collections.abc import Collection
from typing import Any

from melian.models.messages import ToolCall, new_call_id
from melian.models.providers.text.json_objects import MOST_CALLS, mapping, objects

_THINKING, _THOUGHT = "<think>", "</think>"
_THOUGHTS = re.compile(rf"(?:\s*{_THINKING}.*?{_THOUGHT})*\s*", re.DOTALL)
_CALL_OPENINGS = ("{", "[{", "[TOOL_CALLS]", "<tool_call>", "<|python_tag|>", "```json", "```\n{")
_CALL_WRAPPING = re.compile(r"\s*(?:</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```(?:json)?)\s*")


class TextReader:
    def __init__(self, offered: Collection[str]) -> None:
        self._offered = offered
        self._shown: list[str] = []
        self._held = ""

    def feed(self, text: str) -> str:
        """What can be shown now."""
        if not self._shown:
            self._held = _THOUGHTS.sub("", self._held + text, count=1)
            if self._held.startswith(_THINKING):  # only enough is kept to find where it ends
                self._held = _THINKING + self._held[len(_THINKING) :][-len(_THOUGHT) :]
            openings = (_THINKING, *_CALL_OPENINGS) if self._offered else (_THINKING,)
            if any(opening.startswith(self._held[: len(opening)]) for opening in openings):
                return ""
            text, self._held = self._held, ""
        self._shown.append(text)
        return text

    def finish(self, *, may_call: bool) -> tuple[str, str, list[ToolCall]]:
        """What was still held back, the whole text, and the calls that were written in it."""
        rest = "" if self._held.startswith(_THINKING) else self._held
        calls = self._written_as_text(rest) if rest and may_call else []
        rest = "" if calls else rest
        return rest, "".join(self._shown) + rest, calls

    def _written_as_text(self, text: str) -> list[ToolCall]:
        """The calls in a message that is nothing but calls to tools on offer."""
        calls = []
        for written in objects(text, between=_CALL_WRAPPING) or []:
            written = mapping(written.get("function")) or written
            name = str(written.get("name") or written.get("tool"))
            given: Any = next((written[key] for key in ("arguments", "parameters", "args") if key in written), {})
            args = objects(given) if isinstance(given, str) else [given]
            if name not in self._offered or not args or not isinstance(args[0], dict):
                return []
            calls.append(ToolCall(new_call_id(), name, args[0]))
        return calls[:MOST_CALLS]
