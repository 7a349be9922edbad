"""Which backups, and which old copies of the database, hold a phrase."""

import asyncio
import shutil
import zipfile
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path

from melian.config.home import Home
from melian.daemon.backup.format import UNREADABLE, WITHIN, Manifest, database_of, is_backup, manifest_of
from melian.daemon.backup.scratch import scratch
from melian.daemon.erasing.files import FileSearch, in_raw_bytes
from melian.sdk import Erasable, Phrase
from melian.store import erasure
from melian.store.sqlite import SqliteError, look_at


async def backup_holds(
    backup: Path, home: Home, search: FileSearch, erasable: Sequence[Erasable], staying: Collection[str]
) -> bool | None:
    """None if it is too damaged to tell. Files that are `staying` in the home would be in the next one too."""
    try:
        if (manifest := await asyncio.to_thread(manifest_of, backup)) is None:
            return None
        if await asyncio.to_thread(_database_holds, backup, home, search.phrase, erasable):
            return True
        return await _files_hold(backup, manifest, home, search, staying)
    except (*UNREADABLE, SqliteError):
        return None


def copy_holds(copy: Path, phrase: Phrase, erasable: Sequence[Erasable]) -> bool:
    """For a plain copy of the database, or its log."""
    with suppress(SqliteError), closing(look_at(copy, with_its_log=False)) as db:
        if erasure.holds(db, phrase, erasable):
            return True
    return in_raw_bytes(copy, phrase)


def backups_in(home: Home) -> list[Path]:
    return [path for path in home.root.rglob("*.zip") if is_backup(path)]


def _database_holds(backup: Path, home: Home, phrase: Phrase, erasable: Sequence[Erasable]) -> bool:
    with database_of(backup, home) as copy, closing(look_at(copy)) as db:
        return erasure.holds(db, phrase, erasable)


async def _files_hold(
    backup: Path, manifest: Manifest, home: Home, search: FileSearch, staying: Collection[str]
) -> bool:
    with zipfile.ZipFile(backup) as archive, scratch(home.root) as folder:
        for name, saved in manifest.files.items():
            if name == home.database.name or name in staying:
                continue
            if search.phrase.is_in(Path(name).name):
                return True
            if (verdict := search.verdicts.get(saved.sha256)) is None:
                copy = folder / Path(name).name
                with archive.open(WITHIN + name) as member, copy.open("wb") as file:
                    await asyncio.to_thread(shutil.copyfileobj, member, file)
                verdict = await search.holds(copy)
                copy.unlink()
            if verdict is True:
                return True
    return False
