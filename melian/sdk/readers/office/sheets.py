"""Spreadsheets, with each value much as its cell shows it. Dates are written year first, which nobody can misread."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from xml.sax.saxutils import escape
from zipfile import ZipFile

from melian.sdk.errors import ToolError, needing_extra
from melian.sdk.readers import html
from melian.sdk.readers.archives import ENCRYPTED, OLD_OFFICE, Archive, value
from melian.sdk.readers.blocks import Block, Document, Run, Style, section, table, written
from melian.sdk.readers.office import delimited
from melian.sdk.text import decode_file

_HIDDEN = " (hidden)"
# Of a number format: text in quotes, an escaped letter, a currency, what only pads or colours, digits, and the rest.
_FORMAT = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|[_*].|\[[^]]*]|([0#?][0#?,]*(?:\.[0#?]*)?)|(.)', re.DOTALL)
_STRING = re.compile(rb"<(si|is)><r>.*?</\1>", re.DOTALL)
_MARGIN = re.compile(rb"<(?:odd|even|first)(Header|Footer)\b[^>/]*>[^<]*</\w+>")
_MARGIN_CODE = re.compile(r'&(&)|&(?:"[^"]*"|K[\da-fA-F+-]{6}|\d+|[A-Z])')  # a font, a colour, a size, a field
_SHIFTS = {"superscript": Style.RAISED, "subscript": Style.LOWERED}


def read_csv(data: bytes) -> Document:
    return Document("", table(cells for _, cells in delimited.rows(decode_file(data))))


def read_workbook(data: bytes) -> Document:
    """By its contents: banks give the name .xls to a web page or to text."""
    if data.startswith(OLD_OFFICE):
        return Document("", list(_xls(data)))
    if data.startswith(b"PK"):
        return Document("", list(_xlsx(Archive(data))))
    return html.read(data) if re.search("<table", decode_file(data), re.IGNORECASE) else read_csv(data)


def _xlsx(archive: Archive) -> Iterator[Block]:
    with needing_extra("library"):
        from openpyxl import load_workbook

    parts = {name: archive.read(name) for name in archive.names if name.endswith((".xml", ".rels"))}
    file = _with_styles_written(parts)
    # Read only, since a merged range or a stray format can span a million rows.
    shown, typed = (load_workbook(file, read_only=True, data_only=each) for each in (True, False))
    for sheet, formulas in zip(shown.worksheets, typed.worksheets, strict=True):
        sheet.reset_dimensions()  # some programs understate them
        formulas.reset_dimensions()
        rows = (list(map(_xlsx_cell, *pair)) for pair in zip(sheet.rows, formulas.values, strict=True))
        yield from section(sheet.title + _HIDDEN * (sheet.sheet_state != "visible"), table(rows))
    margins = [found for part in parts.values() for found in _MARGIN.finditer(part)]
    for kind in ("Header", "Footer"):
        coded = (fromstring(found[0]).text or "" for found in margins if found[1] == kind.encode())
        texts = (" ".join(_MARGIN_CODE.sub(lambda code: code[1] or " ", each).split()) for each in coded)
        yield from section(f"Page {kind.lower()}", [Block(text) for text in dict.fromkeys(texts) if text != "Page"])


def _with_styles_written(parts: dict[str, bytes]) -> io.BytesIO:
    """When it only reads, openpyxl would drop the styles within a cell."""

    def plain(found: re.Match[bytes]) -> bytes:
        if b"<rPr" not in found[0]:
            return found[0]
        text = written(map(_run, fromstring(found[0]).findall("r")))
        return b'<%b><t xml:space="preserve">%b</t></%b>' % (found[1], escape(text).encode(), found[1])

    with ZipFile(file := io.BytesIO(), "w") as copy:
        for name, part in parts.items():
            copy.writestr(name, _STRING.sub(plain, part))
    return file


def _run(run: Element) -> Run:
    style = _SHIFTS.get(value(run, "rPr/vertAlign"), Style.PLAIN)
    is_struck = run.find("rPr/strike") is not None and value(run, "rPr/strike") not in ("0", "false")
    return run.findtext("t", ""), style | Style.STRUCK if is_struck else style


def _xlsx_cell(cell: Any, typed: Any) -> str:
    if cell.value is None:  # a formula has no value until a spreadsheet has opened the file
        return typed if isinstance(typed, str) and cell.data_type == "n" else ""
    return _struck(_shown(cell.value, cell.number_format or ""), cell.font.strike)


def _xls(data: bytes) -> Iterator[Block]:
    with needing_extra("library"):
        import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise ToolError(ENCRYPTED) from error

    def text(cell: Any) -> str:
        look, content = book.xf_list[cell.xf_index or 0], cell.value
        form = book.format_map[look.format_key].format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE and re.search(r"(?i)\[[hms]+]", form):  # a length of time
            content = timedelta(days=content)
        elif cell.ctype == xlrd.XL_CELL_DATE:
            content = xlrd.xldate_as_datetime(content, book.datemode)
            content = content.time() if cell.value < 1 else content
        elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
            content = xlrd.error_text_from_code[content] if cell.ctype == xlrd.XL_CELL_ERROR else bool(content)
        return _struck(_shown(content, form), book.font_list[look.font_index].struck_out)

    for sheet in book.sheets():
        rows = (list(map(text, cells)) for cells in sheet.get_rows())
        yield from section(sheet.name + _HIDDEN * bool(sheet.visibility), table(rows))


def _struck(text: str, is_struck: bool) -> str:
    return written([(text, Style.STRUCK)]) if is_struck and "~~" not in text else text


def _shown(content: object, number_format: str) -> str:
    if isinstance(content, bool):
        return str(content).upper()
    if isinstance(content, int | float):
        return _number(Decimal(f"{content:.15g}"), number_format)
    if isinstance(content, datetime):
        return content.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")
    unshown = "" if ":ss" in number_format.lower() else ":00"  # or twelve minutes could be read as twelve seconds
    if isinstance(content, time):
        return content.isoformat("seconds").removesuffix(unshown)
    if isinstance(content, timedelta):
        minutes, seconds = divmod(round(abs(content).total_seconds()), 60)
        return f"{'-' * (content.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(unshown)
    return str(content)


def _number(number: Decimal, number_format: str) -> str:
    """A minus stands for red or brackets, but a format may have its own words for it, such as DR."""
    forms = [""] if re.search(r"\[[<>=]", number_format) else number_format.split(";")
    size = _formatted(abs(number), forms[0])
    if number >= 0:
        return size
    own = _formatted(-number, forms[1]) if forms[1:] else ""
    return own if set(re.findall(r"[^\W\d]", own)) - set(size) else f"-{size}"


def _formatted(size: Decimal, form: str) -> str:
    """With its format's places, zeros, unit, currency and per cent. Under any rarer format, the number itself."""
    pieces = _FORMAT.findall(re.sub("(?i)general", f'"{size:f}"', form))
    digits, signs = [each[3] for each in pieces if each[3]], "".join(each[4] for each in pieces)
    slots = "".join(digits)
    if re.search(r"[A-Za-z/@.]", signs) or not (digits or "general" in form.lower()) or slots.endswith(","):
        return f"{size:f}"
    if len(digits) > 1:  # a phone number or a sort code
        code = f"{size:f}".zfill(len(slots.lstrip("#")))
        if not code.isdecimal() or len(code) != len(slots) or set(slots) - set("0#"):
            return f"{size:f}"
        rest = iter(code)
        return "".join("".join(islice(rest, len(each[3]))) or "".join(each) for each in pieces).strip()
    whole, _, places = slots.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        text = format(size * (100 if "%" in signs else 1), f"{',' * (',' in whole)}.{len(places)}f")
    text = text.zfill(whole.count("0") + len(places) + bool(places))
    text = re.sub(f"0{{0,{len(places) - len(places.rstrip('#?'))}}}$", "", text, count=1).rstrip(".")
    return "".join(text if each[3] else "".join(each) for each in pieces).strip()
