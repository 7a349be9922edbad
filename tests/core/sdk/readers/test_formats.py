"""What is particular to one format."""

import csv
import io
import re
from pathlib import Path

import docx
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from reportlab.platypus import ListFlowable, Paragraph, Table

from melian.sdk.readers import pdf, worker
from melian.sdk.readers.blocks import Style, written
from melian.sdk.readers.office import delimited
from melian.sdk.readers.pdf_tables import Piece, rows, spaced
from tests.core.sdk.readers import samples


def text_of(data, suffix):
    return "\n".join(block.text for block in worker.read(data, suffix).blocks if block.text)


def printed(*parts):
    return [line.text for line in pdf.lines(pypdfium2.PdfDocument(samples.typeset(*parts))[0])]


def test_word_shows_its_numbers_and_accepted_changes_but_no_hidden_text():
    document = docx.Document()
    for step in ("Open", "Close"):
        document.add_paragraph(step, style="List Number").add_run(" secret").font.hidden = True
    changes = "<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins><w:r><w:t>June</w:t></w:r></w:ins>"
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')}>{changes}</w:p>"))
    merged = document.add_table(2, 3)
    merged.cell(0, 0).merge(merged.cell(0, 1)).text, merged.cell(0, 2).text, merged.cell(1, 1).text = "Sum", "19", "7"
    document.sections[0].footer.paragraphs[0].text = "Call 0800"
    assert text_of(samples.saved(document.save), ".docx") == (
        "June\n1. Open\n2. Close\nSum | | 19\n(blank) | 7\nPage footer\nCall 0800"
    )


def test_opendocument_shows_its_numbers_but_no_hidden_text():
    def items(*insides, more=""):
        return (
            f'<list style-name="clauses" {more}>{"".join(f"<list-item>{each}</list-item>" for each in insides)}</list>'
        )

    lists = items(f"<p>Rent</p>{items('<p>due</p>', '<p>late</p>')}", '<p>Pets<span style-name="hidden">x</span></p>')
    lists += items("<p>Keys</p>", more='continue-numbering="true"') + items("<p>Anew</p>")
    assert "\n1. Rent\n(a) due\n(b) late\n2. Pets\n3. Keys\n1. Anew\n" in text_of(samples.opendocument(lists), ".odt")


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
def test_a_cell_reads_as_its_format_shows_it(suffix):
    data = samples.accounts() if suffix == ".xlsx" else Path(__file__).with_name("accounts.xls").read_bytes()
    shown = " | ".join(text for _, _, text in samples.SHOWN)
    assert text_of(data, suffix) == f"Bills\n{shown}\n(blank) | ~~900~~ | 950 | Zoë"


def test_text_that_was_moved_off_its_line_is_raised_or_lowered():
    pieces = [("10", 0), ("-4", 8), (" of H", -1), ("2", -6), ("O", 0)]
    runs = "".join(
        f'<w:r><w:rPr><w:position w:val="{by}"/></w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'
        for text, by in pieces
    )
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    assert text_of(samples.saved(document.save), ".docx") == "10⁻⁴ of H₂O"
    assert text_of(rb"{\rtf1 10\up8 -4\up0\dn1  of H{\dn6 2}O}", ".rtf") == "10⁻⁴ of H₂O"


@pytest.mark.parametrize(
    ("role", "item"), [("presentation", "Pay"), ("", "<h3>Pay</h3>"), ("", "<table><tr><td>Pay</table>")]
)
def test_a_receipt_that_is_built_like_a_layout_keeps_its_columns(role, item):
    receipt = f'<table role="{role}"><tr><td>Item<td>Out<td>In<tr><td>{item}<td><td>40</table>'
    page = f"<table><tr><td>Shop<td>May<td>Help<tr><td><td>{receipt}<td></table>"
    assert text_of(page.encode(), ".html") == "Shop\nMay\nHelp\nItem | Out | In\nPay | | 40"


def test_a_list_keeps_its_own_numbers_and_letters():
    page = b"<ol start=4><li>Rent<li value=9>Pets</li><ol type=a><li>cats<li>dogs</ol><li>Keys</ol><ol type=I><li>End"
    assert text_of(page, ".html") == "4. Rent\n9. Pets\na. cats\nb. dogs\n10. Keys\nI. End"
    items = '<list-item start-value="9"><p>Pets</p></list-item><list-item><p>Keys</p></list-item>'
    assert "\n9. Pets\n10. Keys\n" in text_of(
        samples.opendocument(f'<list style-name="clauses">{items}</list>'), ".odt"
    )


