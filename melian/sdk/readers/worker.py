"""Picks a file's reader. As a process, it is the worker of `text_of`."""

from collections.abc import Callable, Iterator

from melian.sdk.errors import MelianError
from melian.sdk.processes import Json, work_on_job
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


def explained(error: Exception) -> str:
    return str(error) if isinstance(error, MelianError) else DAMAGED


def _steps(job: Json) -> Iterator[Json]:
    blocks = read(job["data"], job["suffix"]).blocks
    lines = [f"\n# {block.text}" if block.is_heading else block.text for block in blocks if block.text.strip()]
    yield {"text": well_formed("\n".join(lines).strip()).replace("\0", "")}


if __name__ == "__main__":
    work_on_job(_steps, explained)
