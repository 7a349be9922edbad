"""A PDF page's lines. A PDF has no markup, so what is raised, lowered or struck out is told from where it is drawn.

It needs pypdfium2, so import it within `needing_extra`.
"""

import math
import re
from collections.abc import Iterator
from ctypes import c_double
from itertools import islice
from typing import Any, NamedTuple

from pypdfium2 import raw

from melian.sdk.readers.blocks import Style, written
from melian.sdk.text import well_formed

_NUMBER = re.compile(r"(\S)\s{0,3}?([-+\u2212–]?[0-9](?:[-+,\u2212–]?[0-9]){0,19})")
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


def lines(page: Any) -> Iterator[PrintedLine]:
    """`page` is PDFium's. It marks a hyphen that ended a line with U+FFFE, and does not break the line there."""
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
    for start, end in zip([0, *breaks], [*breaks, len(whole)], strict=True):
        if words := whole[start:end].strip():
            first = whole.index(words, start)
            places = range(first, first + len(words))
            if styles and not styles.keys().isdisjoint(places):
                words = written((whole[at], styles.get(at, Style.PLAIN)) for at in places if at not in joins)
            last = next((at for at in reversed(places) if at not in styles and at not in joins), first)
            yield PrintedLine(well_formed(words), _type(text, first), _type(text, last))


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
            yield base, start, found.end(), Style.RAISED if rise > 0 else Style.LOWERED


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
