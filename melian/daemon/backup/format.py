"""What a backup is, and how to look into one: a zip file that ends in `MARK`, with a manifest of all that it holds."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from melian.config.home import Home
from melian.daemon.backup.scratch import scratch

FORMAT = 1
MARK = b"A backup of Melian. `melian restore` reads it."
MANIFEST = "manifest.json"
WITHIN = "home/"
BLOCK = 1 << 20
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, OSError)
"""What a damaged backup raises."""


def _inside(name: str) -> str:
    if "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise ValueError("a path leads out of the home")
    return name


Name = Annotated[str, AfterValidator(_inside)]


class Saved(BaseModel):
    size: int = Field(ge=0)
    sha256: str
    modified: float = Field(ge=0, lt=1e11)
    executable: bool = False


class Manifest(BaseModel):
    format: int = FORMAT
    made: AwareDatetime
    files: dict[Name, Saved] = {}
    folders: list[Name] = []
    links: dict[Name, str] = {}
    left_out: dict[str, str] = {}
    """Each path, and why."""
    masked: list[str] = []
    """Files in which a secret was written over."""
    enter_again: list[str] = []
    """Keys of config.toml."""


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_backup(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            file.seek(-len(MARK), os.SEEK_END)
            return file.read() == MARK and zipfile.is_zipfile(file)
    except OSError:
        return False


def manifest_of(backup: Path) -> Manifest | None:
    try:
        with zipfile.ZipFile(backup) as archive:
            return Manifest.model_validate_json(archive.read(MANIFEST))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
        return None


@contextmanager
def database_of(backup: Path, home: Home) -> Iterator[Path]:
    """A passing copy, on the home's own disk. `backup` is a zip file, or a plain copy of the database."""
    with scratch(home.root) as folder, backup.open("rb") as file:
        if file.read(2) == b"PK":
            copy = Path(zipfile.ZipFile(file).extract(WITHIN + home.database.name, folder))
        else:
            copy = shutil.copyfile(backup, folder / home.database.name)
        copy.chmod(0o600)
        yield copy
