"""DOCX, in Word's own styles, so that it can be edited and navigated like any other."""

import io
import itertools
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
import pptx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml.ns import nsdecls, qn
from docx.oxml.parser import OxmlElement, parse_xml
from docx.shared import Pt, RGBColor

from melian_documents import blocks as parts
from melian_documents.blocks import ACCENT, DEEPEST, RULE, Block, Chart, Picture, Run, Runs, Table, Text
from melian_documents.charts import add_chart
from melian_documents.settings import Settings

_MARGIN = 64
_BULLETS, _NUMBERS = 90, 91
_STYLES = {"body": "Normal", "item": "List Paragraph", "quote": "Quote", "code": "macro"}


def write(blocks: Sequence[Block], path: str, settings: Settings) -> list[str]:
    writer = _Writer(settings)
    for block in blocks:
        writer.add(block)
    facts = writer.file.core_properties
    facts.title, facts.author, facts.comments = parts.title_of(blocks), "", ""
    facts.created = facts.modified = datetime.now(UTC)
    writer.file.save(path)
    return []


def _xml(tag: str, inner: str = "", **attributes: object) -> Any:
    named = " ".join(f'w:{name}="{value}"' for name, value in attributes.items())
    return parse_xml(f"<w:{tag} {nsdecls('w', 'wp', 'a', 'c', 'r')} {named}>{inner}</w:{tag}>")


