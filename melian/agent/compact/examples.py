"""The examples from which a compact model learns to call tools: personality/compact-calls.md, and each tool's own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from melian.agent.tools.registry import Tool
from melian.memory.words import stems, words
from melian.models.messages import Message
from melian.sdk.errors import MelianError
from melian.sdk.text import shorten

NO_TOOL = "none"


@dataclass(frozen=True)
class Example:
    said: str
    call: dict[str, Any]

    @property
    def exchange(self) -> list[Message]:
        return [Message("user", self.said), Message("assistant", json.dumps(self.call, ensure_ascii=False))]


@lru_cache(maxsize=1)
def read(text: str) -> list[Example]:
    """Each line is a request, an arrow, and the call as JSON."""
    found = []
    for line in filter(str.strip, text.splitlines()):
        said, _, written = line.partition("→")
        try:
            call = json.loads(written)
            found.append(Example(said.strip(), call | {"tool": str(call["tool"])}))
            dict(call.get("args", {}))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise MelianError(
                f"personality/compact-calls.md has a line that is not a request, a → and a call: {shorten(line, 80)}. "
                "Correct it, or delete the file."
            ) from None
    return found


def opening(instructions: str, shown: Sequence[Example]) -> list[Message]:
    return [Message("system", instructions), *(message for each in shown for message in each.exchange)]


def everyday(tools: Sequence[Tool], standing: Sequence[Example]) -> list[Tool]:
    """Those that the standing examples teach."""
    taught = {example.call["tool"] for example in standing}
    return [tool for tool in tools if tool.name in taught]


def with_standing(tool: Tool, standing: Sequence[Example]) -> Tool:
    """The tool, with the standing examples of it among its own."""
    more = {
        each.said: {name: value for name, value in each.call.get("args", {}).items() if value != ""}
        for each in standing
        if each.call["tool"] == tool.name and "english" not in each.call
    }
    return replace(tool, declared=replace(tool.declared, examples={**tool.declared.examples, **more})) if more else tool


def nearest(tool: Tool, text: str, most: int) -> list[Example]:
    """Those put most like the request teach most, and come last. Ties go to the first."""
    asked = set(words(text))

    def likeness(example: str) -> int:
        return len(asked & set(words(example))) + 2 * len(stems(text) & stems(example))

    ranked = sorted(tool.declared.examples.items(), key=lambda example: -likeness(example[0]))
    return [Example(said, {"tool": tool.name, "args": args}) for said, args in reversed(ranked[:most])]
