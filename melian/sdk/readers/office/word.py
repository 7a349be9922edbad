"""DOCX, with its tracked changes accepted. python-docx reads neither those, nor notes, nor text boxes."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from melian.sdk.readers.archives import Archive, value
from melian.sdk.readers.blocks import (
    Block,
    Cell,
    Document,
    Run,
    Style,
    aligned,
    moved_by,
    section,
    span,
    table,
    written,
)
from melian.sdk.readers.numbering import Lists

_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": " ", "tc": " "}
# A second copy of a text box, a paragraph's settings, and text that was moved or deleted.
_UNSEEN = ("Fallback", "pPr", "moveFrom", "del")
_SHIFTS = {"superscript": Style.RAISED, "subscript": Style.LOWERED, "sup": Style.RAISED, "sub": Style.LOWERED}
_SYMBOLS = dict(zip("6D B0 B1 B4 A3 B3 61 62 64 67".split(), "µ°±×≤≥αβδγ", strict=True))  # noqa: SIM905 (the Symbol font)
_NOTES = {"footnote": "", "endnote": "e", "comment": "c"}


def read(data: bytes) -> Document:
    return _Word(Archive(data)).document()


class _Word:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._main = archive, archive.main_part()
        self._styles = {style.get("styleId", ""): style for style in self._parts("styles")}
        self._lists = Lists(self._parts("numbering"))
        self._marks = {kind: dict[str, str]() for kind in _NOTES}
        self._title, self._paragraphs = "", 0

    def document(self) -> Document:
        blocks = list(self._blocks(self._archive.xml(self._main)))
        for kind in ("header", "footer"):
            margin = [Block(block.text) for block in self._blocks(self._parts(kind))]
            blocks += section(f"Page {kind}", list(dict.fromkeys(margin)))
        blocks += section("Notes", self._notes("footnote") + self._notes("endnote"))
        blocks += section("Comments", self._notes("comment"))
        title = self._title or self._archive.xml("docProps/core.xml").findtext("title", "")
        return Document("" if title == "Word Document" else title, blocks)

    def _parts(self, kind: str) -> list[Element]:
        return [each for name in self._archive.linked(self._main, kind).values() for each in self._archive.xml(name)]

    def _notes(self, kind: str) -> list[Block]:
        """Those that the text still refers to."""
        notes = {note.get("id", ""): note for note in self._parts(f"{kind}s")}
        marks = [(mark, notes[name]) for name, mark in self._marks[kind].items() if name in notes]
        return [Block(f"{mark} {written(self._runs(note)).strip()}") for mark, note in marks]

    def _blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for element in elements:
            if element.tag == "p":
                yield self._paragraph(element)
            elif element.tag == "tbl":
                yield from self._table(element)
            elif element.tag not in _UNSEEN:
                yield from self._blocks(element)

    def _paragraph(self, paragraph: Element) -> Block:
        style = self._styles.get(value(paragraph, "pPr/pStyle"), paragraph)
        name = value(style, "name").lower()
        level = value(paragraph, "pPr/outlineLvl") or value(style, "pPr/outlineLvl")
        text = written(self._runs(paragraph)).strip()
        if text or paragraph.find("pPr/rPr/del") is None:
            label = self._lists.label(paragraph, style)
            text = text and f"{label} {text}".strip()
        self._paragraphs += bool(text)
        if name == "title" and self._paragraphs < 5:
            self._title = text or self._title
        return Block(text, bool(re.match(r"heading \d|title$|[0-8]$", level or name)))

    def _table(self, element: Element) -> list[Block]:
        rows, inner = [], []
        for each in _children(element, "tr"):
            if each.find("trPr/del") is None:
                before = value(each, "trPr/gridBefore")
                cells = [Cell("", span(before))] if before not in ("", "0") else []
                for cell in _children(each, "tc"):
                    inner.append(blocks := list(self._blocks(cell)))
                    cells.append(Cell(" ".join(block.text for block in blocks), span(value(cell, "tcPr/gridSpan"))))
                rows.append(cells)
        is_layout = element.find(".//tbl") is not None or all(len(cells) < 2 for cells in rows)
        return [block for blocks in inner for block in blocks] if is_layout else table(aligned(rows))

    def _runs(self, element: Element, style: Style = Style.PLAIN) -> Iterator[Run]:
        tag = element.tag
        if tag == "r":
            formats = [element, self._styles.get(value(element, "rPr/rStyle"), element)]
            if _is_on(formats, "vanish"):
                return
            shift = next(filter(None, (value(each, "rPr/vertAlign") for each in formats)), "")
            style |= _SHIFTS.get(shift) or moved_by(value(element, "rPr/position"))
            style |= Style.STRUCK if _is_on(formats, "strike") or _is_on(formats, "dstrike") else Style.PLAIN
        if tag == "t":
            yield element.text or "", style
        elif tag == "sym" and element.get("font") == "Symbol":
            yield _SYMBOLS.get(element.get("char", "").upper()[-2:], "\ufffd"), style
        elif (kind := tag.removesuffix("Reference")) in _NOTES and kind != tag:
            marks = self._marks[kind]
            yield marks.setdefault(element.get("id", ""), f"[{_NOTES[kind]}{len(marks) + 1}]"), Style.PLAIN
        elif tag not in _UNSEEN:
            is_bracketed = tag in ("num", "den", "d")  # in an equation
            yield "/" * (tag == "den") + "√" * (tag == "rad") + "(" * is_bracketed, style
            for child in element:
                yield from self._runs(child, style | _SHIFTS.get(tag, Style.PLAIN))
            yield _SIGNS.get(tag, ")" * is_bracketed), style


def _children(parent: Element, tag: str) -> Iterator[Element]:
    """A form's control may be wrapped around a row or a cell."""
    for child in parent:
        yield from [child] if child.tag == tag else _children(child, tag)


def _is_on(formats: Iterable[Element], name: str) -> bool:
    """The first that has the setting decides."""
    settings = (found.get("val", "on") for each in formats for found in each.findall(f"rPr/{name}"))
    return next(settings, "off") not in ("0", "false", "off")
