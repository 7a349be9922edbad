"""What a document is made of, and the look that the formats share."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from melian_documents.values import as_number

INK, ACCENT, RULE, TINT = "222B36", "1F4E79", "C9D1DA", "F2F5F9"
DEEPEST = 6
HEADING_SIZES = (22, 15, 12.5, 11, 11, 11)
_COLOURS = ("2F6FAD", "E08A2E", "3F9B6D", "C4504F", "8468B5", "3AA6B9", "B5A232", "D178A8", "6B7785", "8C5E3C")


@dataclass(frozen=True)
class Run:
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    link: str = ""


Runs = Sequence[Run]


@dataclass(frozen=True)
class Text:
    runs: Runs
    kind: Literal["body", "heading", "item", "quote", "code"] = "body"
    level: int = 0
    """A heading's rank, or how many lists it is in."""
    number: int | None = None

    @property
    def marker(self) -> str:
        return "" if self.kind != "item" else "•–"[1 - self.level % 2] if self.number is None else f"{self.number}."


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[Runs]]
    """All of one length. The first is the header."""

    def bands(self, most: int) -> Iterator["Table"]:
        """A table too wide for a page as several, each of which repeats the first column."""
        others = len(self.rows[0]) - 1
        step = math.ceil(others / math.ceil(others / (most - 1))) if others else 1
        for start in range(1, max(others, 1) + 1, step):
            yield Table([[row[0], *row[start : start + step]] for row in self.rows])

    def widths(self, total: float) -> list[float]:
        """Each column has room for its longest word before any has room for its longest line."""
        texts = [[words(cell) for cell in column] for column in zip(*self.rows, strict=True)]
        least = [min(max(breadth(word) for text in each for word in text.split() or [""]), 16) + 3 for each in texts]
        wanted = [max(min(max(map(breadth, each)), 60) + 3 - low, 0) for each, low in zip(texts, least, strict=True)]
        share = min(max(80 - sum(least), 5) / (sum(wanted) or 1), 1)
        sizes = [low + more * share for low, more in zip(least, wanted, strict=True)]
        return [total * size / sum(sizes) for size in sizes]

    def numeric(self) -> list[bool]:
        columns = [[words(cell) for cell in column[1:] if cell] for column in zip(*self.rows, strict=True)]
        return [2 * sum(bool(as_number(text)) for text in column) > len(column) for column in columns]


@dataclass(frozen=True)
class Picture:
    data: bytes
    width: int
    height: int
    caption: str

    def fitted(self, width: float, height: float) -> tuple[float, float]:
        """In points. A small one is not blown up."""
        scale = min(width / self.width, height / self.height, 1)
        return self.width * scale, self.height * scale


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    axis: str
    labels: Sequence[str]
    series: Sequence[tuple[str, Sequence[float | None]]]

    @property
    def has_legend(self) -> bool:
        return self.kind == "pie" or len(self.series) > 1


class Break:
    """A rule on a page, or a new slide."""


Block = Text | Table | Picture | Chart | Break


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def words(runs: Runs) -> str:
    return "".join(run.text for run in runs)


def title_of(blocks: Sequence[Block]) -> str:
    return next((words(each.runs)[:200] for each in blocks if isinstance(each, Text) and each.kind == "heading"), "")


def breadth(text: str) -> int:
    """In Latin letters."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def is_right_to_left(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL")


def starts_on_the_right(text: str) -> bool:
    return is_right_to_left(next(filter(str.isalpha, text), "a"))


def wrapped(runs: Runs, room: int) -> list[list[Run]]:
    """Roughly the lines that it takes, at `room` letters a line. Joined, they are the same text."""
    lines: list[list[Run]] = [[]]
    used = 0
    for run in runs:
        for word in re.findall(rf"\n|[^\s]{{1,{max(room // 2, 1)}}}[^\S\n]?|[^\S\n]", run.text):
            if used and used + breadth(word.rstrip()) > room:
                lines.append([])
                used = 0
            line = lines[-1]
            if line and replace(line[-1], text=run.text) == run:
                line[-1] = replace(run, text=line[-1].text + word)
            else:
                line.append(replace(run, text=word))
            used += breadth(word)
            if word == "\n":
                lines.append([])
                used = 0
    return lines
