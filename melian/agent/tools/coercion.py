"""Gives arguments the types that their schema asks for. Models often send a list or a number as a string."""

import ast
import json
import warnings
from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "object": (dict,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_LONGEST_PYTHON = 100_000


def coerced(args: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """What may be a string stays as it is, and so does what cannot be read: the check then says what is wrong."""
    properties = schema.get("properties")
    properties = properties if isinstance(properties, dict) else {}
    return {name: _coerced(value, _kinds(properties.get(name))) for name, value in args.items()}


def _coerced(value: Any, kinds: list[str]) -> Any:
    if not isinstance(value, str) or not kinds or "string" in kinds:
        return value
    try:
        decoded = _decoded(value.strip())
        json.dumps(decoded, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
    return decoded if decoded is None or any(type(decoded) in _TYPES.get(kind, ()) for kind in kinds) else value


def _decoded(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        if len(text) > _LONGEST_PYTHON:
            raise
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)  # ['a', 'b'] and True


def _kinds(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        return [kind for option in options for kind in _kinds(option) or ["string"]]
    kind = schema.get("type") or ("object" if "$ref" in schema else [])
    return [str(each) for each in kind] if isinstance(kind, list) else [str(kind)]
