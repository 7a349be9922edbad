"""LibreOffice's texts, sheets and slides, which share one markup. A cell holds its text as it is shown."""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

from melian.sdk.errors import ToolError
from melian.sdk.readers.archives import ENCRYPTED, Archive, value
from melian.sdk.readers.blocks import Block, Document, Run, Style, section, span, table, written
from melian.sdk.readers.numbering import FORMS, numeral

_SIGNS = {"s": " ", "tab": " ", "line-break": "\n", "p": " ", "table-cell": " "}
_UNSEEN = ("tracked-changes", "annotation", "binary-data", "desc", "page-number", "forms")
_FORMS = FORMS | {"": "none"}
_MOST_CELLS = 5_000_000
_WIDEST = 16_384


def read(data: bytes) -> Document:
    archive = Archive(data)
    if archive.xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise ToolError(ENCRYPTED)
    content, styles = archive.xml("content.xml"), archive.xml("styles.xml")
    reader = _Reader([styles, content])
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
    def __init__(self, parts: Sequence[Element]) -> None:
        styles = {each.get("name", ""): each for part in parts for each in part.iter("style")}
        self._styles = {name: _style(each) for name, each in styles.items()}
        self._hidden = {name for name, each in styles.items() if value(each, "text-properties", "display") == "none"}
        self._lists = {each.get("name"): each for part in parts for each in part.iter("list-style")}
        self._counts = dict[str | None, list[int]]()
        self._cells = 0
        self.notes = list[Block]()

    def blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for each in elements:
            if each.tag in ("p", "h"):
                yield Block(written(self._runs(each)).strip(), each.tag == "h")
            elif each.tag == "list":
                name = each.get("style-name")
                if "continue-numbering" not in each.attrib and "continue-list" not in each.attrib:
                    self._counts.pop(name, None)
                yield from self._list(each, name, 0)
            elif each.tag == "table" and each.find(".//table") is None:
                yield from table(self._rows(each))
            elif each.tag not in _UNSEEN:
                yield from self.blocks(each)

    def _list(self, element: Element, name: str | None, depth: int) -> Iterator[Block]:
        for item in element:
            for place, child in enumerate(item):
                if child.tag == "list":
                    yield from self._list(child, name, depth + 1)
                    continue
                label = self._label(name, depth, item) if item.tag == "list-item" and not place else ""
                for block in self.blocks([child]):
                    yield block._replace(text=block.text and f"{label} {block.text}".strip())

    def _label(self, name: str | None, depth: int, item: Element) -> str:
        """Each call counts, as with Word's lists."""
        levels = list[Element](self._lists.get(name, ()))[: depth + 1]
        if len(levels) <= depth or levels[depth].tag != "list-level-style-number":
            return "-"
        earlier, own = self._counts.get(name, []), levels[depth]
        counts = earlier[: depth + 1] + [min(span(each.get("start-value")), 9_999) for each in levels[len(earlier) :]]
        counts[depth] += len(earlier) > depth
        if start := item.get("start-value"):
            counts[depth] = min(span(start), 9_999)
        self._counts[name] = counts
        forms = (_FORMS.get(each.get("num-format", ""), "decimal") for each in levels)
        shown = list(map(numeral, counts, forms))[-span(own.get("display-levels")) :]
        return own.get("num-prefix", "")[:20] + ".".join(shown) + own.get("num-suffix", "")[:20]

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
        elif element.tag not in _UNSEEN and element.get("style-name") not in self._hidden:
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
