"""JSON as models write it: several objects in a row, encoded twice, or with raw line breaks."""

import json
import re
from typing import Any

from melian.sdk.text import well_formed

MOST_CALLS = 64
_GAP = re.compile(r"\s+")


def objects(text: str) -> list[dict[str, Any]] | None:
    """The JSON objects that make up `text`, or None if it holds anything else."""
    decoder, position = json.JSONDecoder(strict=False), 0
    found: list[Any] = []
    text = text.strip()
    try:
        while position < len(text) and len(found) <= MOST_CALLS:
            if gap := _GAP.match(text, position):
                position = gap.end()
                continue
            value, position = decoder.raw_decode(text, position)
            value = decoder.decode(value or "{}") if isinstance(value, str) else value  # encoded twice
            found += value if isinstance(value, list) else [] if value is None else [value]
        found = json.loads(well_formed(json.dumps(found, ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError):
        return None
    return found if all(isinstance(value, dict) for value in found) else None


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
