"""The ways in which families of models write a tool call. Each is a body, between wrappers that say nothing more."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from melian.models.providers.text.json_objects import MOST_CALLS, mapping, objects


@dataclass(frozen=True)
class Written:
    name: str
    args: dict[str, Any] | None
    """None if they cannot be read."""


Read = tuple[list[Written], int] | None
"""Calls, and where they end."""

_BAR = "\uff5c"  # DeepSeek's tokens have a full-width bar
_PAIRED = [
    *("tool_call", "tool_calls", "function_call", "function_calls", "minimax:tool_call", "seed:tool_call", "TOOLCALL"),
    *(f"{_BAR}DSML{_BAR}function_calls", f"{_BAR}DSML{_BAR}tool_calls"),
]
_WRAPPERS = {
    **{f"<{name}>": f"</{name}>" for name in _PAIRED},
    "[TOOL_CALLS]": "</s>",
    "<|python_tag|>": "<|eom_id|>",
    "<|python_start|>": "<|python_end|>",
    "<|tool_call|>": "<|/tool_call|>",
    "<|tool_call>": "<tool_call|>",
    "<|tool_call_start|>": "<|tool_call_end|>",
    "<|tool_call_begin|>": "<|tool_call_end|>",
    "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",
    **{f"<{_BAR}tool▁{word}▁begin{_BAR}>": f"<{_BAR}tool▁{word}▁end{_BAR}>" for word in ("call", "calls")},
}
OPENINGS = (*_WRAPPERS, "<function=", "<invoke name=")
_OPEN = "|".join(map(re.escape, _WRAPPERS))
_CLOSE = "|".join(map(re.escape, [*_WRAPPERS.values(), "<|eot_id|>", "<|im_end|>"]))
_BEFORE = re.compile(rf"(?:[\s;,]*+(?:{_OPEN}))*+[\s;,]*+")
_AFTER = re.compile(rf"(?:\s*+(?:{_CLOSE}))*+")
_WRAPPER = re.compile(rf"{_OPEN}|{_CLOSE}|\Z")
_NAME = r"[\w.-]{1,100}+"
_LONGEST_PYTHON = 100_000

_FUNCTION = re.compile(rf"<function=[\"']?({_NAME})[\"']?>")
_INVOKE = re.compile(rf"<(?:{_BAR}DSML{_BAR})?invoke name=[\"']?({_NAME})[\"']?>")
_END_OF_FUNCTION = re.compile(rf"</(?:{_BAR}DSML{_BAR})?(?:function|invoke)>|(?=</tool_call>)")
_PARAMETER = re.compile(rf"<(?:{_BAR}DSML{_BAR})?parameter(?:=| name=)[\"']?({_NAME})[\"']?[^<>]{{0,40}}>")
_END_OF_PARAMETER = re.compile(rf"</(?:{_BAR}DSML{_BAR})?parameter>\s*+\Z")
_GLM = re.compile(rf"({_NAME})\s*+(?=<arg_key>|</tool_call>)")
_GLM_ARGUMENT = re.compile(rf"\s*+<arg_key>\s*({_NAME})\s*</arg_key>\s*+<arg_value>(.*?)</arg_value>", re.DOTALL)
_NAME_THEN_JSON = re.compile(
    rf"(?:function<{_BAR}tool▁sep{_BAR}>)?({_NAME})(?::\d+)?\s*+"
    rf"(?:(?:\[CALL_ID\]\w+)?\[ARGS\]|<\|tool_call_argument_begin\|>|<{_BAR}tool▁sep{_BAR}>|(```(?:json)?))?\s*+(?=\{{)"
)
_GEMMA = re.compile(rf"call:({_NAME})(\{{.*?\}})(?=<tool_call\|>)", re.DOTALL)
_FENCE = re.compile(r"\s*+```")
_ANY_NAME = re.compile(rf"(?:\[?\s*\{{\s*\"name\"\s*:\s*\"|<function=|<invoke name=\"?)?({_NAME})")


def read(text: str, place: int) -> Read:
    """The calls that follow each other from `place` on."""
    calls: list[Written] = []
    while len(calls) < MOST_CALLS:
        start = _past(_BEFORE, text, place)
        if not (found := next(filter(None, (body(text, start) for body in _BODIES)), None)):
            break
        calls += found[0]
        place = _past(_AFTER, text, found[1])
    return (calls, place) if calls else None


def broken(text: str, place: int) -> Read:
    """A call that names its tool, but cannot be read further."""
    if not (name := _ANY_NAME.match(text, _past(_BEFORE, text, place))):
        return None
    return [Written(name[1], None)], _past(_AFTER, text, _next_wrapper(text, name.end()))


def _json(text: str, place: int) -> Read:
    """Hermes, Qwen, Llama, Granite and the older Mistral."""
    if not text.startswith(("{", "["), place) or not (found := _json_at(text, place)):
        return None
    calls = []
    for outer in found[0]:
        call = mapping(outer.get("function")) or outer
        name = call.get("name") or call.get("tool")
        given = next((call[key] for key in ("arguments", "parameters", "args") if key in call), None)
        args: list[Any] | None = objects(given or "{}") if isinstance(given, str) else [{} if given is None else given]
        if not isinstance(name, str) or not args or not isinstance(args[0], dict):
            return None
        calls.append(Written(name, args[0]))
    return calls, found[1]


def _xml(text: str, place: int) -> Read:
    """Qwen-Coder, MiniMax and DeepSeek's DSML. Values stay text, and the tool's signature gives them their types."""
    if not (head := _FUNCTION.match(text, place) or _INVOKE.match(text, place)):
        return None
    if not (end := _END_OF_FUNCTION.search(text, head.end())):
        return None
    before, *parts = _PARAMETER.split(text[head.end() : end.start()])
    if before.strip():  # Llama 3.1 puts JSON here
        found = None if parts else objects(before)
        return ([Written(head[1], found[0])], end.end()) if found else None
    values = (_END_OF_PARAMETER.sub("", value).removeprefix("\n").removesuffix("\n") for value in parts[1::2])
    return [Written(head[1], dict(zip(parts[::2], values, strict=True)))], end.end()


def _glm(text: str, place: int) -> Read:
    if not (head := _GLM.match(text, place)):
        return None
    args, place = {}, head.end()
    while argument := _GLM_ARGUMENT.match(text, place):
        args[argument[1]], place = argument[2], argument.end()
    return ([Written(head[1], args)], place) if text[place:].lstrip().startswith("</tool_call>") else None


def _name_then_json(text: str, place: int) -> Read:
    """Mistral, Kimi and DeepSeek."""
    if not (head := _NAME_THEN_JSON.match(text, place)) or not (found := _json_at(text, head.end())):
        return None
    return [Written(head[1], found[0][0])], _past(_FENCE, text, found[1]) if head[2] else found[1]


def _gemma(text: str, place: int) -> Read:
    """JSON with bare keys, and a token for the quotation mark."""
    if not (call := _GEMMA.match(text, place)):
        return None
    parts = enumerate(call[2].split('<|"|>'))
    found = objects("".join(json.dumps(p) if at % 2 else re.sub(r"\b(\w++)\s*+:", r'"\1":', p) for at, p in parts))
    return ([Written(call[1], found[0])], call.end()) if found else None


def _pythonic(text: str, place: int) -> Read:
    """Llama 3.2 and 4, and LFM. It is parsed, never run."""
    end = _next_wrapper(text, place)
    if end - place > _LONGEST_PYTHON or not (source := text[place:end].rstrip()).endswith((")", "]")):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            tree = ast.parse(source, mode="eval").body
        calls = []
        for call in tree.elts if isinstance(tree, ast.List) else [tree]:
            if not isinstance(call, ast.Call) or call.args or not all(each.arg for each in call.keywords):
                return None
            args = objects(json.dumps({each.arg: _literal(each.value) for each in call.keywords}))
            calls.append(Written(ast.unparse(call.func), args[0] if args else None))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return (calls, end) if calls else None


def _literal(node: ast.expr) -> Any:
    return json.loads(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)  # true, false and null


def _json_at(text: str, place: int) -> tuple[list[dict[str, Any]], int] | None:
    try:
        end = json.JSONDecoder(strict=False).raw_decode(text, place)[1]
    except (ValueError, RecursionError):
        return None
    return (found, end) if (found := objects(text[place:end])) else None


def _past(pattern: re.Pattern[str], text: str, place: int) -> int:
    return found.end() if (found := pattern.match(text, place)) else place


def _next_wrapper(text: str, place: int) -> int:
    return found.start() if (found := _WRAPPER.search(text, place)) else len(text)


_BODIES: tuple[Callable[[str, int], Read], ...] = (_json, _xml, _glm, _gemma, _name_then_json, _pythonic)
