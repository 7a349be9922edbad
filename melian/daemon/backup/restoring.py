"""Puts a backup into an empty home. All of it is unpacked and checked aside before any of it takes its place."""

import json
import os
import shutil
import zipfile
import zlib
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from melian.config.home import Home
from melian.daemon import lock
from melian.daemon.backup.format import FORMAT, MANIFEST, WITHIN, Manifest, Saved, digest_of
from melian.daemon.backup.scratch import scratch
from melian.sdk.errors import MelianError
from melian.store import snapshots
from melian.store.guarding import stamps
from melian.store.inspection import damage, is_newer
from melian.store.sqlite import SqliteError, open_copy

_LARGEST_MANIFEST = 100_000_000
_NEWER = "was made by a newer Melian. Upgrade, then restore it."
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, SqliteError)


class _Refused(Exception):
    pass


def restore(home: Home, source: Path, now: datetime) -> tuple[Manifest, str]:
    """Also returns what became of the work that was in flight."""
    _require_empty(home, source)
    if not source.is_file():
        raise MelianError(f"There is no file {source}.")
    try:
        with zipfile.ZipFile(source) as archive, ExitStack() as undo:
            manifest = _manifest(archive, source)
            for folder in reversed([each for each in (home.root, *home.root.parents) if not each.exists()]):
                folder.mkdir(mode=0o700)
                undo.callback(_remove_if_empty, folder)
            if (size := sum(each.size for each in manifest.files.values())) > shutil.disk_usage(home.root).free:
                raise _Refused(f"swells to {size / 1e6:,.0f} MB, which is more than the disk has free.")
            with scratch(home.root) as staging:
                _unpack(archive, manifest, staging)
                closed = _check_database(Home(staging), manifest, now)
                with lock.holding(home):
                    undo.callback(home.lock.unlink)
                    _require_empty(home, source, staging)
                    home.stamp.unlink(missing_ok=True)
                    _move_in(staging, home, undo)
            undo.pop_all()
    except _Refused as error:
        raise MelianError(f"{source} {error} Nothing was restored.") from None
    except _DAMAGE as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ") if isinstance(error, ValidationError) else error
        raise MelianError(
            f"{source} is damaged, or is not a backup of Melian ({why}). Nothing was restored. Try an earlier one."
        ) from error
    except OSError as error:
        raise MelianError(f"Cannot restore {source}: {error.strerror or error}. Nothing was restored.") from error
    return manifest, closed


def _require_empty(home: Home, *apart_from: Path) -> None:
    allowed = {Path(os.path.realpath(path)) for path in (*home.passing, *apart_from)}
    for folder, folders, files in os.walk(home.root.resolve()):
        folders[:] = [name for name in folders if Path(folder, name) not in allowed]
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for name in (name for name in [*files, *links] if name != ".DS_Store" and Path(folder, name) not in allowed):
            raise MelianError(
                f"{home.root} is not empty (it holds {name}), and a restore overwrites nothing. "
                "Run `melian stop` and move it aside, or set MELIAN_HOME to a new folder. "
                "`melian recover FILE` puts back the database alone."
            )


def _manifest(archive: zipfile.ZipFile, source: Path) -> Manifest:
    members = archive.infolist()
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise ValueError("it is packed in another way")
    overlapping = sum(each.compress_size for each in members) > source.stat().st_size
    if overlapping or archive.getinfo(MANIFEST).file_size > _LARGEST_MANIFEST:
        raise ValueError("it swells beyond any real backup")
    with archive.open(MANIFEST) as file:
        described = json.loads(file.read(_LARGEST_MANIFEST))
    if isinstance(described, dict) and isinstance(described.get("format"), int) and described["format"] > FORMAT:
        raise _Refused(_NEWER)
    manifest = Manifest.model_validate(described)
    listed = sorted((WITHIN + name, saved.size) for name, saved in manifest.files.items())
    if listed != sorted((each.filename, each.file_size) for each in members if each.filename != MANIFEST):
        raise ValueError("its files are not those in its manifest")
    return manifest


def _unpack(archive: zipfile.ZipFile, manifest: Manifest, staging: Path) -> None:
    for name in manifest.folders:
        (staging / name).mkdir(parents=True, exist_ok=True)
    for name, saved in manifest.files.items():
        _unpack_file(archive, name, saved, staging / name)
    inside = staging.resolve()
    for name, end in manifest.links.items():  # last, so that nothing is written through one
        through_a_link = (inside / name).parent.resolve() != (inside / name).parent
        if through_a_link or os.path.normpath(Path(name).parent / end).split("/")[0] in ("", ".."):
            raise ValueError("a link leads out of the home")
        (inside / name).symlink_to(end)
    if not all(Path(os.path.realpath(inside / name)).is_relative_to(inside) for name in manifest.links):
        raise ValueError("a link leads out of the home")


def _unpack_file(archive: zipfile.ZipFile, name: str, saved: Saved, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o700 if saved.executable else 0o600, exist_ok=False)
    with archive.open(WITHIN + name) as member, path.open("wb") as file:
        shutil.copyfileobj(member, file)
    if digest_of(path) != saved.sha256:
        raise ValueError(f"the checksum of {name} is wrong")
    os.utime(path, (saved.modified, saved.modified))


def _check_database(staged: Home, manifest: Manifest, now: datetime) -> str:
    if staged.database.name not in manifest.files:
        return ""
    with closing(open_copy(staged.database)) as db:
        if fault := damage(db):
            raise ValueError(f"its database: {fault}")
        if is_newer(db):
            raise _Refused(_NEWER)
        closed = snapshots.stand_down(db, manifest.made, now)
    stamps.save(staged, stamps.stamp_anew(staged.database))
    return closed


def _move_in(staging: Path, home: Home, undo: ExitStack) -> None:
    home.root.chmod(0o700)
    for path in list(staging.iterdir()):
        place = home.root / path.name
        if place.is_dir() and any(place.iterdir()):  # only empty folders, or the backup itself
            _move_in(path, Home(place), undo)
        else:
            path.rename(place)
            undo.callback(shutil.rmtree if place.is_dir() and not place.is_symlink() else os.unlink, place)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
