"""XLSX. Each table or chart has a sheet, from A1, so that a formula's references are what its writer expects."""

import io
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import xlsxwriter

from melian.sdk import ToolError
from melian_documents import blocks as parts
from melian_documents.blocks import ACCENT, RULE, Block, Chart, Picture, Runs, Table, Text, colour, words, wrapped
from melian_documents.leaks import formula_in
from melian_documents.settings import Settings
from melian_documents.values import as_date, as_number, is_code

_LONGEST_CELL, _LONGEST_FORMULA, _LONGEST_LINK, _MOST_COLUMNS = 32_767, 8_192, 2_079, 16_384
_WIDEST, _TALLEST = 60, 409
_HEADER: dict[str, Any] = {"bold": True, "font_color": "white", "bg_color": f"#{ACCENT}"}


def write(blocks: Sequence[Block], path: str, settings: Settings) -> list[str]:
    with xlsxwriter.Workbook(path, {"in_memory": True, "use_future_functions": True}) as book:
        sheets, heading = _Sheets(book, settings), ""
        for block in blocks:
            if isinstance(block, Text) and block.kind == "heading":
                heading = words(block.runs)
            elif isinstance(block, Table):
                sheets.table(block, heading)
            elif isinstance(block, Chart):
                sheets.chart(block, block.title or "Chart")
        prose = [block for block in blocks if isinstance(block, Text | Picture)]
        has_more = any(isinstance(block, Picture) or block.kind != "heading" for block in prose)
        if has_more or not book.worksheets():
            sheets.notes(prose)
    return []


def write_chart_data(sheet: Any, chart: Chart, header: Any = None) -> None:
    for row, label in enumerate([chart.axis, *chart.labels]):
        sheet.write_string(row, 0, _as_text(label), None if row else header)
    for column, (name, values) in enumerate(chart.series, start=1):
        sheet.write_string(0, column, _as_text(name), header)
        sheet.write_column(1, column, values)


