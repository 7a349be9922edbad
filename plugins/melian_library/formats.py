"""Which files the library takes."""

import hashlib
import os
from pathlib import Path

from melian.sdk import ToolError, readers

FORMATS = readers.FORMATS | {".pdf": "PDF"}
KINDS = "PDF, EPUB, DOCX, XLSX, PPTX, OpenDocument, RTF, CSV, EML, Markdown, HTML and text"
_MEGABYTES = {"PDF": 1_000, "EPUB": 500, "DOCX": 500, "PPTX": 500, "OpenDocument": 500}
_MEGABYTES_OF_TEXT = 50
_MOST_FILES = 50_000


def files_in(path: Path) -> list[Path]:
    """With any folder that cannot be read, so that it is named. Hidden files and Word's lock files are left out."""
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [path]
    found = list[Path]()
    for folder, folders, names in os.walk(path, onerror=lambda error: found.append(Path(error.filename))):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found.extend(Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        if len(found) > _MOST_FILES:
            raise ToolError(f"{path} holds over {_MOST_FILES:,} files. Add the folders inside it one at a time.")
    return found


def digest_of(path: Path) -> str:
    """Refuses what cannot be added."""
    try:
        size = path.stat().st_size
        if not os.access(path, os.R_OK):
            raise ToolError("Melian is not allowed to read it. Change its permissions.")
        if not (kind := FORMATS.get(path.suffix.lower())) or not path.is_file():
            raise ToolError(f"The library takes {KINDS} files.")
        if size > (most := _MEGABYTES.get(kind, _MEGABYTES_OF_TEXT)) * 1_000_000:
            raise ToolError(f"It is over {most:,} MB. Split it.")
        if not size:
            raise ToolError("It is empty.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ToolError(f"{error.strerror}.") from error
