"""Reads personality/style.md, in the ways that people write such a list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MOST_LINES = 500
_LONGEST_LINE = 500
_FEWEST_IN_A_ROW = 3  # "Well, actually" is one phrase
_ARROW = re.compile(r" ?(?:->|=>|→) ?")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]) ")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_NEVER = r"(?:(?:never|don['’]t|do not) (?:use|say|write)|avoid)"
EMOJI = "☺"
"""It stands for them all."""
_MARKS = {"em[- ]?dash": "—", "en[- ]?dash": "–", "semi-?colon": ";", "exclamation (?:mark|point)": "!", "emoji": EMOJI}


@dataclass(frozen=True)
class Unwanted:
    phrase: str
    opening: bool
    replacement: str | None = None


def read(listing: str) -> Iterator[Unwanted]:
    """A heading with "open", "start" or "begin" in it is over unwanted openings."""
    opening = False
    for line in [" ".join(line.split()) for line in listing.splitlines() if line.strip()][:_MOST_LINES]:
        bullet = _BULLET.match(line)
        if line.startswith("#") or (not bullet and line[1:].rstrip("*").endswith(":")):
            opening = bool(re.search(r"open|start|begin", line, re.I))
        elif not re.fullmatch(r"[-=*_]{3,}|<!--.*", line):
            said, *given = _ARROW.split(line[bullet.end() if bullet else 0 : _LONGEST_LINE], maxsplit=1)
            for phrase in filter(None, _phrases(said)):
                yield Unwanted(phrase, opening, _bare(given[0]) if given else None)


def _phrases(said: str) -> list[str]:
    if quoted := _QUOTED.findall(said):
        return [phrase.strip() for phrase in quoted]
    said = re.sub(rf"^{_NEVER} ", "", said, flags=re.I)
    parts = re.split(r", (?:or |and )?", said)
    return [_as_mark(_bare(part)) for part in (parts if len(parts) >= _FEWEST_IN_A_ROW else [said])]


def _as_mark(phrase: str) -> str:
    named = (mark for name, mark in _MARKS.items() if re.match(rf"(?:no |any |the )?{name}(?:e?s)?\b", phrase, re.I))
    return next(named, phrase)


def _bare(phrase: str) -> str:
    return phrase.strip(" \"“”`'‘’*_.") if re.search(r"\w", phrase) else phrase.strip(' "“”`')
