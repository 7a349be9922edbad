"""A file's stamp is its time and size, by which a change to it is noticed."""

import os
from contextlib import suppress
from pathlib import Path

_DEEPEST = 20


def stamp(path: Path) -> str:
    try:
        return stamp_of(path.lstat())
    except OSError:
        return ""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_size}"


def listing(root: Path, suffixes: tuple[str, ...] = ("",)) -> dict[str, str]:
    """Each file's path and stamp. Links are not followed, and what is hidden is passed over."""
    found, folders = {}, [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False) and folder.count("/") < _DEEPEST:
                    folders.append(f"{folder}{entry.name}/")
                elif entry.name.lower().endswith(suffixes) and entry.is_file(follow_symlinks=False):
                    with suppress(OSError):
                        found[folder + entry.name] = stamp_of(entry.stat())
    return found
