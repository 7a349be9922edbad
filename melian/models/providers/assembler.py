"""Builds one reply from streamed chunks, as servers really send them.

Tool calls come with no index or always index 0, with no id or the same one throughout, with the name repeated or
split, with arguments as fragments, snapshots or objects, and sometimes as plain text. All of these are taken.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from melian.models.messages import Completion, ModelError, Reasoning, Request, ToolCall, new_call_id
from melian.models.providers.reasoning import ReasoningReader
from melian.models.providers.text.json_objects import MOST_CALLS, mapping, objects
from melian.models.providers.text.reader import TextReader
from melian.sdk.text import shorten, well_formed

LONGEST_REPLY = 1_000_000  # characters, tool calls included

_PASSED_BACK = ("extra_content", "provider_specific_fields")
_SIGNATURE_IN_AN_ID = "__thought__"  # LiteLLM's second copy of Gemini's
_FAILED = ("error", "insufficient_system_resource", "malformed_function_call")


@dataclass
class _PartialCall:
    index: Any
    id: str
    name: str = ""
    arguments: str = ""
    last_piece: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    def whole(self) -> bool:
        return self.arguments.rstrip().endswith("}") and objects(self.arguments) is not None


class Assembler:
    def __init__(self, offered: Collection[str] = (), sources: Sequence[str] = (), lone_tag: str = "") -> None:
        self.usage: dict[str, Any] = {}
        self.finished = False
        self.size = 0
        self.lone_tag = lone_tag
        self._text = TextReader(offered, sources, lone_tag)
        self._half = ""
        self._drafts: list[_PartialCall] = []
        self._reasoning = ReasoningReader()
        self._cut_off = False
        self._filtered = False

    @classmethod
    def of(cls, request: Request, lone_tag: str = "") -> Self:
        sources = [message.content for message in request.messages if message.role in ("user", "tool")]
        return cls([tool["function"]["name"] for tool in request.tools], sources, lone_tag)

    def feed(self, chunk: Any) -> str:
        """Take one chunk, and return the text that can be shown now."""
        chunk = mapping(chunk)
        if error := chunk.get("error"):
            said = shorten(str(mapping(error).get("message", error)), 300)
            raise ModelError(f"it reported an error in mid-reply ({said})", passing=True)
        choice = mapping(next(iter(_sequence(chunk.get("choices"))), None))
        self.usage = mapping(chunk.get("usage") or choice.get("usage")) or self.usage
        if (reason := choice.get("finish_reason")) in _FAILED:
            raise ModelError(f"it gave up in mid-reply ({reason})", passing=True)
        if reason:
            self._filtered |= reason in ("content_filter", "refusal")
            self.finished, self._cut_off = True, self._cut_off or reason in ("length", "max_tokens")
        delta = mapping(choice.get("delta") or choice.get("message"))
        for part in _sequence(delta.get("tool_calls")) or _sequence(delta.get("function_call")):
            self._take_call(mapping(part))
        text = self._whole_characters(_pieces(delta.get("content") or delta.get("refusal")))
        self.size += len(text) + self._reasoning.feed(delta)
        if self.size > LONGEST_REPLY or len(self._drafts) > MOST_CALLS:
            raise ModelError(f"its reply went past {LONGEST_REPLY:,} characters or {MOST_CALLS} tool calls")
        return self._text.feed(text) if text else ""

    def finish(self) -> tuple[str, Completion]:
        """Any text still held back, and the whole reply."""
        calls = [call for draft in self._drafts if draft.name for call in self._calls(draft)]
        read = self._text.finish(has_calls=bool(calls), cut_off=self._cut_off)
        self.lone_tag = read.lone_tag or ("" if read.text else self.lone_tag)
        if self._filtered and not read.text.strip():
            raise ModelError("its provider's content filter blocked the reply")
        thought = read.thoughts or mapping(self.usage.get("completion_tokens_details")).get("reasoning_tokens")
        reasoning = self._reasoning.finish() or (Reasoning() if thought else None)
        return read.unshown, Completion(
            read.text, [] if self._filtered else calls or read.calls, self._cut_off, reasoning
        )

    def _whole_characters(self, text: str) -> str:
        """A server that counts in UTF-16 may end a chunk halfway through an emoji."""
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return well_formed(text)

    def _take_call(self, part: dict[str, Any]) -> None:
        function = mapping(part.get("function")) or part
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
            draft.extra |= (objects(json.dumps(extra)) or [{}])[0]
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
        name = draft.name.removeprefix("functions.").strip()
        call = ToolCall(draft.id.partition(_SIGNATURE_IN_AN_ID)[0] or new_call_id(), name, {}, extra=draft.extra)
        found = objects(draft.arguments)
        if found is None and draft.arguments.startswith(draft.last_piece[:2]):  # each piece was a snapshot
            found = objects(draft.last_piece)
        if self._cut_off and (draft is self._drafts[-1] or found is None):
            return [replace(call, fault="The call was cut off by the token limit. Send a shorter one.")]
        if found is None:
            return [replace(call, fault="The arguments were not a JSON object. Send them again.")]
        first, *others = [args for place, args in enumerate(found) if args not in found[:place]] or [{}]
        return [replace(call, args=first), *(ToolCall(new_call_id(), name, a) for a in others)]


def _sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []


def _pieces(value: Any) -> str:
    parts = [mapping(part).get("text") for part in value] if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))


def _text(value: Any) -> str:
    return well_formed(_pieces(value))
