"""LibreOffice's texts, sheets and slides, which share one markup. A cell holds its text as it is shown."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from melian.sdk.errors import ToolError
from melian.sdk.readers.archives import ENCRYPTED, Archive, value
from melian.sdk.readers.blocks import Block, Document, Run, Style, section, span, table, written

_SIGNS = {"s": " ", "tab": " ", "line-break": "\n", "p": " ", "table-cell": " "}
_UNSEEN = ("tracked-changes", "annotation", "binary-data", "desc", "page-number", "forms")
_MOST_CELLS = 5_000_000
_WIDEST = 16_384


def read(data: bytes) -> Document:
    archive = Archive(data)
    if archive.xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise ToolError(ENCRYPTED)
    content, styles = archive.xml("content.xml"), archive.xml("styles.xml")
    reader = _Reader([*styles.iter("style"), *content.iter("style")])
    kind = content.findall("body/*")[0]
    blocks = list[Block]()
    if kind.tag == "text":
        blocks += reader.blocks(kind)
        for margin in ("header", "footer"):
            found = reader.blocks(each for each in styles.findall("*/master-page/*") if each.tag.startswith(margin))
            blocks += section(f"Page {margin}", list(dict.fromkeys(found)))
    for number, page in enumerate(kind.findall("page"), start=1):
        blocks += section(f"Slide {number}", list(reader.blocks(page)))
    for sheet in kind.findall("table") if kind.tag == "spreadsheet" else ():
        blocks += section(sheet.get("name", ""), list(reader.blocks([sheet])))
    return Document(archive.xml("meta.xml").findtext(".//title", ""), blocks + section("Notes", reader.notes))


class _Reader:
    def __init__(self, styles: Iterable[Element]) -> None:
        self._styles = {each.get("name", ""): _style(each) for each in styles}
        self._cells = 0
        self.notes = list[Block]()

    def blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for each in elements:
            if each.tag in ("p", "h"):
                yield Block(written(self._runs(each)).strip(), each.tag == "h")
            elif each.tag == "table" and each.find(".//table") is None:
                yield from table(self._rows(each))
            elif each.tag not in _UNSEEN:
                yield from self.blocks(each)

    def _rows(self, element: Element) -> Iterator[list[str]]:
        """A sheet ends with one empty row or cell that is said to repeat a million times."""
        for row in element.iter("table-row"):
            texts, blanks = list[str](), 0
            for cell in row:
                times = span(cell.get("number-columns-repeated"))
                if text := written(self._runs(cell)).strip():
                    texts, blanks = [*texts, *[""] * blanks, *[text] * times][:_WIDEST], 0
                else:
                    blanks = min(blanks + times, _WIDEST)
            times = span(row.get("number-rows-repeated")) if texts else 0
            self._cells += times * len(texts)
            if self._cells > _MOST_CELLS:
                raise ToolError(f"It has over {_MOST_CELLS:,} cells. Split it.")
            yield from [texts] * times

    def _runs(self, element: Element, style: Style = Style.PLAIN) -> Iterator[Run]:
        if element.tag == "note":
            mark = f"[{element.findtext('note-citation', '')}]"
            self.notes.append(Block(" ".join([mark, *(block.text for block in self.blocks(element))])))
            yield mark, Style.PLAIN
        elif element.tag not in _UNSEEN:
            style |= self._styles.get(element.get("style-name", ""), Style.PLAIN)
            yield element.text or "", style
            for child in element:
                yield from self._runs(child, style)
                yield child.tail or "", style
            yield _SIGNS.get(element.tag, ""), style


def _style(style: Element) -> Style:
    shift = value(style, "text-properties", "text-position").partition(" ")[0].strip("0%")
    found = Style.LOWERED if shift.startswith(("sub", "-")) else Style.RAISED if shift else Style.PLAIN
    is_struck = value(style, "text-properties", "text-line-through-style") not in ("", "none")
    return found | Style.STRUCK if is_struck else found
