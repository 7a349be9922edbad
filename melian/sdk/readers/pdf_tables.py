"""Finds a printed page's tables from where its words stand, so that a value stays under its column's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from melian.sdk.readers.blocks import Block, table

_MARKER = re.compile(r"\W|o|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\[\w+]")
_CLAUSE = re.compile(r"\d{1,2}(?:\.\d{1,2})*\.?")
_LEADER = re.compile(r"(?:\. ?){5}")
_FARTHEST_ROW = 3.5  # times the size of its type
_WIDE_GAP = 1.0  # likewise
_MOST_COLUMNS = 60
_SENTENCE = 7  # words


class Piece(NamedTuple):
    """Words with no wide gap among them."""

    text: str
    left: float
    right: float
    words: Sequence["Piece"] = ()


class Spaced(NamedTuple):
    pieces: Sequence[Piece]
    size: float
    height: float


@dataclass
class _Column:
    left: float
    right: float
    texts: dict[int, str]
    """By line."""


def spaced(words: Sequence[Piece], size: float, height: float) -> Spaced:
    cuts = [at for at in range(1, len(words)) if words[at].left - words[at - 1].right > _WIDE_GAP * size]
    groups = (words[start:end] for start, end in pairwise([0, *cuts, len(words)]))
    pieces = [Piece(" ".join(word.text for word in each), each[0].left, each[-1].right, each) for each in groups]
    return Spaced([piece._replace(text=piece.text.replace("~~ ~~", " ")) for piece in pieces], size, height)


def rows(lines: Sequence[Spaced]) -> dict[int, Block]:
    """For each line that is in a table, by its place."""
    found = dict[int, Block]()
    for run in _runs(lines):
        split = [place for place in run if _is_split(lines[place].pieces)]
        if len(split) > 1 and not _is_glossary(columns := _columns(lines, run), len(split)):
            cells = [[column.texts.get(place, "") for column in columns] for place in run]
            found.update(zip(run, table(cells), strict=True))
    return found


def _is_split(pieces: Sequence[Piece]) -> bool:
    """An item of a list, a numbered clause and a line of contents have gaps too."""
    if not 1 < len(pieces) <= _MOST_COLUMNS or any(_LEADER.search(piece.text) for piece in pieces):
        return False
    is_clause = _CLAUSE.fullmatch(pieces[0].text) and pieces[1].text.count(" ") > 2
    return len(pieces) > 2 or not (is_clause or _MARKER.fullmatch(pieces[0].text))


def _is_glossary(columns: Sequence[_Column], entries: int) -> bool:
    """Terms beside paragraphs read better as paragraphs."""
    sentences = sum(text.count(" ") >= _SENTENCE for text in columns[-1].texts.values())
    return len(columns) < 2 or (len(columns) == 2 and sentences >= entries / 2)


def _runs(lines: Sequence[Spaced]) -> Iterator[list[int]]:
    """From a line with gaps, and on while lines are near and have gaps or keep within one column."""
    run = list[int]()
    widest: Sequence[Piece] = ()
    for place, (pieces, size, height) in enumerate(lines):
        is_split = _is_split(pieces)
        is_inside = len(pieces) == 1 and sum(_overlap(pieces[0], each) for each in widest) < 2
        if run and not ((is_split or is_inside) and abs(lines[place - 1].height - height) < _FARTHEST_ROW * size):
            yield _trimmed(lines, run)
            run, widest = [], ()
        if run or is_split:
            run.append(place)
            widest = max(widest, pieces, key=len)
    yield _trimmed(lines, run)


def _trimmed(lines: Sequence[Spaced], run: list[int]) -> list[int]:
    """Without the heading or the short lines that follow a table."""
    starts = [lines[place].pieces[0] for place in run if len(lines[place].pieces) > 1]
    first = min(starts, key=lambda piece: piece.left, default=None)
    while first and len(pieces := lines[run[-1]].pieces) == 1 and pieces[0].left < first.right:
        run.pop()
    return run


def _columns(lines: Sequence[Spaced], run: Sequence[int]) -> list[_Column]:
    """The fullest rows come first, so that a merged cell does not join two columns."""
    columns = list[_Column]()
    for place in sorted(run, key=lambda place: -len(lines[place].pieces)):
        for piece in [each for whole in lines[place].pieces for each in _parted(whole, columns)]:
            under = sorted((each for each in columns if _overlap(piece, each)), key=lambda each: each.left)
            if not under:
                columns.append(_Column(piece.left, piece.right, {place: piece.text}))
                continue
            column = under[0]
            column.texts[place] = f"{column.texts.get(place, '')} {piece.text}".strip()
            if len(under) == 1:
                column.left, column.right = min(column.left, piece.left), max(column.right, piece.right)
    # A name at the left of its column need not touch the numbers at the right.
    merged = list[_Column]()
    for column in sorted(columns, key=lambda each: -each.left):
        if merged and (_names(column, merged[-1]) or _names(merged[-1], column)):
            merged[-1].texts |= column.texts
        else:
            merged.append(column)
    return merged[::-1]


def _names(name: _Column, values: _Column) -> bool:
    return len(name.texts) == 1 and max(name.texts) < min(values.texts)


def _parted(piece: Piece, columns: Sequence[_Column]) -> Sequence[Piece]:
    """Full cells may nearly touch. Then each of their words is in just one column."""
    under = [[at for at, column in enumerate(columns) if _overlap(word, column)] for word in piece.words]
    return piece.words if all(len(each) == 1 for each in under) else [piece]


def _overlap(one: Piece, other: Piece | _Column) -> bool:
    return one.left < other.right and other.left < one.right
