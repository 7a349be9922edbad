"""Plain output. Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from melian.sdk.text import decode

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Others' text must not be able to move the cursor, or redraw an approval."""
    return _CONTROL.sub("", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show(data: Any, text: str, as_json: bool) -> None:
    print(json.dumps(data) if as_json else printable(text), flush=True)


def argument_or_lines(argument: str | None) -> Iterator[str]:
    """Blank lines count too, so that the answers line up with the input."""
    if argument is not None:
        yield argument
    else:
        yield from (decode(line).strip() for line in sys.stdin.buffer)