class _Writer:
    def __init__(self, settings: Settings) -> None:
        self.file: Any = docx.Document()
        self._width = settings.page[0] - 2 * _MARGIN
        self._lists: dict[int, tuple[int, int]] = {}
        """For each depth, its numbered list and the number that would continue it."""
        page, styles = self.file.sections[0], self.file.styles
        page.page_width, page.page_height = map(Pt, settings.page)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(_MARGIN)
        page.footer.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
        page.footer.paragraphs[0]._p.append(_xml("fldSimple", "<w:r><w:t>1</w:t></w:r>", instr="PAGE"))
        styles["Normal"].font.name, styles["Normal"].paragraph_format.space_after = "Calibri", Pt(8)
        styles["Quote"].paragraph_format.left_indent = Pt(24)
        for rank, size in enumerate(parts.HEADING_SIZES, start=1):
            style = styles[f"Heading {rank}"]
            style.font.size, style.font.color.rgb = Pt(size), RGBColor.from_string(ACCENT)
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(14), Pt(5)
        cell = styles.add_style("Cell", styles["Normal"].type)
        cell.base_style, cell.font.size = styles["Normal"], Pt(10)
        cell.paragraph_format.space_before = cell.paragraph_format.space_after = Pt(3)
        cell.paragraph_format.line_spacing = 1
        self._numbering = self.file.part.numbering_part.element
        for number in (_BULLETS, _NUMBERS):
            levels = "".join(_level(depth, numbered=number == _NUMBERS) for depth in range(DEEPEST))
            self._numbering.insert(0, _xml("abstractNum", levels, abstractNumId=number))
        self._bullets = self._numbering.add_num(_BULLETS).numId

    def add(self, block: Block) -> None:
        if isinstance(block, Text):
            self._text(block)
        elif isinstance(block, Table):
            for band in block.bands(8):
                self._table(band)
        elif isinstance(block, Picture):
            paragraph, (width, height) = self.file.add_paragraph(), block.fitted(self._width, 420)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            shape = paragraph.add_run().add_picture(io.BytesIO(block.data), Pt(width), Pt(height))
            shape._inline.docPr.set("descr", block.caption)
            if block.caption:
                paragraph.paragraph_format.keep_with_next = True
                self.file.add_paragraph(block.caption, "Caption").alignment = WD_ALIGN_PARAGRAPH.CENTER
        elif isinstance(block, Chart):
            self._chart(block)
        else:
            rule = _xml("pBdr", f'<w:bottom w:val="single" w:sz="6" w:color="{RULE}"/>')
            self.file.add_paragraph()._p.get_or_add_pPr().append(rule)

    def _text(self, text: Text) -> None:
        paragraph = self.file.add_paragraph(style=_STYLES.get(text.kind, f"Heading {text.level}"))
        self._fill(paragraph, text.runs)
        if text.kind == "item":
            place = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            place.get_or_add_ilvl().val, place.get_or_add_numId().val = text.level - 1, self._list_of(text)
        elif text.kind != "heading" and text.level:
            paragraph.paragraph_format.left_indent = Pt(22 * text.level)

    def _list_of(self, item: Text) -> int:
        self._lists = {depth: going for depth, going in self._lists.items() if depth <= item.level}
        if item.number is None:
            return int(self._bullets)
        known, following = self._lists.get(item.level, (0, -1))
        if following != item.number:
            new = self._numbering.add_num(_NUMBERS)
            new.add_lvlOverride(item.level - 1).add_startOverride(item.number)
            known = new.numId
        self._lists[item.level] = known, item.number + 1
        return known

    def _fill(self, paragraph: Any, runs: Runs, *, header: bool = False) -> None:
        if parts.starts_on_the_right(parts.words(runs)):
            paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
        for run in runs:
            for leftwards, letters in itertools.groupby(_directed(run), lambda each: each[0]):
                added = paragraph.add_run("".join(letter for _, letter in letters))
                font = added.font
                if run.bold or header:
                    font.bold = font.cs_bold = True
                if run.italic:
                    font.italic = font.cs_italic = True
                if leftwards:
                    font.rtl = True
                if run.code:
                    font.name = "Courier New"
                if run.link or header:
                    font.color.rgb = RGBColor.from_string("FFFFFF" if header else parts.colour(0))
                if run.link:
                    link, font.underline = OxmlElement("w:hyperlink"), True
                    link.set(qn("r:id"), self.file.part.relate_to(run.link, RELATIONSHIP_TYPE.HYPERLINK, True))
                    paragraph._p.append(link)
                    link.append(added._r)

    def _table(self, table: Table) -> None:
        drawn, numeric = self.file.add_table(0, len(table.rows[0])), table.numeric()
        drawn.autofit = False
        lines = "".join(f'<w:{side} w:val="single" w:sz="4" w:color="{RULE}"/>' for side in ("bottom", "insideH"))
        drawn._tbl.tblPr.find(qn("w:tblLayout")).addprevious(_xml("tblBorders", lines))
        for column, width in zip(drawn.columns, table.widths(self._width), strict=True):
            column.width = Pt(width)
        for number, cells in enumerate(table.rows):
            row = drawn.add_row()
            if not number:
                row._tr.get_or_add_trPr().append(_xml("tblHeader"))
            for cell, runs, right in zip(row.cells, cells, numeric, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = "Cell"  # by name, each would search all the styles
                self._fill(paragraph, runs, header=not number)
                if right:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if not number:
                    paragraph.paragraph_format.keep_with_next = True
                    cell._tc.get_or_add_tcPr().append(_xml("shd", val="clear", fill=ACCENT))
        self.file.add_paragraph(style="Cell")

    def _chart(self, chart: Chart) -> None:
        """python-docx has no charts, but Word's are PowerPoint's."""
        deck, package = pptx.Presentation(), self.file.part.package
        made = add_chart(deck.slides.add_slide(deck.slide_layouts[6]).shapes, chart, (0, 0, 1, 1), size=10).part
        part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, made.blob, package)
        name = package.next_partname("/word/embeddings/data%d.xlsx")
        data = Part(name, CONTENT_TYPE.SML_SHEET, made.chart_workbook.xlsx_part.blob, package)
        part.load_rel(RELATIONSHIP_TYPE.PACKAGE, data, next(iter(made.rels)))
        inline = (
            f'<wp:inline><wp:extent cx="{Pt(self._width)}" cy="{Pt(250)}"/>'
            f'<wp:docPr id="{self.file.part.next_id}" name="Chart"/><a:graphic>'
            '<a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart">'
            f'<c:chart r:id="{self.file.part.relate_to(part, RELATIONSHIP_TYPE.CHART)}"/>'
            "</a:graphicData></a:graphic></wp:inline>"
        )
        self.file.add_paragraph().add_run()._r.append(_xml("drawing", inline))


def _directed(run: Run) -> list[tuple[bool, str]]:
    """Word needs telling which stretches read leftwards. Spaces and marks go with the letter before them."""
    if run.text.isascii():
        return [(False, run.text)]
    leftwards = parts.starts_on_the_right(run.text)
    return [(leftwards := parts.is_right_to_left(each) if each.isalpha() else leftwards, each) for each in run.text]


def _level(depth: int, *, numbered: bool) -> str:
    shape, text = ("decimal", f"%{depth + 1}.") if numbered else ("bullet", "•–"[depth % 2])
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{shape}"/><w:lvlText w:val="{text}"/>'
        f'<w:pPr><w:ind w:left="{440 * (depth + 1)}" w:hanging="360"/></w:pPr></w:lvl>'
    )
