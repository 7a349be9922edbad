"""Each format is made by the daemon, and opened again."""

import io
import re
import zipfile
from datetime import datetime

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from PIL import Image

FORMATS = ["docx", "pdf", "pptx", "xlsx"]
CHART = "```chart bar Harvest\nMonth,=1+1,Beans\n=2+2,3,1\n{=3+3},8,4.5\n```"
REPORT = f"""# Garden
For the committee

## Summary
It was **good** and *wet*. See [the site](https://example.com/a?b=1&c=2).

- Tomatoes
  - Cherry

3. Dig
4. Sow

| Item | Cost |
|---|---|
| Seeds | 12.50 |

![A glow](photo.jpg)

{CHART}
"""


@pytest.fixture(scope="module", autouse=True)
def photo(shared):
    facts = Image.Exif()
    facts[0x0112], facts[0x010F] = 6, "SecretCamera"  # on its side
    Image.new("RGB", (300, 200), "orange").save(shared.home.workspace / "photo.jpg", exif=facts)


def text_in(path):
    if path.suffix == ".pdf":
        return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))
    if path.suffix == ".xlsx":
        rows = (row for sheet in openpyxl.load_workbook(path) for row in sheet.values)
        return "\n".join(str(value) for row in rows for value in row if value is not None)
    if path.suffix == ".docx":
        paragraphs = docx.Document(path).element.body.xpath(".//w:p")
    else:
        paragraphs = [each for slide in pptx.Presentation(path).slides for each in slide.element.xpath(".//a:p")]
    return "\n".join(each.text for each in paragraphs)


def chart_data(path):
    with zipfile.ZipFile(path) as package:
        (name,) = [name for name in package.namelist() if name.endswith(".xlsx")]
        return openpyxl.load_workbook(io.BytesIO(package.read(name))).active


def test_a_word_file_has_real_styles_lists_links_and_a_chart(make):
    path, _ = make("docx", REPORT)
    file = docx.Document(path)
    by_text = {each.text: each for each in file.paragraphs}
    assert [by_text[text].style.name for text in ("Garden", "Summary")] == ["Heading 1", "Heading 2"]
    prose = by_text["It was good and wet. See the site."]
    assert [run.text for run in prose.runs if run.bold] == ["good"]
    assert [run.text for run in prose.runs if run.italic] == ["wet"]
    assert prose.hyperlinks[0].url == "https://example.com/a?b=1&c=2"
    places = [by_text[text]._p.pPr.numPr for text in ("Tomatoes", "Cherry", "Dig", "Sow")]
    assert [place.ilvl.val for place in places] == [0, 1, 0, 0]
    numbered = file.part.numbering_part.element.num_having_numId(places[3].numId.val)
    assert numbered.xpath(".//w:startOverride/@w:val") == ["3"]
    assert [[cell.text for cell in row.cells] for row in file.tables[0].rows] == [["Item", "Cost"], ["Seeds", "12.50"]]
    assert file.inline_shapes[0].height > file.inline_shapes[0].width
    assert not any(b"SecretCamera" in part.blob for part in file.part.package.iter_parts())
    assert [(cell.value, cell.data_type) for cell in chart_data(path)["A"][1:]] == [("=2+2", "s"), ("{=3+3}", "s")]


def test_slides_have_titles_a_picture_and_a_native_chart(make):
    path, _ = make("pptx", REPORT)
    slides = list(pptx.Presentation(path).slides)
    assert {slide.shapes.title.text for slide in slides[1:]} == {"Summary"}
    assert [shape.text for shape in slides[0].shapes] == ["Garden", "For the committee"]
    shapes = [shape for slide in slides for shape in slide.shapes]
    (chart,) = [shape.chart for shape in shapes if shape.has_chart]
    assert [(each.name, each.values) for each in chart.series] == [("=1+1", (3, 8)), ("Beans", (1, 4.5))]
    assert {cell.data_type for row in chart_data(path) for cell in row} == {"s", "n"}
    assert [shape.image.size for shape in shapes if hasattr(shape, "image")] == [(200, 300)]
    assert all(len({shape.shape_id for shape in slide.shapes}) == len(slide.shapes) for slide in slides)


