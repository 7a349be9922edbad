"""PDF, laid out by ReportLab."""

import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from reportlab import platypus
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER, TA_LEFT, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle

from melian_documents import blocks as parts
from melian_documents.blocks import ACCENT, INK, RULE, TINT, Block, Chart, Picture, Run, Runs, Table, Text, words
from melian_documents.fonts import Fonts
from melian_documents.pdf_charts import drawing, in_visual_order
from melian_documents.settings import Settings

_MARGIN, _PADDING, _INDENT = 58, 6, 20
_BODY, _SMALL = 10.5, 9.5
_ROWS_AT_ONCE, _LINES_AT_ONCE = 500, 100  # ReportLab measures all that is left again at each page


def write(blocks: Sequence[Block], path: str, settings: Settings) -> list[str]:
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    file = platypus.SimpleDocTemplate(path, pagesize=settings.page, title=parts.title_of(blocks), author="", **margins)
    pages = _Pages(fonts := Fonts(settings.fonts), file.width - 2 * _PADDING)
    file.build([each for block in blocks for each in pages.flow(block)], onLaterPages=_number)
    return fonts.notes()


def _number(canvas: Any, file: Any) -> None:
    canvas.setFont("Helvetica", 9)
    canvas.drawCentredString(file.pagesize[0] / 2, _MARGIN / 2, str(file.page))


@dataclass
class _Pages:
    fonts: Fonts
    width: float

    def flow(self, block: Block) -> Iterator[Any]:
        if isinstance(block, Text):
            yield from self._text(block)
        elif isinstance(block, Table):
            for band in block.bands(8):
                yield from self._table(band)
        elif isinstance(block, Picture):
            image = platypus.Image(io.BytesIO(block.data), *block.fitted(self.width, 420))
            caption = self._paragraph([Run(block.caption, italic=True)], _SMALL, self.width, alignment=TA_CENTER)
            gap = platypus.Spacer(0, 6)
            yield platypus.KeepTogether([gap, image, gap, caption, gap])
        elif isinstance(block, Chart):
            yield drawing(block, self.fonts, self.width)
        else:
            yield platypus.HRFlowable("100%", color=HexColor(f"#{RULE}"), spaceBefore=8, spaceAfter=8)

    def _text(self, text: Text) -> Iterator[Any]:
        if text.kind == "heading":
            runs, size = [replace(run, bold=True) for run in text.runs], parts.HEADING_SIZES[text.level - 1]
            yield self._paragraph(runs, size, self.width, ink=ACCENT, spaceBefore=14, spaceAfter=6, keepWithNext=True)
            return
        indent, marker = _INDENT * (text.level + (text.kind == "quote")), text.marker
        style: dict[str, Any] = {"spaceAfter": 3 if marker else 7, "spaceBefore": 0 if marker else 7}
        if text.kind == "code":
            style |= {"backColor": HexColor(f"#{TINT}"), "borderPadding": 4, "spaceAfter": 11, "spaceBefore": 11}
        lines = parts.wrapped([replace(run, italic=run.italic or text.kind == "quote") for run in text.runs], 80)
        for start in range(0, len(lines), _LINES_AT_ONCE):
            runs = [run for line in lines[start : start + _LINES_AT_ONCE] for run in line]
            size = _SMALL - 0.5 if text.kind == "code" else _BODY
            yield self._paragraph(runs, size, self.width - indent, indent, "" if start else marker, **style)

    def _paragraph(
        self, runs: Runs, size: float, room: float, indent: float = 0, marker: str = "", ink: str = INK, **style: Any
    ) -> Any:
        text, side = words(runs), "leftIndent"
        if not text.isascii() and any(map(parts.is_right_to_left, text)):
            if leftwards := parts.starts_on_the_right(text):
                text, marker, side = f"{marker} {text}".lstrip(), "", "rightIndent"
                style, indent = style | {"alignment": TA_RIGHT}, max(indent - _INDENT, 0)
            text += "".join(f" ({link})" for link in dict.fromkeys(run.link for run in runs if run.link))
            bold = all(run.bold for run in runs)
            lines = (in_visual_order(line, leftwards) for line in self._lines(text, size, room, bold))
            runs = [Run("\n".join(lines), bold)]
        style |= {side: indent, "bulletIndent": indent - 6 - 4.5 * len(marker), "bulletFontSize": size}
        style |= {"wordWrap": "CJK"} if parts.breadth(text) > 1.2 * len(text) else {}
        look = ParagraphStyle("", fontSize=size, leading=size * 1.38, textColor=HexColor(f"#{ink}"), **style)
        return platypus.Paragraph("".join(map(self._markup, runs)), look, marker or None)

    def _lines(self, text: str, size: float, room: float, bold: bool) -> Iterator[str]:
        """Right-to-left text is broken here, since each line is reversed by itself."""
        for given in text.split("\n"):
            line, used = list[str](), 0.0
            for word in given.split():
                width = self.fonts.width(f"{in_visual_order(word, True)} ", size, bold)
                if line and used + width > room - 2:
                    yield " ".join(line)
                    line, used = [], 0
                line.append(word)
                used += width
            yield " ".join(line)

    def _markup(self, run: Run) -> str:
        lines = []
        for line in unicodedata.normalize("NFC", run.text).replace("\t", " ").split("\n"):
            line = re.sub(r"^ +| {2,}", lambda gap: "\xa0" * len(gap[0]), line) if run.code else line
            stretches = self.fonts.stretches(line, run.bold, run.italic, run.code)
            lines.append("".join(f'<font name="{name}">{escape(part)}</font>' for name, part in stretches if part))
        markup = "<br/>".join(lines)
        return f'<a href="{escape(run.link)}" color="#{parts.colour(0)}"><u>{markup}</u></a>' if run.link else markup

    def _table(self, table: Table) -> Iterator[Any]:
        widths, numeric = table.widths(self.width), table.numeric()

        def row(cells: Sequence[Runs], ink: str) -> list[Any]:
            return [
                self._paragraph(runs, _SMALL, width - 2 * _PADDING, ink=ink, alignment=TA_RIGHT if right else TA_LEFT)
                for runs, width, right in zip(cells, widths, numeric, strict=True)
            ]

        header = [[replace(run, bold=True) for run in cell] for cell in table.rows[0]]
        repeated = int(all(len(words(cell)) < 200 for cell in header))  # a tall one would leave no room
        style = [
            ("BACKGROUND", (0, 0), (-1, 0), HexColor(f"#{ACCENT}")),
            ("LINEBELOW", (0, 1), (-1, -1), 0.5, HexColor(f"#{RULE}")),
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
            ("BOTTOMPADDING", (0, 0), (-1, -1), 4),
        ]
        for start in range(1, max(len(table.rows), 2), _ROWS_AT_ONCE):
            rows = [row(header, "FFFFFF"), *(row(cells, INK) for cells in table.rows[start : start + _ROWS_AT_ONCE])]
            yield platypus.LongTable(
                rows, widths, style=style, repeatRows=repeated, splitInRow=30, spaceBefore=6, spaceAfter=12
            )
