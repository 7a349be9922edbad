"""What a backup is: a zip file that ends in `MARK`, with a manifest of all that it holds."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

FORMAT = 1
MARK = b"A backup of Melian. `melian restore` reads it."
MANIFEST = "manifest.json"
WITHIN = "home/"
BLOCK = 1 << 20
LEVEL = 3
MOST_FILES = 200_000
NO_ROOM = "there is no room for it within backup.most_mb"
TOO_MANY = f"a backup holds {MOST_FILES:,} files and folders at most"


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