def test_a_pdf_has_its_text_link_picture_and_chart(make):
    path, said = make("pdf", REPORT, name="Garden.PDF")
    assert said == "Made documents/Garden.pdf."
    assert all(each in text_in(path) for each in ("It was good and wet.", "Cherry", "4. Sow", "12.50", "Beans"))
    assert b"/URI (https://example.com/a?b=1&c=2)" in path.read_bytes()
    images = [each for page in pypdfium2.PdfDocument(path) for each in page.get_objects([3])]
    assert [each.get_px_size() for each in images] == [(200, 300)]


def test_a_cell_is_a_number_or_date_only_if_nothing_is_lost_and_a_formula_only_if_marked(make):
    cells = {
        "12": 12,
        "-3.50": -3.5,
        "$1,200.50": 1200.5,
        "7%": 0.07,
        "2027-01-13": datetime.fromisoformat("2027-01-13"),
        **{text: text for text in ("007", "2025550123", "+447700900123", "1e5", "1,5", "01/02/2027", "2027-02-30")},
        **{text: text for text in ("0.1234567890123456789", "=1+1", "{=1+1}", "@SUM(1)", "-2+3", "http://a.example")},
        "`42`": "42",
    }
    rule = "|".join("-" * len(cells))
    path, _ = make("xlsx", f"# =A1/'b'\n|{'|'.join('=1' for _ in cells)}|\n|{rule}|\n|{'|'.join(cells)}|\n|`=A2*2`|")
    (sheet,) = openpyxl.load_workbook(path)
    assert [cell.value for cell in sheet[2]] == list(cells.values())
    assert [(cell.coordinate, cell.value) for row in sheet for cell in row if cell.data_type == "f"] == [
        ("A3", "=A2*2")
    ]
    assert [cell.number_format for cell in sheet[2][1:4]] == ["0.00", '"$"#,##0.00', "0%"]
    assert sheet.title == "=A1 b"


def test_a_workbook_has_a_sheet_for_each_table_a_native_chart_and_its_notes(make):
    path, _ = make("xlsx", f"{REPORT}\n|Code|\n|-|\n|007|\n|123|\n\n```chart pie =Summary!A1\na,b\n<r><f></r>,1\n```")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Summary", "Harvest", "Summary 2", "=Summary A1", "Notes"]
    assert list(book["Summary 2"].values) == [("Code",), ("007",), ("123",)]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert book["Harvest"]._charts[0].series[1].val.numRef.f == "Harvest!$C$2:$C$3"
    assert book["=Summary A1"]._charts[0].title.tx.strRef is None
    assert book["=Summary A1"]["A2"].value.strip() == "<r><f></r>"
    assert len(book["Notes"]._images) == 1


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_text_and_long_content_lose_nothing(make, format):
    awkward = ["<b>a</b> &lt; <font>", "2*3*4", "Καλημέρα", "Привет"]
    rows = "\n".join(f"|row{number}.|x|" for number in range(120))
    wide = "|" + "|".join(f"col{number}." for number in range(20)) + "|\n|" + "-|" * 20
    path, _ = make(
        format,
        "\ufeff# Ti\x00tle\r\n\r\nbe\x07ll\x1b[31m \ud83d\r\n\r\n"
        + "\n\n".join(awkward).replace("&", "&amp;")
        + f"\n\n|A|B|\n|-|-|\n|short|\n|one|two|surplus|\n||\n|tall|{'cell ' * 2_000}celltail|\n{rows}\n\n{wide}\n\n"
        + "".join(f"- point{number}.\n" for number in range(40))
        + f"\n{'word ' * 2_000}wordtail",
    )
    text = text_in(path)
    for each in ("Title", "bell", "short", "surplus", "celltail", "wordtail", *awkward):
        assert each in text
    for stem, many in {"row": 120, "point": 40, "col": 20}.items():
        assert set(re.findall(rf"{stem}(\d+)\.", text)) == set(map(str, range(many)))
    assert (text.count("cell"), text.count("word")) == (2_001, 2_001)
    if format == "pptx":
        deck = pptx.Presentation(path)
        assert len(deck.slides) > 20
        assert all(shape.top + shape.height <= deck.slide_height for slide in deck.slides for shape in slide.shapes)


