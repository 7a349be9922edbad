"""A server's list of tools as a plugin, with names that every provider takes and a bound on its size."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from mcp import types

from melian.sdk import Context, Plugin, Search, ToolResult
from melian.sdk.text import estimate_tokens, shorten
from melian_mcp.settings import Server, plugin_name

Call = Callable[[str, dict[str, Any]], Awaitable[ToolResult]]

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 500
_LONGEST_NOTE = 200  # on one argument
_DEEPEST = 32
_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions", "patternProperties")
_VALUES = ("default", "enum", "const")
_NOISE = ("$schema", "$comment", "examples", "title")


def tool_name(server: str, tool: str) -> str:
    """It depends on no other tool, so approvals and standing rules keep their meaning as the list changes."""
    whole = f"{plugin_name(server)}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    if plain == whole and len(whole) <= _LONGEST_NAME:
        return whole
    return f"{plain[: _LONGEST_NAME - 9]}_{hashlib.sha256(tool.encode(errors='replace')).hexdigest()[:8]}"


def as_plugin(name: str, server: Server, tools: Sequence[types.Tool], call: Call) -> tuple[Plugin, list[str]]:
    """Also returns the tools for which there was no room. Those that the owner has named come first."""
    summary = server.description or f"The tools of {name}"
    plugin = Plugin(plugin_name(name), summary, [name, f"use {name}", *server.examples])
    room, left_out = server.tokens, []
    for tool in sorted(tools, key=lambda tool: tool.name not in server.tools):
        if (label := server.label(tool.name)).hidden:
            continue
        function = _caller(call, tool.name)
        function.__name__ = tool_name(name, tool.name)
        function.__doc__ = shorten(tool.description or tool.title or tool.name, _LONGEST_DESCRIPTION)
        schema = {"properties": {}, **_trimmed(tool.input_schema, _DEEPEST), "type": "object"}
        size = estimate_tokens(json.dumps([function.__name__, function.__doc__, schema], ensure_ascii=False))
        if size > room:
            left_out.append(function.__name__)
        else:
            room -= size
            sends = bool(server.url) if label.search is None else label.search
            searches = partial(_search, name, schema["properties"]) if sends else None
            plugin.tool(effect=label.effect, untrusted=not label.trusted, schema=schema, searches=searches)(function)
    return plugin, left_out


def _search(server: str, declared: dict[str, Any], ctx: Context, args: dict[str, Any]) -> Search:
    """All that the model wrote, which is more than a choice that the schema offers."""
    words = []
    for name, value in args.items():
        words += [] if name in declared else [name]
        choices = declared.get(name, {}).get("enum")
        if not isinstance(value, bool | None) and not (isinstance(choices, list) and value in choices):
            words.append(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return Search(f"the MCP server {server}", " ".join(words))


def _caller(call: Call, tool: str) -> Callable[..., Awaitable[ToolResult]]:
    async def function(ctx: Context, /, **args: Any) -> ToolResult:
        return await call(tool, args)

    return function


def _trimmed(schema: object, depth: int) -> dict[str, Any]:
    """With its notes cut short. A part that is malformed or too deep allows anything, and the server checks it."""

    def inner(part: object) -> object:
        return _trimmed(part, depth - 1) if isinstance(part, dict | list) else part

    trimmed: dict[str, Any] = {}
    for key, value in schema.items() if isinstance(schema, dict) and depth else ():
        if key in _SCHEMAS_BY_NAME:
            parts = value.items() if isinstance(value, dict) else ()
            trimmed[key] = {name: _trimmed(part, depth - 1) for name, part in parts}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            trimmed |= {key: [_trimmed(part, depth - 1) for part in value]} if isinstance(value, list) else {}
        elif key == "required":
            trimmed |= {key: [name for name in value if isinstance(name, str)]} if isinstance(value, list) else {}
        elif key == "description":
            trimmed[key] = shorten(str(value or ""), _LONGEST_NOTE)
        elif key in _VALUES:
            trimmed[key] = value
        elif key not in _NOISE:
            trimmed[key] = [inner(part) for part in value] if isinstance(value, list) else inner(value)
    return trimmed
