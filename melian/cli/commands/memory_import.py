"""Reads the JSON Lines of `melian memory import`, however they were saved."""

import json
import re
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from dateutil import parser

from melian.sdk.errors import MelianError
from melian.sdk.host.memory import YEARS
from melian.sdk.text import decode_lines, tidy

LONGEST_LINE = 200_000  # characters
_FIELDS = ("id", "conversation", "speaker", "time", "text")
_SHAPE = "Each line is one object with id, conversation, speaker, time and text. Nothing was imported."


def messages(path: Path) -> Iterator[dict[str, str]]:
    """Blank lines and messages without text are passed over."""
    with path.open("rb") as file:
        for number, line in enumerate(decode_lines(file, LONGEST_LINE + 1), start=1):
            try:
                if line.strip() and (message := _message(line))["text"]:
                    yield message
            except (ValueError, OverflowError, OSError, RecursionError) as error:
                raise MelianError(f"{path}, line {number}: {error}. {_SHAPE}") from error


def _message(line: str) -> dict[str, str]:
    if line.lstrip().startswith("["):
        raise ValueError("it starts a JSON array, which `jq -c '.[]'` turns into lines")
    if len(line) > LONGEST_LINE:
        raise ValueError(f"it is over {LONGEST_LINE:,} characters")
    try:
        found = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg})") from error
    if not isinstance(found, dict):
        raise ValueError("it is not an object")
    given = {key.strip().lower(): value for key, value in found.items()}
    for name in ("id", "time", "text"):
        if name not in given or (name != "text" and given[name] in (None, "")):
            raise ValueError(f"it has no {name}")
    if nested := [name for name in _FIELDS if isinstance(given.get(name), dict | list)]:
        raise ValueError(f"its {nested[0]} is not text")
    message = {name: "" if given.get(name) is None else tidy(str(given[name])) for name in _FIELDS}
    if (time := _time(message["time"])).year not in YEARS:
        raise ValueError(f"its time is in the year {time.year}, and must be from {YEARS[0]} to {YEARS[-1]}")
    return message | {"conversation": message["conversation"] or "imported", "time": time.isoformat()}


def _time(text: str) -> datetime:
    """Without a zone, the daemon takes it as the owner's."""
    if re.fullmatch(r"(?:\d{9,10}|\d{13}|9\d{11})(\.\d*)?", text):  # 202603011430 is a date
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    year_first = bool(re.match(r"\d{4}", text))
    try:
        with warnings.catch_warnings(action="error"):  # a zone's name that it does not know
            readings = {_parse(text, 2000, 1, day_first=False), _parse(text, 2004, 3, day_first=not year_first)}
    except (ValueError, ArithmeticError, Warning) as error:
        raise ValueError(f'"{text[:60]}" is not a time; write it as 2026-03-01T14:30+01:00') from error
    if len(readings) > 1:
        raise ValueError(f'"{text[:60]}" could mean more than one day; write it as 2026-03-01T14:30')
    return readings.pop()


def _parse(text: str, year: int, month: int, *, day_first: bool) -> datetime:
    """Two readings with different defaults agree only if the text leaves nothing out."""
    # dateutil reads "GMT+0100", as JavaScript writes it, as an hour behind.
    text = re.sub(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?$", r"\1", text)
    return parser.parse(text, default=datetime(year, month, month), dayfirst=day_first)  # noqa: DTZ001