def test_right_to_left_text_is_marked_in_word_and_ordered_in_a_pdf(make):
    (paragraph,) = docx.Document(make("docx", "שלום world 你好 😀")[0]).paragraphs
    assert [(run.text, run.font.rtl) for run in paragraph.runs] == [("שלום ", True), ("world 你好 😀", None)]
    page = pypdfium2.PdfDocument(make("pdf", "אב (ג) \u2067ד\u2069")[0])[0].get_textpage()
    left = {page.get_text_range(place, 1): page.get_charbox(place)[0] for place in range(page.count_chars())}
    assert left["א"] > left["ב"] > left["ג"] > left["ד"] > 300


def test_a_pdf_names_the_characters_that_it_cannot_show(make):
    path, said = make("pdf", "Fine ✓ \U0010fffd\U000e0001 and \U00050000")
    assert "“?” for U+10FFFD U+50000," in said
    assert "Fine ✓ ? and ?" in text_in(path)


def test_an_image_that_cannot_be_used_is_named_and_the_rest_goes_on(make, shared, tmp_path):
    workspace = shared.home.workspace
    Image.new("RGB", (9, 9)).save(tmp_path / "private.png")
    Image.new("1", (10_000, 10_000)).save(workspace / "swells.png")
    (workspace / "link.png").symlink_to(tmp_path / "private.png")
    (workspace / "cut.jpg").write_bytes((workspace / "photo.jpg").read_bytes()[:400])
    reasons = {
        "link.png": "outside the workspace",
        "../config.toml": "Melian's own files",
        "swells.png": "80 megapixels",
        "cut.jpg": "damaged",
        "absent.png": "no such file",
        "http://127.0.0.1:1/a.png": "fetch_image",
    }
    path, said = make("docx", "Text\n\n" + "".join(f"![]({name})" for name in (*reasons, "photo.jpg")))
    faults = said.split("The image ")[1:]
    assert all(name in fault and why in fault for fault, (name, why) in zip(faults, reasons.items(), strict=True))
    assert len(docx.Document(path).inline_shapes) == 1


def test_a_name_stays_in_the_folder_and_replaces_nothing(make, shared, tmp_path):
    first, _ = make("xlsx", "one", name="../../.Ωμέγα\n/plan.xlsx")
    (first.parent / "Ωμέγα-plan-2.xlsx").symlink_to(tmp_path / "planted")
    second, _ = make("XLSX", "two", name="Ωμέγα plan")
    assert first == shared.home.workspace / "documents" / "Ωμέγα-plan.xlsx"
    assert (second.name, text_in(first), text_in(second)) == ("Ωμέγα-plan-3.xlsx", "one", "two")
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (" \n", "nothing to put"),
        ("> " * 100 + "deep", "nested"),
        ("```chart bar\na,b\nc,lots\n```", "“lots” in the chart is not a number"),
        ("```chart pie\na,b\nc,-1\n```", "above zero"),
        ("```chart radar\na,b\nc,1\n```", "chart line"),
        ("x" * 40_000, "32,767"),
    ],
    ids=lambda each: each[:14],
)
def test_what_cannot_be_made_says_why_and_leaves_nothing(shared, content, why):
    result = shared.call("create_document", name="Refused", format="xlsx", content=content)
    assert not result["ok"] and why in result["result"]
    assert not list(shared.home.workspace.glob("documents/Refused*"))


@pytest.mark.parametrize("shape", ["{}", "# Costs\n```csv\n{}\n```"])
def test_csv_becomes_a_spreadsheets_table(make, shape):
    path, _ = make("xlsx", shape.format('Item,Cost\n"Rent, May",900\n=1+1,`=B2*2`') + "\n\nDear Sam,\nhere, at last")
    table, notes = openpyxl.load_workbook(path)
    assert list(table.values) == [("Item", "Cost"), ("Rent, May", 900), ("=1+1", "=B2*2")]
    assert [cell.data_type for cell in table[3]] == ["s", "f"]
    assert list(notes.values)[-1] == ("Dear Sam,\nhere, at last",)
