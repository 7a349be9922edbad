"""Builds one reply from streamed chunks, as servers really send them.

Tool calls come with no index or always index 0, with no id or the same one throughout, with the name repeated or
split, with arguments as fragments, snapshots or objects, and sometimes as plain text. All of these are taken.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from melian.models.messages import Completion, ModelError, ToolCall, new_call_id
from melian.sdk.text import shorten, well_formed

LONGEST_REPLY = 1_000_000  # characters, tool calls included
MOST_CALLS = 64

_THINKING, _THOUGHT = "<think>", "</think>"
_THOUGHTS = re.compile(rf"(?:\s*{_THINKING}.*?{_THOUGHT})*\s*", re.DOTALL)
_CALL_OPENINGS = ("{", "[{", "[TOOL_CALLS]", "<tool_call>", "<|python_tag|>", "```json", "```\n{")
_CALL_WRAPPING = re.compile(r"\s*(?:</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```(?:json)?)\s*")
_PASSED_BACK = ("extra_content", "provider_specific_fields")


@dataclass
class _PartialCall:
    index: Any
    id: str
    name: str = ""
    arguments: str = ""
    last_piece: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    def whole(self) -> bool:
        return self.arguments.rstrip().endswith("}") and _objects(self.arguments) is not None


class Assembler:
    def __init__(self, offered: Collection[str] = ()) -> None:
        self.usage: dict[str, Any] = {}
        self.finished = False
        self.size = 0
        self._offered = offered
        self._shown: list[str] = []
        self._held = ""
        self._half = ""
        self._drafts: list[_PartialCall] = []
        self._cut_off = False

    def feed(self, chunk: Any) -> str:
        """Take one chunk, and return the text that can be shown now."""
        chunk = _mapping(chunk)
        if error := chunk.get("error"):
            said = shorten(str(_mapping(error).get("message", error)), 300)
            raise ModelError(f"it reported an error in mid-reply ({said})", passing=True)
        self.usage = _mapping(chunk.get("usage")) or self.usage
        choice = _mapping(next(iter(_sequence(chunk.get("choices"))), None))
        if reason := choice.get("finish_reason"):
            self.finished, self._cut_off = True, self._cut_off or reason in ("length", "max_tokens")
        delta = _mapping(choice.get("delta") or choice.get("message"))
        for part in _sequence(delta.get("tool_calls")) or _sequence(delta.get("function_call")):
            self._take_call(_mapping(part))
        text = self._whole_characters(_pieces(delta.get("content") or delta.get("refusal")))
        self.size += len(text) + len(_pieces(delta.get("reasoning_content") or delta.get("reasoning")))
        if self.size > LONGEST_REPLY or len(self._drafts) > MOST_CALLS:
            raise ModelError(f"its reply went past {LONGEST_REPLY:,} characters or {MOST_CALLS} tool calls")
        return self._take_text(text) if text else ""

    def finish(self) -> tuple[str, Completion]:
        """Any text still held back, and the whole reply."""
        calls = [call for draft in self._drafts if draft.name for call in self._calls(draft)]
        rest = "" if self._held.startswith(_THINKING) else self._held
        if rest and not calls and not self._cut_off and (calls := self._written_as_text(rest)):
            rest = ""
        return rest, Completion("".join(self._shown) + rest, calls, self._cut_off)

    def _whole_characters(self, text: str) -> str:
        """A server that counts in UTF-16 may end a chunk halfway through an emoji."""
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return well_formed(text)

    def _take_text(self, text: str) -> str:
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

    def _take_call(self, part: dict[str, Any]) -> None:
        function = _mapping(part.get("function")) or part
        name, piece = _text(function.get("name")), function.get("arguments")
        piece = piece if isinstance(piece, str) else "" if piece is None else json.dumps(piece)
        draft = self._draft_for(part.get("index"), _text(part.get("id")), name, piece)
        if name != draft.name and not (draft.name and draft.arguments):
            draft.name = name if name.startswith(draft.name) else draft.name + name
        if piece.lstrip().startswith("{") and draft.arguments.strip() == "{}":
            draft.arguments = ""  # a placeholder came first
        if piece.strip() != "{}" or not draft.whole():
            draft.arguments += piece
            draft.last_piece = piece or draft.last_piece
        if extra := {key: part[key] for key in _PASSED_BACK if part.get(key)}:
            draft.extra |= (_objects(json.dumps(extra)) or [{}])[0]
        self.size += len(name) + len(piece)

    def _draft_for(self, index: Any, call_id: str, name: str, piece: str) -> _PartialCall:
        there = [draft for draft in reversed(self._drafts) if index is None or draft.index == index]
        by_id = next((draft for draft in there if call_id and draft.id == call_id), None)
        draft = by_id or next(iter(there), None)
        if draft is None and not name:  # a server that numbers the fragments instead of the calls
            draft = next(reversed(self._drafts), None)
        elif draft and name and draft.name:
            another_id = bool(call_id and draft.id) and by_id is None
            if draft.whole():
                begins_another = another_id or name != draft.name or not (by_id or piece)
            else:  # some servers make up an id for each fragment
                begins_another = another_id and (name != draft.name or not draft.arguments)
            draft = None if begins_another else draft
        if draft is None:
            self._drafts.append(draft := _PartialCall(index, call_id))
        draft.id = draft.id or call_id
        return draft

    def _calls(self, draft: _PartialCall) -> list[ToolCall]:
        name, call_id = draft.name.removeprefix("functions.").strip(), draft.id or new_call_id()
        found = _objects(draft.arguments)
        if found is None and draft.arguments.startswith(draft.last_piece[:2]):  # each piece was a snapshot
            found = _objects(draft.last_piece)
        if self._cut_off and (draft is self._drafts[-1] or found is None):
            return [ToolCall(call_id, name, {}, "The call was cut off by the token limit. Send a shorter one.")]
        if found is None:
            return [ToolCall(call_id, name, {}, "The arguments were not a JSON object. Send them again.")]
        first, *others = [args for place, args in enumerate(found) if args not in found[:place]] or [{}]
        return [ToolCall(call_id, name, first, extra=draft.extra), *(ToolCall(new_call_id(), name, a) for a in others)]

    def _written_as_text(self, text: str) -> list[ToolCall]:
        """The calls in a message that is nothing but calls to tools on offer."""
        calls = []
        for written in _objects(text, between=_CALL_WRAPPING) or []:
            written = _mapping(written.get("function")) or written
            name = _text(written.get("name") or written.get("tool"))
            given: Any = next((written[key] for key in ("arguments", "parameters", "args") if key in written), {})
            args = _objects(given) if isinstance(given, str) else [given]
            if name not in self._offered or not args or not isinstance(args[0], dict):
                return []
            calls.append(ToolCall(new_call_id(), name, args[0]))
        return calls[:MOST_CALLS]


def _objects(text: str, between: re.Pattern[str] = re.compile(r"\s+")) -> list[dict[str, Any]] | None:
    """The JSON objects that make up `text`, or None if it holds anything else."""
    decoder, position = json.JSONDecoder(strict=False), 0
    found: list[Any] = []
    text = text.strip()
    try:
        while position < len(text) and len(found) <= MOST_CALLS:
            if gap := between.match(text, position):
                position = gap.end()
                continue
            value, position = decoder.raw_decode(text, position)
            value = decoder.decode(value or "{}") if isinstance(value, str) else value  # encoded twice
            found += value if isinstance(value, list) else [] if value is None else [value]
        found = json.loads(well_formed(json.dumps(found, ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError):
        return None
    return found if all(isinstance(value, dict) for value in found) else None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []


def _pieces(value: Any) -> str:
    parts = [_mapping(part).get("text") for part in value] if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))


def _text(value: Any) -> str:
    return well_formed(_pieces(value))