class _Sheets:
    def __init__(self, book: Any, settings: Settings) -> None:
        self._book = book
        self._paper = 9 if settings.paper == "a4" else 1
        self._style = cache(lambda **style: book.add_format({"valign": "top", **style}))

    def table(self, table: Table, name: str) -> None:
        if len(table.rows[0]) > _MOST_COLUMNS:
            raise ToolError(f"A sheet holds {_MOST_COLUMNS:,} columns at most.")
        sheet, numeric = self._sheet(name), table.numeric()
        for column, cells in enumerate(zip(*table.rows, strict=True)):
            texts = [words(cell) for cell in cells if not formula_in(cell)]
            sheet.set_column(column, column, min(max([8, *map(parts.breadth, texts)]) + 3, _WIDEST))
            typed = not any(map(is_code, texts))  # if one is 007, then 123 is a code too
            right = typed and (numeric[column] or any(map(formula_in, cells[1:])))
            align = "right" if right else "center" if any(map(as_date, texts)) else "left"
            self._cell(sheet, 0, column, cells[0], typed=False, **_HEADER, align=align)
            shape = "General"
            for row, cell in enumerate(cells[1:], start=1):
                if formula := formula_in(cell):
                    if len(formula) > _LONGEST_FORMULA:
                        raise ToolError(f"A formula holds {_LONGEST_FORMULA:,} characters at most.")
                    is_a_total = re.match(r"(?i)=(SUM|AVERAGE|MIN|MAX)\(", formula)
                    style = self._style(bold=cell[0].bold, num_format=shape if is_a_total else "General")
                    sheet.write_formula(row, column, formula, style, "")  # with no value, it is worked out on opening
                else:
                    shape = self._cell(sheet, row, column, cell, typed=typed) or shape
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)

    def chart(self, chart: Chart, name: str) -> None:
        sheet, last = self._sheet(name), len(chart.labels)
        write_chart_data(sheet, chart, self._style(**_HEADER))
        sheet.set_column(0, len(chart.series), 14)
        drawn = self._book.add_chart({"type": "column" if chart.kind == "bar" else chart.kind})
        for number in range(len(chart.series)):
            look: dict[str, Any] = {"line" if chart.kind == "line" else "fill": {"color": f"#{colour(number)}"}}
            if chart.kind == "pie":
                slices = [{"fill": {"color": f"#{colour(each)}"}} for each in range(last)]
                look = {"points": slices, "data_labels": {"percentage": True, "font": {"color": "white"}}}
            places = {
                "categories": [sheet.name, 1, 0, last, 0],
                "values": [sheet.name, 1, number + 1, last, number + 1],
            }
            drawn.add_series({"name": [sheet.name, 0, number + 1], **places, **look})
        # XlsxWriter takes a title with an "=" or a "!" in it for a reference.
        title = re.sub("[=!]", lambda mark: chr(ord(mark[0]) + 0xFEE0), chart.title)
        drawn.set_title({"name": title, "name_font": {"size": 13}} if title else {"none": True})
        drawn.set_legend({"position": "bottom"} if chart.has_legend else {"none": True})
        drawn.set_x_axis({"label_position": "low"})
        drawn.set_y_axis({"major_gridlines": {"visible": True, "line": {"color": f"#{RULE}"}}, "line": {"none": True}})
        drawn.set_size({"width": 680, "height": 380})
        sheet.insert_chart(1, len(chart.series) + 2, drawn)

    def notes(self, blocks: Sequence[Text | Picture]) -> None:
        sheet, row = self._sheet("Notes"), 0
        sheet.set_column(0, 0, 80)
        for block in blocks:
            if isinstance(block, Picture):
                width, height = block.fitted(560, 420)
                scale = {"x_scale": width / block.width, "y_scale": width / block.width}
                options = {"image_data": io.BytesIO(block.data), "description": block.caption, **scale}
                sheet.insert_image(row, 0, "picture", options)
                row += int(height // 20) + 1
            elif block.kind == "heading":
                self._cell(sheet, row, 0, block.runs, typed=False, bold=True, font_size=13, font_color=f"#{ACCENT}")
            else:
                indent: dict[str, Any] = {"indent": 2 * block.level, "align": "left"} if block.level else {}
                self._cell(sheet, row, 0, block.runs, typed=False, marker=block.marker, **indent)
                sheet.set_row(row, min(15 * len(wrapped(block.runs, 76 - 4 * block.level)) + 3, _TALLEST))
            row += 1

    def _cell(self, sheet: Any, row: int, column: int, cell: Runs, typed: bool, marker: str = "", **look: Any) -> str:
        """Returns a number's format. XlsxWriter's own `write` would make formulas and links of text."""
        if len(text := f"{marker} {words(cell)}" if marker else words(cell)) > _LONGEST_CELL:
            raise ToolError(f"A cell holds {_LONGEST_CELL:,} characters at most. Split the text in row {row + 1}.")
        look = (
            {"bold": all(run.bold for run in cell), "italic": all(run.italic for run in cell)} | look if cell else look
        )
        typed = typed and not any(run.code or run.link for run in cell)
        if typed and (number := as_number(text)):
            sheet.write_number(row, column, number[0], self._style(**look, num_format=number[1]))
            return number[1]
        if typed and (date := as_date(text)):
            sheet.write_datetime(row, column, date[0], self._style(**look, num_format=date[1], align="center"))
            return ""
        if link := next((run.link for run in cell if 0 < len(run.link) <= _LONGEST_LINK), ""):
            sheet.write_url(row, column, link)
            look = {"font_color": f"#{colour(0)}", "underline": 1} | look
        # The prefix keeps it text even when someone edits the cell.
        style = self._style(**look, text_wrap=True, quote_prefix=text.startswith(("=", "+", "-", "@")))
        if text:
            sheet.write_string(row, column, _as_text(text), style)
        elif look:
            sheet.write_blank(row, column, None, style)
        return ""

    def _sheet(self, wanted: str) -> Any:
        taken = {sheet.name.lower() for sheet in self._book.worksheets()} | {"history"}  # Excel keeps that for itself
        stem = " ".join(re.sub(r"[\[\]:*?/\\'!]", " ", wanted).split()) or f"Sheet{len(taken)}"
        name, number = _cut(stem, 31), 1
        while name.lower() in taken:
            name = f"{_cut(stem, 26)} {(number := number + 1)}"
        sheet = self._book.add_worksheet(name)
        sheet.set_paper(self._paper)
        sheet.fit_to_pages(1, 0)
        return sheet


def _as_text(text: str) -> str:
    """XlsxWriter takes what starts and ends like rich text for XML of its own, and does not escape it."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def _cut(name: str, units: int) -> str:
    return name.encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore").strip()
