"""What every reader gives, and how it writes down what plain text cannot show."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Flag, auto
from itertools import groupby
from typing import NamedTuple

_SIGNS = "0123456789+-\u2212–=()"
_RAISED = dict(zip(f"{_SIGNS}n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ", strict=True)) | {sign: sign for sign in ",*†‡®™°"}
_LOWERED = dict(zip(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
_READS_THE_SAME = re.compile(r"st|nd|rd|th|\[\w+\]")  # an ordinal's ending, or a note's mark
_BLANK = "(blank)"  # a bar at the start of a row would pass for the table's edge
_WIDEST_CELL = 50  # columns
_TOP_ROWS = 10
_LEAST_MOVE = 5  # half points


class Block(NamedTuple):
    text: str
    is_heading: bool = False
    columns: str = ""
    """For a row: the earlier row that seems to name its columns."""


class Document(NamedTuple):
    title: str
    blocks: list[Block]


class Style(Flag):
    PLAIN = 0
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()


Run = tuple[str, Style]


class Cell(NamedTuple):
    text: str
    across: int = 1
    down: int = 1


def written(runs: Iterable[Run]) -> str:
    """As in 10⁶, H₂O, x^(a+b) and ~~900~~ 950."""
    pieces = [""]
    for is_struck, alike in groupby((run for run in runs if run[0]), lambda run: Style.STRUCK in run[1]):
        text = _shifted(alike)
        if is_struck and text.strip():
            text = _inside_spaces(text, f"~~{text.strip()}~~")
        if (pieces[-1].endswith("~~") and text[0].isalnum()) or (is_struck and pieces[-1][-1:].isalnum()):
            text = text if text[0].isspace() else f" {text}"
        pieces.append(text)
    return "".join(pieces)


def _shifted(runs: Iterable[Run]) -> str:
    pieces = [""]
    for style, alike in groupby(runs, lambda run: run[1]):
        text = "".join(piece for piece, _ in alike)
        if style & (Style.RAISED | Style.LOWERED) and (core := text.strip()) and not _READS_THE_SAME.fullmatch(core):
            small, sign = (_RAISED, "^") if Style.RAISED in style else (_LOWERED, "_")
            if not small.keys() >= set(core):
                core = f"{sign}({core})"
            else:  # joined to a word, a note's number would keep a search from finding that word
                is_note = Style.RAISED in style and core[0].isdigit() and re.fullmatch(r"[^\W\d]{4}", pieces[-1][-4:])
                core = " " * bool(is_note) + "".join(map(small.__getitem__, core))
            text = _inside_spaces(text, core)
        pieces.append(text)
    return "".join(pieces)


def _inside_spaces(text: str, core: str) -> str:
    return text[: len(text) - len(text.lstrip())] + core + text[len(text.rstrip()) :]


def moved_by(half_points: str) -> Style:
    """Text that was moved off its line by hand. A smaller move only evens a line out."""
    move = int(half_points) if re.fullmatch(r"-?[0-9]{1,6}", half_points) else 0
    return Style.PLAIN if abs(move) < _LEAST_MOVE else Style.RAISED if move > 0 else Style.LOWERED


def span(attribute: str | None) -> int:
    """How many columns or rows a cell says that it covers."""
    digits = (attribute or "").strip()[:6]
    return max(int(digits), 1) if digits.isdecimal() else 1


def aligned(rows: Iterable[Sequence[Cell]]) -> Iterator[list[str]]:
    """With a blank wherever a merged cell reaches, so that each value stays in its column."""
    covered_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        texts: list[str] = []
        for cell in cells:
            while covered_until.get(len(texts), 0) > number:
                texts.append("")
            for text in [cell.text, *[""] * (min(cell.across, _WIDEST_CELL) - 1)]:
                covered_until[len(texts)] = number + cell.down
                texts.append(text)
        yield texts


def row(cells: Iterable[str]) -> str:
    texts = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return re.sub(" +", " ", " | ".join([texts[0] or _BLANK, *texts[1:]])) if texts else ""


def table(rows: Iterable[Sequence[str]]) -> list[Block]:
    """Empty rows are left out, and so is a margin of empty columns."""
    filled = [cells for cells in rows if any(map(str.strip, cells))]
    margin = min((next(at for at, cell in enumerate(cells) if cell.strip()) for cells in filled), default=0)
    lines = [row(cells[margin:]) for cells in filled]
    # A title may stand above the names of the columns, and it is narrower than they are.
    head = max(range(len(lines[:_TOP_ROWS])), key=lambda place: lines[place].count(" | "), default=0)
    columns = lines[head] if lines and " | " in lines[head] else ""
    return [Block(line, columns=columns if place > head else "") for place, line in enumerate(lines)]


def section(heading: str, blocks: Sequence[Block]) -> list[Block]:
    """Nothing, if it would be empty."""
    return [Block(heading, is_heading=True), *blocks] if any(block.text.strip() for block in blocks) else []
