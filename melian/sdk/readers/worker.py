"""Picks a file's reader. As a process, it reads the file on its input and prints its text, or an error, as JSON."""

import json
import sys
from collections.abc import Callable

from melian.sdk.errors import MelianError
from melian.sdk.processes import limit_worker
from melian.sdk.readers import DAMAGED, FORMATS, epub, html, mail, plain
from melian.sdk.readers.blocks import Document
from melian.sdk.readers.office import opendocument, rtf, sheets, slides, word
from melian.sdk.text import well_formed

_READERS: dict[str, Callable[[bytes], Document]] = {
    "CSV": sheets.read_csv,
    "DOCX": word.read,
    "EML": mail.read,
    "EPUB": epub.read,
    "HTML": html.read,
    "Markdown": plain.read_markdown,
    "OpenDocument": opendocument.read,
    "PPTX": slides.read,
    "RTF": rtf.read,
    "text": plain.read,
    "XLS": sheets.read_workbook,
    "XLSX": sheets.read_workbook,
}


def read(data: bytes, suffix: str) -> Document:
    """This blocks, and a damaged file may make it raise anything."""
    return _READERS[FORMATS[suffix.lower()]](data)


def _text(document: Document) -> str:
    lines = [f"\n# {block.text}" if block.is_heading else block.text for block in document.blocks if block.text.strip()]
    return well_formed("\n".join(lines).strip()).replace("\0", "")


if __name__ == "__main__":
    limit_worker(int(sys.argv[2]))
    try:
        answer = {"text": _text(read(sys.stdin.buffer.read(), sys.argv[1]))}
    except Exception as error:
        answer = {"error": str(error) if isinstance(error, MelianError) else DAMAGED}
    json.dump(answer, sys.stdout)
