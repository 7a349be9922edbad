"""Which files a backup has room for, when it cannot have them all."""

import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from melian.config.home import Home
from melian.daemon.backup.format import BLOCK, Manifest, is_backup
from melian.daemon.backup.scratch import PARTIAL
from melian.sdk.text import count, shorten

LEVEL = 3
MOST_FILES = 200_000
NO_ROOM = "there is no room for it within backup.most_mb"
TOO_MANY = f"a backup holds {MOST_FILES:,} files and folders at most"
_OVERHEAD = 500  # bytes for each file, in the archive's headers and the manifest
_NAMED = 5


def doubtful(home: Home, root: Path, room: float) -> set[str]:
    """Those that would not fit unpacked. The workspace's files give way to the others, and large ones to small."""
    if room == float("inf"):
        return set()
    found = []
    for folder, folders, files in os.walk(root):
        here = Path(folder).relative_to(root)
        folders[:] = [name for name in folders if not name.startswith(PARTIAL) and here / name != Path(home.aside.name)]
        for path in (here / name for name in files if here.parts or not name.startswith(home.database.name)):
            with suppress(OSError):
                status = (root / path).lstat()
                if stat.S_ISREG(status.st_mode) and not (path.suffix == ".zip" and is_backup(root / path)):
                    gives_way = path.parts[0] in (home.workspace.name, home.trash.name)
                    found.append((gives_way, status.st_size + _OVERHEAD, str(path)))
    return {name for _, size, name in sorted(found) if (room := room - size) < 0}


def fits(file: IO[bytes], room: float) -> bool:
    """Packs the file to see. It gives up on one whose start packs too badly, so that no film is read to its end."""
    size, room = os.fstat(file.fileno()).st_size, room - _OVERHEAD
    if size <= room:
        return True
    packer, read, packed = zlib.compressobj(LEVEL), 0, 0
    while block := file.read(BLOCK):
        read += len(block)
        packed += len(packer.compress(block) + packer.flush(zlib.Z_SYNC_FLUSH))
        if packed * max(size / read, 1) > room:
            return False
    file.seek(0)
    return packed <= room


def shortfall(manifest: Manifest) -> str:
    """In words, or empty if there was room for everything."""
    if not (paths := sorted(path for path, why in manifest.left_out.items() if why in (NO_ROOM, TOO_MANY))):
        return ""
    more = f", and {len(paths) - _NAMED:,} more, which its manifest.json lists" if len(paths) > _NAMED else ""
    named = ", ".join(shorten(path, 120) for path in paths[:_NAMED])
    return f"has the database and the settings, but no room for {count(len(paths), 'file')}: {named}{more}."
