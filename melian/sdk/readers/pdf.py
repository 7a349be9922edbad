"""A PDF page's lines. A PDF has no markup, so what is raised, lowered or struck out is told from where it is drawn.

It needs pypdfium2, so import it within `needing_extra`.
"""

import math
import re
from collections.abc import Iterator
from ctypes import c_double
from itertools import islice, pairwise
from typing import Any, NamedTuple

from pypdfium2 import raw

from melian.sdk.readers import pdf_tables
from melian.sdk.readers.blocks import Style, written
from melian.sdk.readers.pdf_tables import Piece
from melian.sdk.text import well_formed

_NUMBER = re.compile(r"(\S)\s{0,3}?([-+\u2212–]?[0-9](?:[-+,\u2212–]?[0-9]){0,19})")
_WORD = re.compile(r"\S(?:\S|\r\n)*(?<=\S)")
_LONG_LINE = 60  # characters
_LETTER = 0.5  # wide, at most and on average, times the size of the type
_SMALLER = 0.87
_THICKEST_RULE = 3  # points
_MOST_PATHS = 500  # a page with more is a drawing


class Type(NamedTuple):
    size: float
    height: float
    """Of its baseline, on the page."""


class PrintedLine(NamedTuple):
    text: str
    first: Type
    last: Type
    is_row: bool = False
    columns: str = ""


def lines(page: Any) -> Iterator[PrintedLine]:
    """`page` is PDFium's. It marks a hyphen that ended a line with U+FFFE, and does not break the line there."""
    printed = list(_lines(page))
    rows = pdf_tables.rows([pdf_tables.spaced(words, *line.first) for line, words in printed])
    for place, (line, _) in enumerate(printed):
        yield line._replace(text=row.text, is_row=True, columns=row.columns) if (row := rows.get(place)) else line


def _lines(page: Any) -> Iterator[tuple[PrintedLine, list[Piece]]]:
    text = page.get_textpage()
    whole = re.sub("[\U00010000-\U0010ffff]", _as_pair, text.get_text_range(errors="replace"))
    styles, joins = dict.fromkeys(_struck(page, text), Style.STRUCK), set[int]()
    for base, start, end, style in _shifted(whole, text):
        styles |= {at: styles.get(at, Style.PLAIN) | style for at in range(start, end)}
        joins.update(range(base + 1, start))  # PDFium takes a step up or down for a new line
        after = re.compile(r"\r\n *(?=\S)").match(whole, end)
        if after and abs(_type(text, after.end()).height - _type(text, base).height) < 1:
            joins.update((end, end + 1))
    breaks = [found.start() for found in re.finditer("\r\n", whole) if found.start() not in joins]
    missed = [at for line in pairwise([0, *breaks, len(whole)]) for at in _missed(whole, text, *line)]
    breaks = sorted(breaks + missed)

    def spelt(places: range) -> str:
        if styles.keys().isdisjoint(places):
            return well_formed(whole[places.start : places.stop])
        return well_formed(written((whole[at], styles.get(at, Style.PLAIN)) for at in places if at not in joins))

    for start, end in pairwise([0, *breaks, len(whole)]):
        if words := whole[start:end].strip():
            first = whole.index(words, start)
            places, opening = range(first, first + len(words)), _type(text, first)
            last = next((at for at in reversed(places) if at not in styles and at not in joins), first)
            line = PrintedLine(spelt(places), opening, _type(text, last))
            spans = [places] if _is_prose(text, words, places, opening.size) else _words_in(whole, places)
            yield line, [Piece(spelt(each), _box(text, each[0])[0], _box(text, each[-1])[1]) for each in spans]


def _missed(whole: str, text: Any, start: int, end: int) -> Iterator[int]:
    """PDFium joins a line of one character to the line above it, so that 2,050 over 9 would be 2,0509."""
    letters = (at for at in range(end - 1, start - 1, -1) if not whole[at].isspace())
    for below, above in pairwise(letters):
        size, height = _type(text, below)
        is_upright = abs(math.sin(raw.FPDFText_GetCharAngle(text, below))) < 0.5
        if _type(text, above).height - height < size or not is_upright or whole[above] == "\ufffe":
            return
        yield below


def _is_prose(text: Any, words: str, line: range, size: float) -> bool:
    """Such a line has no room for gaps. Placing each word of a book would make it half as slow again to read."""
    width = _box(text, line[-1])[1] - _box(text, line[0])[0]
    return "\ufffe" in words or (len(words) > _LONG_LINE and width < _LETTER * size * len(words))


def _words_in(whole: str, line: range) -> list[range]:
    return [range(*word.span()) for word in _WORD.finditer(whole, line.start, line.stop)]


def _box(text: Any, offset: int) -> tuple[float, float]:
    """A letter's left and right."""
    index, box = raw.FPDFText_GetCharIndexFromTextIndex(text.raw, offset), raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(text.raw, index, box)
    return box.left, box.right


def _as_pair(found: re.Match[str]) -> str:
    """PDFium counts in UTF-16."""
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _shifted(whole: str, text: Any) -> Iterator[tuple[int, int, int, Style]]:
    """Numbers in smaller type, off the line: where the letter before each is, where it starts and ends, and how."""
    for found in _NUMBER.finditer(whole):
        small, start = _type(text, found.end() - 1), found.end() - 1
        if small.size > _SMALLER * max(_type(text, found.start()).size, _type(text, found.start(2)).size):
            continue
        while start > found.start(2) and _type(text, start - 1).size == small.size:
            start -= 1
        base = found.start() if start == found.start(2) else start - 1
        size, height = _type(text, base)
        rise = (small.height - height) / (size or 1)
        if small.size <= _SMALLER * size and (0.2 < rise < 0.7 or -0.55 < rise < -0.05):
            end = found.end()
            while end < len(whole) and not whole[end].isspace() and _type(text, end) == small:  # as in 1.5, or 2+
                end += 1
            yield base, start, end, Style.RAISED if rise > 0 else Style.LOWERED


def _struck(page: Any, text: Any) -> Iterator[int]:
    """Where a thin rule starts in one letter and ends in another, at the height of their middles."""
    for path in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1), _MOST_PATHS):
        left, low, right, top = path.get_bounds()
        if top - low > _THICKEST_RULE or right - left <= _THICKEST_RULE:
            continue
        middle = (low + top) / 2
        ends = [text.get_index(x, middle, 4, 4) for x in (left + 2, right - 2)]
        if None not in ends:
            first, last = (raw.FPDFText_GetTextIndexFromCharIndex(text, index) for index in ends)
            types = _type(text, first), _type(text, last)
            if all(0.15 * size < middle - height < 0.5 * size for size, height in types):
                yield from range(first, last + 1)


def _type(text: Any, offset: int) -> Type:
    """Some programs set all type at size 1, and scale it."""
    index, matrix = raw.FPDFText_GetCharIndexFromTextIndex(text, offset), raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, index, matrix)
    x, y = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    return Type(round(raw.FPDFText_GetFontSize(text, index) * math.hypot(matrix.c, matrix.d) * 2) / 2, y.value)
