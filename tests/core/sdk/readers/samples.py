"""One page in each format: a power, a price that was struck out, a table with empty cells, and a page header."""

import io
import zipfile
from datetime import date, time
from email.message import EmailMessage

import docx
import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

RUNS = [
    ("Count 10", ""),
    ("6", "sup"),
    (" in H", ""),
    ("2", "sub"),
    ("O for ", ""),
    ("900", "strike"),
    ("950 café", ""),
]
SENTENCE = "Count 10⁶ in H₂O for ~~900~~ 950 café"
CELLS = [["", "Spring", "Autumn"], ["Gas", "", "12"], ["Water", "7", "31"]]
ROWS = "(blank) | Spring | Autumn\nGas | | 12\nWater | 7 | 31"
HEADER = "Policy AX2291"


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


def runs(**forms):
    return "".join(forms.get(style or "plain", "{}").replace("{}", text) for text, style in RUNS)


def rows(row, cell):
    return "".join(row.replace("{}", "".join(cell.replace("{}", text) for text in cells)) for cells in CELLS)


def marked_up():
    return runs(sup="<sup>{}</sup>", sub="<sub>{}</sub>", strike="<strike>{}</strike>")


def html():
    return f"<header>{HEADER}</header><p>{marked_up()}</p><table>{rows('<tr>{}</tr>', '<td>{}</td>')}</table>".encode()


def word():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = HEADER
    paragraph = document.add_paragraph()
    for text, style in RUNS:
        font = paragraph.add_run(text).font
        if style:
            setattr(font, {"sup": "superscript", "sub": "subscript"}.get(style, style), True)
    for row, texts in zip(document.add_table(3, 3).rows, CELLS, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return saved(document.save)


def workbook():
    book = openpyxl.Workbook()
    fonts = {"sup": {"vertAlign": "superscript"}, "sub": {"vertAlign": "subscript"}, "strike": {"strike": True}}
    book.active["A1"] = CellRichText([TextBlock(InlineFont(**fonts.get(style, {})), text) for text, style in RUNS])
    book.active.oddHeader.center.text = HEADER
    for cells in CELLS:
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in cells])
    return saved(book.save)


SHOWN = [
    ("dd/mm/yy", date(2025, 2, 1), "2025-02-01"),
    ('"£"#,##0.00', 1234.5, "£1,234.50"),
    ("0.0%", 0.125, "12.5%"),
    ("00000", 42, "00042"),
    ("General", 0.1 + 0.2, "0.3"),
    ("General", -1200, "-1200"),
    ('General" mg"', 5, "5 mg"),
    ("#,##0.###", 300, "300"),
    ("0.0#", 2.5, "2.5"),
    ("#,##0.00;[Red](#,##0.00)", -1234.5, "-1,234.50"),
    ('0.00" CR";0.00" DR"', -20, "20.00 DR"),
    ("00-00-00", 40712, "04-07-12"),
    ('0#" "##" "##" "##" "##', 612345678, "06 12 34 56 78"),
    ("[h]:mm", 1.5, "36:00"),
    ("mm:ss", time(0, 12), "00:12:00"),
    ("hh:mm", time(9, 30), "09:30"),
    ("General", True, "TRUE"),
]


def accounts():
    """accounts.xls is this, as LibreOffice saves it."""
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Bills")
    for column, (form, value, _) in enumerate(SHOWN, start=3):
        sheet.cell(5, column, value).number_format = form
    sheet["D6"], sheet["E6"], sheet["F6"] = 900, 950, "Zoë"
    sheet["D6"].font = Font(strike=True)
    return saved(book.save)


def rtf():
    text = runs(sup=r"{\super {}}", sub=r"{\sub {}}", strike=r"\strike {}\strike0 ").replace("é", r"\'e9")
    table = rows(r"\trowd\cellx900\cellx1800\cellx2700 {}\row ", r"\pard\intbl {}\cell ")
    return (r"{\rtf1\ansi\ansicpg1252{\header " + HEADER + r"\par}\pard " + text + r"\par " + table + "}").encode()


def opendocument(more=""):
    looks = {"sup": 'text-position="super 58%"', "sub": 'text-position="sub 58%"', "hidden": 'display="none"'}
    looks["strike"] = 'text-line-through-style="solid"'
    styles = "".join(f'<style name="{name}"><text-properties {look}/></style>' for name, look in looks.items())
    styles += (
        '<list-style name="clauses"><list-level-style-number num-format="1" num-suffix="."/>'
        '<list-level-style-number num-format="a" num-prefix="(" num-suffix=")"/></list-style>'
    )
    text = runs(**{name: f'<span style-name="{name}">{{}}</span>' for name in looks})
    table = rows("<table-row>{}</table-row>", "<table-cell><p>{}</p></table-cell>")
    body = f"<body><text><p>{text}</p><table>{table}</table>{more}</text></body>"
    page = f"<master-styles><master-page><header><p>{HEADER}</p></header></master-page></master-styles>"
    return zipped({"content.xml": f"<document>{body}</document>", "styles.xml": f"<document>{styles}{page}</document>"})


def slides():
    looks = {"plain": "", "sup": 'baseline="30000"', "sub": 'baseline="-25000"', "strike": 'strike="sngStrike"'}
    text = runs(**{name: f"<r><rPr {look}/><t>{{}}</t></r>" for name, look in looks.items()})
    table = rows("<tr>{}</tr>", "<tc><p><r><t>{}</t></r></p></tc>")
    link = '<Relationships><Relationship Id="a" Type="x/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format("officeDocument", "ppt/deck.xml"),
            "ppt/_rels/deck.xml.rels": link.format("slide", "one.xml"),
            "ppt/deck.xml": '<presentation><sldIdLst><sldId id="a"/></sldIdLst></presentation>',
            "ppt/one.xml": f"<sld><sp><p><r><t>{HEADER}</t></r></p><p>{text}</p></sp><tbl>{table}</tbl></sld>",
        }
    )


def mail():
    message = EmailMessage()
    message["From"], message["Subject"] = "José <jose@example.org>", "Bills"
    message.set_content("Open this in a browser.")
    message.add_alternative(html().decode(), subtype="html", cte="base64")
    message.add_attachment(b"%PDF", "application", "pdf", filename="bill.pdf")
    return bytes(message)


def typeset(*parts):
    style = getSampleStyleSheet()["Normal"]
    flow = [Paragraph(each, style) if isinstance(each, str) else each for each in parts]
    return saved(lambda file: SimpleDocTemplate(file).build(flow))


def pdf():
    return typeset(HEADER, marked_up(), Table(CELLS))


PAGES = {
    "a.docx": word,
    "a.eml": mail,
    "a.html": html,
    "a.odt": opendocument,
    "a.pdf": pdf,
    "a.pptx": slides,
    "a.rtf": rtf,
    "a.xlsx": workbook,
}