def test_a_banks_xls_may_be_a_page_or_text():
    assert samples.ROWS in text_of(samples.html(), ".xls")
    assert text_of(b"Payee\tOut\nShop\t4,50\n", ".xls") == "Payee | Out\nShop | 4,50"


@pytest.mark.parametrize("look", ["vertical-align: super", "position: relative; top: -0.33em"])
def test_a_style_sheet_can_raise_and_strike(look):
    page = f"<style>.a {{{look}}} span.b {{text-decoration: line-through}}</style>"
    assert text_of(f"{page}10<span class=a>6</span> <span class=b>no</span>".encode(), ".html") == "10⁶ ~~no~~"


@pytest.mark.parametrize("names", ["LEFT", "CENTER", "RIGHT"])
@pytest.mark.parametrize("values", ["LEFT", "CENTER", "RIGHT"])
def test_a_printed_value_stays_in_its_column_however_it_is_aligned(names, values):
    cells = [["", "Out", "In", "Left"], ["Rent", "950", "", "50"], ["Pay", "", "2,000", "2,050"], ["", "", "", "9"]]
    table = Table(cells, [110] * 4, style=[("ALIGN", (1, 0), (-1, 0), names), ("ALIGN", (1, 1), (-1, -1), values)])
    assert printed("Before", table, "After") == [
        "Before",
        "(blank) | Out | In | Left",
        "Rent | 950 | | 50",
        "Pay | | 2,000 | 2,050",
        "(blank) | | | 9",
        "After",
    ]


def test_a_printed_power_is_raised_whole():
    assert printed("Ca<super>2+</super> rose 10<super>1.5</super> or 10<super>6</super>-fold") == [
        "Ca²⁺ rose 10^(1.5) or 10⁶-fold"
    ]


def test_printed_lists_glossaries_and_underlining_are_left_as_prose():
    meaning = "the sum that the tenant pays on the first day of each month, " * 3
    glossary = Table(
        [[term, Paragraph(meaning)] for term in ("Rent", "Fee")], [80, 300], style=[("VALIGN", (0, 0), (-1, -1), "TOP")]
    )
    steps = ListFlowable([Paragraph("Open it"), Paragraph("Close it")], leftIndent=40, bulletFormat="%s.")
    lines = printed(steps, "It is <u>very</u> simple, and this line is long enough to part the two.", glossary)
    assert len(lines) > 6 and not re.search(r"\||~~", " ".join(lines))


@given(st.lists(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 60)), min_size=1, max_size=5), max_size=8))
def test_no_printed_word_is_lost_or_moved_to_another_row(layout):
    lines, wanted = [], []
    for number, spans in enumerate(layout):
        words, right = [], 0
        for gap, width in spans:
            words.append(Piece(f"w{number}x{len(words)}", right + gap, right := right + gap + width))
        lines.append(spaced(words, 10, -12 * number))
        wanted.append(sorted(word.text for word in words))
    found = rows(lines)
    assert {at: sorted(re.findall(r"w\w+", row.text)) for at, row in found.items()} == {at: wanted[at] for at in found}


@given(st.lists(st.tuples(st.text("ab 1", max_size=4), st.sampled_from([*Style, Style.PLAIN])), max_size=8))
def test_no_style_loses_a_letter(runs):
    kept = re.findall("[ab1¹₁]", written(runs))
    assert len(kept) == len("".join(text for text, _ in runs).replace(" ", ""))


@given(st.lists(st.lists(st.text('ab"é\n', max_size=4), min_size=3, max_size=3), min_size=1), st.sampled_from(",;\t|"))
def test_any_table_comes_back_from_csv(cells, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(cells)
    assert [row for _, row in delimited.rows(text.getvalue())] == [list(map(str.strip, row)) for row in cells]


@given(st.lists(st.sampled_from(["{", "}", r"\b ", r"\strike ", r"\par ", r"\cell ", r"\row ", r"\pard ", "word "])))
def test_rtf_loses_no_word_before_its_end(pieces):
    body = "".join(pieces)
    depths = [body[:at].count("{") - body[:at].count("}") for at in range(len(body) + 1)]
    body = "{" * -min(depths) + body + "}" * (depths[-1] - min(depths))
    assert text_of(rb"{\rtf1 %b}" % body.encode(), ".rtf").count("word") == pieces.count("word ")
