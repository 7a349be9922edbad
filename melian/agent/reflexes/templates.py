"""Sentence templates: words, (one|another), [optional] and {slot}.

Words match whatever their case and edge punctuation. A slot keeps its text exactly as typed, which hassil does not:
it would turn "milk, eggs" into "milk eggs" and break a URL. A last slot written {slot...} is the rest of the message,
with its closing punctuation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from melian.sdk import GiveUp

_PIECE = re.compile(r"\{\w+(?:\.\.\.)?\}|[()\[\]|]|[^\s()\[\]|{}]+|\S")
_CLOSING = {"(": ")", "[": "]"}
_EDGE_PUNCTUATION = ".,;:!?…"


@dataclass(frozen=True)
class _Slot:
    name: str


@dataclass(frozen=True)
class _Choice:
    options: tuple["_Sequence", ...]


_Sequence = tuple[str | _Slot | _Choice, ...]
_Spans = tuple[tuple[str, int, int], ...]


def _plain(word: str) -> str:
    return re.sub("['’]", "", word.lower().strip(_EDGE_PUNCTUATION))


class Words:
    """A message, split once for all the sentences that it is tried against."""

    def __init__(self, text: str, closing: str = "") -> None:
        """`closing` is a "please" or "thanks" that followed the text, and may yet be part of what was said."""
        self._text, self._closing = text, closing
        self._found = [word for word in re.finditer(r"\S+", text) if _plain(word[0])]
        self.plain = [_plain(word[0]) for word in self._found]
        self.distinct = set(self.plain)

    def typed(self, start: int, end: int) -> str:
        text = self._text[self._found[start].start() : self._found[end - 1].end()]
        return text.rstrip(",;:!?… ") if text.lower().endswith(".m.") else text.rstrip(_EDGE_PUNCTUATION + " ")

    def rest(self, start: int) -> str:
        text = self._text[self._found[start - 1].end() if start else 0 :]
        return (text + self._closing).strip()


class Sentence:
    def __init__(self, template: str) -> None:
        pieces = iter(_PIECE.findall(template))
        self._pattern = _parse(pieces, closing=None, template=template)
        self._needs = _needs((self._pattern,))

    def may_match(self, words: Words) -> bool:
        """Most messages lack a word that the sentence needs, and that is quick to see."""
        return not any(map(words.distinct.isdisjoint, self._needs))

    def readings(self, words: Words) -> Iterator[dict[str, str]]:
        """Each way in which the whole message fills the slots, shortest first slot first."""
        for spans in _match((self._pattern,), words.plain, 0, ()):
            yield {
                name.removesuffix("..."): words.rest(start) if name.endswith("...") else words.typed(start, end)
                for name, start, end in spans
            }


def _parse(pieces: Iterator[str], closing: str | None, template: str) -> _Choice:
    options: list[_Sequence] = [()]
    for piece in pieces:
        if piece == closing:
            return _Choice((*options, ()) if closing == "]" else tuple(options))
        if piece in (")", "]", "{", "}"):
            break
        if piece == "|":
            options.append(())
        elif piece in _CLOSING:
            options[-1] += (_parse(pieces, _CLOSING[piece], template),)
        elif piece.startswith("{"):
            options[-1] += (_Slot(piece[1:-1]),)
        elif _plain(piece):
            options[-1] += (_plain(piece),)
    else:
        if closing is None:
            return _Choice(tuple(options))
    raise GiveUp(f'the brackets of its sentence "{template}" do not match')


def _needs(pattern: _Sequence) -> list[frozenset[str]]:
    """A message that matches has a word from each of these sets."""
    needs = []
    for part in pattern:
        if isinstance(part, str):
            needs.append(frozenset([part]))
        elif isinstance(part, _Choice) and all(options := [_needs(option) for option in part.options]):
            needs += options[0] if len(options) == 1 else [frozenset[str]().union(*(each[-1] for each in options))]
    return needs


def _match(pattern: _Sequence, words: list[str], at: int, spans: _Spans) -> Iterator[_Spans]:
    if not pattern:
        if at == len(words):
            yield spans
        return
    first, rest = pattern[0], pattern[1:]
    if isinstance(first, str):
        if at < len(words) and words[at] == first:
            yield from _match(rest, words, at + 1, spans)
    elif isinstance(first, _Choice):
        for option in first.options:
            yield from _match(option + rest, words, at, spans)
    else:
        for end in range(at + 1, len(words) + 1):
            yield from _match(rest, words, end, (*spans, (first.name, at, end)))
