"""How a weak model calls a tool: from a shortlist, by example, and held to a schema so that it cannot be malformed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from melian.agent.compact import arguments, examples
from melian.agent.compact.examples import NO_TOOL, Example
from melian.agent.compact.shortlist import is_cued
from melian.agent.tools.registry import Tool
from melian.memory.words import words
from melian.models.messages import Completion, Message, Request, object_schema
from melian.sdk.language import Language
from melian.sdk.text import first_tokens, shorten

_LONGEST_REQUEST_TOKENS = 500
_LONGEST_CALL_TOKENS = 300


class Unreadable(Exception):
    """The answer was cut off, or is not what was asked for."""


@dataclass(frozen=True)
class Options:
    shortlist: Sequence[Tool]
    """The likeliest first."""
    others: Sequence[Tool] = ()
    """Everyday tools, which a model that has all the standing examples may choose as well."""
    ruled_out: Sequence[Tool] = ()
    """Not offered, but understood from a server that ignores the schema."""
    translate: bool = False
    """The request may not be in English, so the model first gives it in English, which is all that code can read."""
    may_decline: bool = False
    """Even where the wording is a tool's cue."""


@dataclass(frozen=True)
class Choice:
    tool: Tool | None
    args: dict[str, Any] = field(default_factory=dict)
    english: str | None = None


def choice_request(
    instructions: str, standing: Sequence[Example], language: Language, text: str, options: Options, cached: bool
) -> Request:
    """With `cached`, the server keeps an opening that never changes, so all the standing examples cost nothing."""
    whole = cached or options.translate
    tools = list({tool.name: tool for tool in (*options.shortlist, *(options.others if whole else ()))}.values())
    first_shown = standing if whole else [each for each in standing if each.call["tool"] == NO_TOOL][:2]
    taught = {each.call["tool"] for each in first_shown}
    untaught = [tool for tool in reversed(tools) if tool.name not in taught]
    shown = [each for tool in untaught for each in examples.nearest(tool, text, 2 if len(tools) == 1 else 1)]
    prefix = examples.opening(instructions, first_shown)
    messages = [*prefix, *(message for each in shown for message in each.exchange)]
    hint = f"[{language.name}] " if options.translate and not language.is_english else ""  # it translates better
    messages.append(Message("user", _descriptions(tools) + hint + first_tokens(text, _LONGEST_REQUEST_TOKENS)))

    calls = [{"tool": {"const": tool.name}, "args": _arguments(tool, text, options.translate)} for tool in tools]
    # Left the choice, it declines many a plain errand.
    if options.may_decline or not any(is_cued(tool, text) for tool in options.shortlist):
        calls.append({"tool": {"const": NO_TOOL}})
    first = {"english": {"type": "string"}} if options.translate else {}
    schema: dict[str, Any] = {"anyOf": [object_schema(first | call) for call in calls]}
    if definitions := {name: part for t in tools for name, part in t.signature.schema.get("$defs", {}).items()}:
        schema["$defs"] = definitions
    return Request(
        messages, schema=schema, max_tokens=_LONGEST_CALL_TOKENS, temperature=0, standing=len(prefix) * cached
    )


def choice(completion: Completion, options: Options) -> Choice:
    tools = {tool.name: tool for tool in (*options.shortlist, *options.others, *options.ruled_out)}
    try:
        chosen = json.loads(completion.text)
        if chosen["tool"] == NO_TOOL:
            return Choice(None)
        english = str(chosen["english"]) if options.translate and "english" in chosen else None
        return Choice(tools[chosen["tool"]], {**chosen.get("args", {})}, english)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unreadable from error


def _descriptions(tools: Sequence[Tool]) -> str:
    """Only for tools that have no example."""
    unshown = (tool for tool in tools if not tool.declared.examples)
    return "".join(f"[{tool.name}: {shorten(tool.signature.description, 80)}]\n" for tool in unshown)


def _arguments(tool: Tool, text: str, translate: bool) -> dict[str, Any]:
    """Without options that neither an example nor the request brings up."""
    shown = tool.declared.examples.values()
    wanted = {
        *arguments.required(tool),
        *(() if translate else words(text)),
        *(name for args in shown for name in args),
    }
    properties = tool.signature.schema.get("properties", {})
    offered = {name: part for name, part in properties.items() if name in wanted or not shown}
    return object_schema(offered) | {"required": arguments.required(tool)}
