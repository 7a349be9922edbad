"""A request that would change something, and its wording for the owner."""

import base64
import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus

from melian.sdk.text import count, shorten

MASK = "••••"
_SHORTEST_SECRET = 4  # a shorter one is masked only where it stands alone
_LONGEST_VALUE = 500
_MOST_FIELDS = 40
_LARGEST_PARSED = 1_000_000
_PASSWORD = re.compile(r"passw|passphrase|passcode|(?<![a-z])(?:pass|pwd?|pin|cv[vc])(?![a-z])", re.I)


def masked(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            for spelling in (secret, " ".join(secret.split()), quote(secret), quote_plus(secret)):
                text = text.replace(spelling, MASK) if spelling else text
    return text


@dataclass(frozen=True, order=True)
class HeldRequest:
    """Two are equal if they would send the same thing."""

    method: str
    url: str
    fields: tuple[tuple[str, str], ...]
    id: str = field(compare=False)

    @classmethod
    def of(cls, paused: dict[str, Any]) -> "HeldRequest":
        """From DevTools' Fetch.requestPaused."""
        request = paused["request"]
        kind = next((value for name, value in request["headers"].items() if name.lower() == "content-type"), "")
        entries = request.get("postDataEntries", [])
        body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries)
        fields = _fields(body, kind)
        if request.get("hasPostData") and not (entries and all("bytes" in entry for entry in entries)):
            fields.append(("(and)", "a file or a stream, which cannot be shown"))
        return cls(request["method"], request["url"], tuple(fields), paused["requestId"])

    @property
    def brief(self) -> str:
        return f"{shorten(self.method, 20)} {shorten(self.url.partition('?')[0], 100)}"

    def lines(self, secrets: Collection[str]) -> Iterator[str]:
        yield f"{shorten(self.method, 20)} {_shown(masked(self.url, secrets))}"
        for name, value in self.fields[:_MOST_FIELDS]:
            hidden = value and (value in secrets or _PASSWORD.search(name))
            yield f"  {_shown(masked(name, secrets))}: {MASK if hidden else _shown(masked(value, secrets))}"
        if rest := self.fields[_MOST_FIELDS:]:
            yield f"  and {count(len(rest), 'more field')}, of {count(sum(len(a + b) for a, b in rest), 'character')}"


def question(requests: Sequence[HeldRequest], secrets: Collection[str]) -> str:
    lines = [line for request in sorted(requests) for line in request.lines(secrets)]
    return "\n".join([f"The page wants to send {'this' if len(requests) == 1 else 'these'}:", *lines])


def _shown(text: str) -> str:
    """On one line, so that a value cannot pass for another field or request."""
    more = len(text) - _LONGEST_VALUE
    return re.sub(r"\r?\n", "⏎", text[:_LONGEST_VALUE]) + (f"… and {count(more, 'more character')}" if more > 0 else "")


def _fields(body: bytes, kind: str) -> list[tuple[str, str]]:
    if not body:
        return []
    if len(body) <= _LARGEST_PARSED:
        with suppress(ValueError, RecursionError):
            if "multipart/form-data" in kind and (boundary := re.search(r'boundary="?([^";]+)', kind)):
                return _parts(body, boundary[1].encode())
            text = body.decode()
            if text.lstrip().startswith(("{", "[")):
                with suppress(ValueError):  # pairs and strings keep repeated names and every digit
                    return list(_leaves(json.loads(text, object_pairs_hook=tuple, parse_float=str), ""))
            if "urlencoded" in kind or re.fullmatch(r"[\w.-]+=\S*", text):
                return parse_qsl(text, keep_blank_values=True, errors="backslashreplace")
            return [("text", text)]
    return [("data", _digest(body))]


def _parts(body: bytes, boundary: bytes) -> list[tuple[str, str]]:
    before, *parts, after = body.split(b"--" + boundary)
    if before.strip() or after.strip(b"-\r\n"):
        raise ValueError
    fields = []
    for part in parts:
        head, _, value = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
        name = b", ".join(re.findall(rb'name="([^"]*)"', head)).decode(errors="replace")
        fields.append((name, _digest(value) if b"filename=" in head else value.decode(errors="backslashreplace")))
    return fields


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, tuple | list) and value:
        for name, inner in value if isinstance(value, tuple) else enumerate(value):
            yield from _leaves(inner, f"{path}.{name}" if path else str(name))
    else:
        text = value if isinstance(value, str) else "{}" if value == () else json.dumps(value)
        yield _encodable(path or "json"), _encodable(text)


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _digest(data: bytes) -> str:
    return f"{count(len(data), 'byte')}, SHA-256 {hashlib.sha256(data).hexdigest()[:16]}"
