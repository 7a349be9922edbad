"""How a weak model calls a tool: from a shortlist, by example, and held to a schema so that it cannot be malformed."""

import json
from collections.abc import Sequence
from typing import Any

from melian.agent.compact import arguments
from melian.agent.compact.shortlist import is_cued
from melian.agent.tools.registry import Tool
from melian.memory.words import stems, words
from melian.models.messages import Completion, Message, Request, object_schema
from melian.sdk.text import first_tokens, shorten

_NO_TOOL = "none"
_NO_TOOL_EXAMPLES = ("how far away is the moon?", "my cousin painted her door blue")
_LONGEST_REQUEST_TOKENS = 500
_LONGEST_CALL_TOKENS = 300


class Unreadable(Exception):
    """The answer was cut off, or is not what was asked for."""


def choice_request(instructions: str, text: str, shortlist: Sequence[Tool]) -> Request:
    """What is the same for every request comes first, where it stays cached. The likeliest tool comes last."""
    messages = [Message("system", instructions), *no_tool_examples()]
    for tool in reversed(shortlist):
        messages += examples(tool, text, 2 if len(shortlist) == 1 else 1)
    messages.append(Message("user", descriptions(shortlist) + first_tokens(text, _LONGEST_REQUEST_TOKENS)))
    options = [_option(tool, text) for tool in shortlist]
    if not is_cued(shortlist[0], text):  # left the choice, it declines many a plain errand
        options.append(object_schema({"tool": {"const": _NO_TOOL}}))
    schema: dict[str, Any] = {"anyOf": options}
    if definitions := {name: part for t in shortlist for name, part in t.signature.schema.get("$defs", {}).items()}:
        schema["$defs"] = definitions
    return Request(messages, schema=schema, max_tokens=_LONGEST_CALL_TOKENS, temperature=0)


def no_tool_examples() -> list[Message]:
    return [message for text in _NO_TOOL_EXAMPLES for message in _exchange(text, {"tool": _NO_TOOL})]


def examples(tool: Tool, text: str, most: int) -> list[Message]:
    """Those put most like the request teach most, and come last. Ties go to the first."""
    asked, timed = set(words(text)), arguments.time_parameter(tool)

    def likeness(example: str) -> int:
        return len(asked & set(words(example))) + 2 * len(stems(text) & stems(example))

    ranked = sorted(tool.declared.examples.items(), key=lambda example: -likeness(example[0]))
    return [
        message
        for said, args in reversed(ranked[:most])
        for message in _exchange(said, {"tool": tool.name, "args": {k: v for k, v in args.items() if k != timed}})
    ]


def descriptions(shortlist: Sequence[Tool]) -> str:
    """Only for tools that have no example."""
    unshown = (tool for tool in shortlist if not tool.declared.examples)
    return "".join(f"[{tool.name}: {shorten(tool.signature.description, 80)}]\n" for tool in unshown)


def choice(completion: Completion, shortlist: Sequence[Tool]) -> tuple[Tool, dict[str, Any]] | None:
    """None when it chose no tool."""
    try:
        chosen = json.loads(completion.text)
        if chosen["tool"] == _NO_TOOL:
            return None
        return {tool.name: tool for tool in shortlist}[chosen["tool"]], {**chosen.get("args", {})}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unreadable from error


def _exchange(text: str, call: dict[str, Any]) -> list[Message]:
    return [Message("user", text), Message("assistant", json.dumps(call, ensure_ascii=False))]


def _option(tool: Tool, text: str) -> dict[str, Any]:
    """Without the time, which code reads, and without options that neither an example nor the request brings up."""
    shown, timed = tool.declared.examples.values(), arguments.time_parameter(tool)
    wanted = {*arguments.required(tool), *words(text), *(name for args in shown for name in args)}
    properties = tool.signature.schema.get("properties", {})
    offered = {name: part for name, part in properties.items() if name != timed and (name in wanted or not shown)}
    args = object_schema(offered) | {"required": [name for name in arguments.required(tool) if name != timed]}
    return object_schema({"tool": {"const": tool.name}, "args": args})
