"""Finds the calls that a model wrote into its text, and leaves alone those that it only quotes."""

import re
from collections.abc import Collection

from melian.models.providers.text import dialects
from melian.models.providers.text.dialects import Written
from melian.models.providers.text.json_objects import MOST_CALLS
from melian.models.providers.text.quoting import Quotes, Sources

_OPENING = re.compile("|".join(map(re.escape, dialects.OPENINGS)))
_FENCED = re.compile(r"```(?:json|tool_code|tool_call)?[ \t]*+\n?(.*)```", re.DOTALL)
_MID_SENTENCE = re.compile(r"[\w,] \Z")
_MOST_SEARCHED = 8_000_000  # characters, since each try may search to the end of the text


def tool_name(written: Written) -> str:
    return written.name.removeprefix("functions.")


def find(text: str, offered: Collection[str], sources: Sources) -> tuple[str, list[Written]]:
    """The words around the calls, and the calls."""
    if not offered:
        return text, []
    if calls := _unmarked(text.strip(), offered, sources):
        return "", calls
    words, place, quoted_to, quotes = [], 0, 0, Quotes(text)
    tries = min(2 * MOST_CALLS, _MOST_SEARCHED // (len(text) + 1))
    for opening in _OPENING.finditer(text):
        if (start := opening.start()) < max(place, quoted_to) or quotes.cover(start):
            continue
        if (tries := tries - 1) < 0:
            break
        found = dialects.read(text, start) or dialects.broken(text, start)
        if not found or (found[0][0].args is None and tool_name(found[0][0]) not in offered):
            continue
        before, after = text[place:start], text[found[1] :]
        if _is_an_example(before, after) or sources.hold(text[start : found[1]]):
            quoted_to = found[1]
            continue
        words.append(before)
        calls += found[0]
        place = found[1]
        quotes = Quotes(text, place)  # a fence in an argument opens no code block
    return ("\n\n".join(filter(None, map(str.strip, [*words, text[place:]]))), calls) if calls else (text, [])


def _unmarked(text: str, offered: Collection[str], sources: Sources) -> list[Written]:
    """Plain JSON or Python could be anything, so it must be the whole message, and name only tools on offer."""
    bare = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
    if _OPENING.match(bare) or not (found := dialects.read(bare, 0)) or bare[found[1] :].strip():
        return []
    return found[0] if all(tool_name(call) in offered for call in found[0]) and not sources.hold(bare) else []


def _is_an_example(before: str, after: str) -> bool:
    """A model that means a call stops its sentence for it."""
    rest_of_line = after.partition("\n")[0].strip()
    goes_on = bool(rest_of_line) and not rest_of_line[0].isupper() and not _OPENING.match(rest_of_line)
    presented = before.rstrip().endswith(":") and bool(after.strip()) and not _OPENING.search(after)
    return goes_on or presented or bool(_MID_SENTENCE.search(before[-2:]))
