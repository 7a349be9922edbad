"""A PDF's lines, with their type sizes and its bookmarks. Only the worker imports this."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from melian.sdk import ToolError, needing_extra
from melian_library.layout import Layout, Line
from melian_library.passages import Packer

with needing_extra("library"):
    import pypdfium2
    from pypdfium2 import raw

    from melian.sdk.readers.pdf import lines

MOST_PAGES = 20_000
_MARGIN = 0.11  # of a page's height
_LITTLE_TEXT = 300  # characters, as in a stamp on a scan
_NO_TITLE = re.compile(r"(?i)^\W*(untitled|unknown|anonymous|microsoft \w+ -|(document|slide) ?\d*$|$)|\.[a-z]{3,4}$")


def read(path: Path) -> Iterator[dict[str, Any]]:
    try:
        file = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.I):
            raise ToolError("It is encrypted. Open it, and save or print a copy without a password.") from error
        raise
    if len(file) > MOST_PAGES:
        raise ToolError(f"It has over {MOST_PAGES:,} pages. Split it.")
    pages, scans = dict[int, list[Line]](), set[int]()
    for number in range(1, len(file) + 1):
        with closing(file[number - 1]) as page:
            pages[number] = list(_lines(page))
            if _is_scan(page, sum(len(line.text) for line in pages[number])):
                scans.add(number)
    layout, outline, packer = Layout(pages), _outline(file), Packer()
    title = file.get_metadata_value("Title")
    yield {"title": layout.title() if _NO_TITLE.search(title) else title, "pages": len(pages), "parts": len(pages)}
    for number in pages:
        passages = packer.pack(layout.blocks(number, outline[number]))
        yield {"passages": passages} | ({"scan_under": packer.heading} if number in scans else {})


def _lines(page: Any) -> Iterator[Line]:
    _, low, _, high = page.get_bbox()
    margin, above, printed = (high - low) * _MARGIN, math.inf, list(lines(page))
    for place, (words, (size, height), last, is_row, columns) in enumerate(printed):
        outermost = place < 3 or place >= len(printed) - 3
        is_wide_row = words.count(" | ") >= 2  # a table's head is repeated too, and is no running head
        at_edge = outermost and not is_wide_row and not low + margin < height < high - margin
        opens = is_row or not -size < above - height < size * 1.45
        yield Line(words, min(size, last.size), opens, at_edge, columns)
        above = math.inf if is_row else last.height


def _is_scan(page: Any, characters: int) -> bool:
    if characters > _LITTLE_TEXT:
        return False
    if not characters:  # its letters may be drawn as shapes
        return bool(raw.FPDFPage_CountObjects(page))
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    return bool(sum((right - left) * (top - low) for left, low, right, top in boxes) > math.prod(page.get_size()) / 2)


def _outline(file: Any) -> dict[int, list[str]]:
    titles = defaultdict(list)
    for bookmark in file.get_toc():
        if (target := bookmark.get_dest()) and (index := target.get_index()) is not None:
            titles[index + 1].append(bookmark.get_title())
    return titles
