"""Takes the database out of a backup, to be looked at or put back."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from melian.config.home import Home
from melian.daemon.backup.format import WITHIN
from melian.daemon.backup.scratch import scratch

UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, OSError)
"""What a damaged backup raises."""


@contextmanager
def database_of(backup: Path, home: Home) -> Iterator[Path]:
    """A passing copy, on the home's own disk. `backup` is a zip file, or a plain copy of the database."""
    with scratch(home.root) as folder:
        copy = folder / home.database.name
        with backup.open("rb") as file:
            packed = file.read(2) == b"PK"
        if packed:
            with (
                zipfile.ZipFile(backup) as archive,
                archive.open(WITHIN + copy.name) as member,
                copy.open("wb") as file,
            ):
                shutil.copyfileobj(member, file)
        else:
            shutil.copyfile(backup, copy)
        copy.chmod(0o600)
        yield copy
