"""Gathers a model's reasoning from the deltas of one reply: plain text, and blocks that are signed or encrypted."""

import json
from typing import Any

from melian.models.messages import ModelError, Reasoning
from melian.models.providers.text.json_objects import mapping
from melian.sdk.text import well_formed

_LONGEST = 4_000_000  # characters of blocks
_TEXT_FIELDS = ("reasoning_content", "reasoning")
_BLOCK_FIELDS = ("thinking_blocks", "reasoning_details", "reasoning_items")
_STREAMED = {"thinking": "thinking", "reasoning.text": "text", "reasoning.summary": "summary"}
"""The kinds of block that come in pieces, and the field that grows."""
_OF_AN_ITEM = ("type", "id", "summary", "encrypted_content")


def field_of(block: dict[str, Any]) -> str:
    """The field of a message in which it travels: Anthropic's, OpenAI's or OpenRouter's."""
    if block["type"] in ("thinking", "redacted_thinking"):
        return "thinking_blocks"
    return "reasoning_items" if block["type"] in ("reasoning", "message") else "reasoning_details"


class ReasoningReader:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._field = _TEXT_FIELDS[0]
        self._blocks: list[dict[str, Any]] = []
        self._size = 0

    def feed(self, delta: dict[str, Any]) -> int:
        """Returns how many characters of text it held."""
        for name in _BLOCK_FIELDS:
            for piece in map(mapping, pieces if isinstance(pieces := delta.get(name), list) else []):
                if isinstance(piece.get("type"), str) and field_of(piece) == name:
                    self._take({key: value for key, value in piece.items() if value is not None})
        for name in _TEXT_FIELDS:
            if (text := delta.get(name)) and isinstance(text, str):
                self._field = name
                self._text.append(text)
                return len(text)
        return 0

    def finish(self) -> Reasoning | None:
        whole = [block for each in self._blocks if (block := _to_send_back(each))]
        text, blocks = well_formed("".join(self._text)), json.loads(well_formed(json.dumps(whole, ensure_ascii=False)))
        return Reasoning(text, blocks, field=self._field) if text or blocks else None

    def _take(self, piece: dict[str, Any]) -> None:
        try:
            self._size += len(json.dumps(list(piece.values()), allow_nan=False))
        except (ValueError, RecursionError):
            return
        if self._size > _LONGEST:
            raise ModelError(f"its reasoning went past {_LONGEST:,} characters")
        last, grows = self._blocks[-1] if self._blocks else {}, _STREAMED.get(piece["type"], "")
        same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        if grows and same and not last.get("signature"):
            so_far, more = str(last.get(grows, "")), str(piece.get(grows, ""))
            repeated = piece.get("signature") and more == so_far  # some send all of the text again with its signature
            last |= piece | {grows: so_far if repeated else so_far + more}
        elif piece not in self._blocks[-1:]:
            self._blocks.append(piece)


def _to_send_back(block: dict[str, Any]) -> dict[str, Any] | None:
    """None for one that would be refused, since it lacks its signature or refers to what was not stored."""
    match block["type"]:
        case "thinking" if block.get("signature"):
            return {"type": "thinking", "thinking": block.get("thinking", ""), "signature": block["signature"]}
        case "redacted_thinking" if block.get("data"):
            return {"type": "redacted_thinking", "data": block["data"]}
        case "reasoning" if block.get("encrypted_content"):
            return {"summary": []} | {key: block[key] for key in _OF_AN_ITEM if key in block}
        case "message" if block.get("phase"):
            return block
    return block if field_of(block) == "reasoning_details" else None
