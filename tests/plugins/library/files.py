"""Documents for the library to read."""

import zipfile

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

BOILER = [
    ["# Safety", "Shut the gas valve before you take off the casing."],
    ["# Pressure", "The gauge should show 1.5 bar when the boiler is cold.", "Top it up through the filling loop."],
    ["# Frost", "Leave the thermostat at seven degrees in winter, so that no pipe bursts."],
]


def write_pdf(path, pages, title="", head="", **options):
    """A line that starts with "# " is set large, and one with "@ " gets a bookmark."""
    canvas = Canvas(str(path), A4, **options)
    if title:
        canvas.setTitle(title)
    for number, lines in enumerate(pages, start=1):
        canvas.setFont("Helvetica", 9)
        canvas.drawString(50, 810, head)
        for place, line in enumerate(lines):
            canvas.setFont("Helvetica", 15 if line.startswith("# ") else 11)
            canvas.drawString(50, 720 - 14 * place, line.lstrip("#@ "))
            if line.startswith("@ "):
                canvas.bookmarkPage(line)
                canvas.addOutlineEntry(line[2:], line)
        canvas.setFont("Helvetica", 9)
        canvas.drawString(280, 30, f"Page {number + 40}")
        canvas.showPage()
    canvas.save()
    return path


def write_epub(path, title, chapters, extra=None):
    """The chapters are stored in reverse, so that only the spine gives their order."""
    items = "".join(f'<item id="c{n}" href="text/part%20{n}.xhtml"/>' for n in range(len(chapters)))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(chapters)))
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="book/index.opf"/></rootfiles></container>',
        "book/index.opf": '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>{title}</dc:title></metadata><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for number, body in reversed(list(enumerate(chapters))):
        files[f"book/text/part {number}.xhtml"] = f"<html><head><title/></head><body>{body}</body></html>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in (files | (extra or {})).items():
            archive.writestr(name, text)
    return path
