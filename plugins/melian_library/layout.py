"""Turns the lines of printed pages back into headings and paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from melian.sdk.readers.blocks import Block
from melian.sdk.text import plain_words
from melian_library.passages import LONGEST_HEADING

BREAK = "\ufffe"  # PDFium's mark for a hyphen that ended a line
_NEARBY = 4  # pages
_LARGER = 1.15
_PAGE_NUMBER = re.compile(r"^\W{0,3}(\d{1,5})\b|\b(\d{1,5})(?: ?(?:of|/) ?\d{1,5})?\W{0,3}$")
_NUMERAL = re.compile(r"\W{0,3}(?:x{0,3}(?:ix|iv|v?i{0,3}))\W{0,3}")
_LEADER = re.compile(r"(?:\. ?){5,}|(?:\. ){2,}(?=\d+$)")


@dataclass(frozen=True)
class Line:
    text: str
    size: float = 0
    opens: bool = False
    """There is a gap above it."""
    at_edge: bool = False
    columns: str = ""


def scanned_lines(text: str) -> list[Line]:
    lines = re.findall(r"(\n\s*\n)?([^\n]*\S)", text)
    return [Line(line, 0, bool(gap), place in (0, len(lines) - 1)) for place, (gap, line) in enumerate(lines)]


class Layout:
    def __init__(self, pages: dict[int, list[Line]]) -> None:
        self._pages = pages
        sizes, self._compounds = Counter[float](), set[str]()
        for line in (line for lines in pages.values() for line in lines):
            sizes[line.size] += len(line.text)
            self._compounds.update(re.findall(r"\b\w+-\w+", line.text.lower()) if "-" in line.text else ())
        self._body = max(sizes, key=sizes.__getitem__, default=0)
        self._marks = {
            page: {mark for line in lines for mark in self._marks_of(line, page)} for page, lines in pages.items()
        }

    def title(self) -> str:
        """The largest type on the first page."""
        lines = [line for line in self._pages.get(1, []) if self._is_large(line)]
        largest = max((line.size for line in lines), default=0)
        return " ".join([line.text for line in lines if line.size == largest][:3])

    def blocks(self, page: int, outline: Sequence[str] = ()) -> Iterator[Block]:
        """`outline` holds the bookmarks that lead to this page."""
        lines = [line for line in self._pages[page] if not self._is_running(line, page)]
        marked = {_name(title) for title in outline} - {""}
        headings = [self._is_large(line) or bool(marked and _name(line.text) in marked) for line in lines]
        if outline and not any(headings):
            yield Block(outline[0], is_heading=True)
        start = 0
        for end in range(1, len(lines) + 1):
            resized = end < len(lines) and headings[start] and lines[end].size != lines[start].size
            if end == len(lines) or lines[end].opens or headings[end] != headings[start] or resized:
                yield Block(self._joined(lines[start:end]), headings[start], lines[start].columns)
                start = end

    def _is_large(self, line: Line) -> bool:
        large = line.size > self._body * _LARGER and len(line.text) <= LONGEST_HEADING
        return large and bool(re.search(r"[^\W\d_]{2}", line.text)) and not _LEADER.search(line.text)

    def _marks_of(self, line: Line, page: int) -> set[str | int]:
        """What a running head shares with its neighbours: its words, or how far its number is from the page's."""
        if not line.at_edge or len(line.text) > LONGEST_HEADING or self._is_large(line):
            return set()
        numbers = [int(first or last) for first, last in _PAGE_NUMBER.findall(line.text)]
        return {line.text, *(number - page for number in numbers if not line.text.endswith("."))}

    def _is_running(self, line: Line, page: int) -> bool:
        if not (marks := self._marks_of(line, page)):
            return False
        near = [self._marks.get(page + step, set()) for step in range(-_NEARBY, _NEARBY + 1) if step]
        repeats = sum(bool(marks & others) for others in near)
        alone = not re.search(r"[^\W\d]", re.sub(r"(?i)page|of", "", line.text))
        return repeats >= (1 if alone else 2) or bool(_NUMERAL.fullmatch(line.text))

    def _joined(self, lines: Sequence[Line]) -> str:
        def mended(word: re.Match[str]) -> str:
            whole = f"{word[1]}-{word[2]}"
            is_one_word = word[1].isalpha() and word[2][0].islower() and whole.lower() not in self._compounds
            return word[1] + word[2] if is_one_word else whole

        text = re.sub(r"(?<=\w)[-\xad]\n(?=\w)", BREAK, "\n".join(line.text for line in lines))
        text = re.sub(rf"\b(\w+){BREAK}(\w+)", mended, text).replace(BREAK, "-")
        return " ".join(_LEADER.sub(" … ", text).split())


def _name(heading: str) -> str:
    return " ".join(word for word in plain_words(heading) if not word.isdigit())
