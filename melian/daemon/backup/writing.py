"""Writes a backup. It runs in a process of its own, never in the daemon's."""

import hashlib
import os
import re
import stat
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from tomlkit.exceptions import TOMLKitError

from melian.config.home import Home
from melian.daemon.backup import room
from melian.daemon.backup.checking import require_sound
from melian.daemon.backup.format import BLOCK, MANIFEST, MARK, WITHIN, Manifest, Saved, is_backup
from melian.daemon.backup.redaction import Secrets, distinctive, redact
from melian.daemon.backup.scratch import PARTIAL, scratch
from melian.daemon.plugins.installed import installed
from melian.sdk.errors import MelianError
from melian.sdk.files.folders import identities
from melian.sdk.text import decode
from melian.store import snapshots

_KEY_FILE = re.compile(r"\.env(\.(?!example|sample|template).*)?|\.netrc|\.git-credentials|id_(rsa|ecdsa|ed25519)")
_SECRET = "a secret"


def back_up(home: Home, target: Path, now: datetime, most_bytes: float = float("inf")) -> Manifest:
    """The database and the settings are saved whatever their size."""
    root, target = home.root.resolve(), target.resolve()
    require_sound(home)
    _check_target(home, root, target)
    manifest, plugins = Manifest(made=now), installed()
    try:
        config = redact(decode(home.config.read_bytes()), plugins) if home.config.exists() else None
    except (TOMLKitError, RecursionError):
        config, manifest.left_out[home.config.name] = None, "not valid TOML, so its secrets cannot be found"
        named = re.findall(r"""["'](file:[^"'\n]+)""", decode(home.config.read_bytes()))
        secrets = Secrets(references={each: each for each in named})
    else:
        secrets = config or Secrets()
    private = [root / path for path in secrets.files.values()] + list(home.secrets.rglob("*"))
    kept_here = [key for key, path in secrets.files.items() if (root / path).resolve().is_relative_to(root)]
    values, manifest.enter_again = distinctive(secrets, private), secrets.literal + kept_here * bool(config)
    try:
        with scratch(root) as near, scratch(target.parent) as beside:
            staged = beside / "backup"
            staged.touch(mode=0o600)
            with staged.open("r+b") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=room.LEVEL) as archive:
                    writer = _Writer(archive, file, manifest, [value.encode() for value in values], most_bytes)
                    if home.database.exists():
                        histories = [table for plugin in plugins.values() for table in plugin.histories]
                        if snapshots.take(home.database, near / "copy", histories, values):
                            manifest.masked.append(home.database.name)
                        require_sound(home)  # or it was lost as it was being copied
                        with (near / "copy").open("rb") as copy:
                            writer.add(home.database.name, _blocks(copy), now.timestamp())
                    if config:
                        writer.add(home.config.name, [config.text.encode()], now.timestamp())
                    writer.add_home(home, root, identities([*private, home.config]))
                    archive.writestr(MANIFEST, manifest.model_dump_json())
                    archive.comment = MARK
                file.flush()
                os.fsync(file.fileno())
            _check_target(home, root, target)
            staged.replace(target)
    except OSError as error:
        raise MelianError(
            f"Cannot write the backup {target}: {error.strerror}. Check the folder and its free space."
        ) from error
    return manifest


def _check_target(home: Home, root: Path, target: Path) -> None:
    if not home.database.exists() and not home.config.exists():
        raise MelianError(f"There is nothing to back up in {home.root}. Is MELIAN_HOME right?")
    if target.is_dir():
        raise MelianError(f"{target} is a folder. Name a file, such as {target / 'melian.zip'}.")
    live = target.parent == root and target.name.startswith(("melian.db", "melian.sock", "melian.lock", "config.toml"))
    if live or (target.exists() and not is_backup(target)):
        raise MelianError(f"{target} is not a backup, so it has been left alone. Choose another name.")


@dataclass(frozen=True)
class _Writer:
    archive: zipfile.ZipFile
    file: IO[bytes]
    manifest: Manifest
    secrets: Sequence[bytes]
    most_bytes: float

    def add(self, name: str, blocks: Iterable[bytes], modified: float, executable: bool = False) -> None:
        digest, size = hashlib.sha256(), 0
        with self.archive.open(WITHIN + name, "w", force_zip64=True) as member:
            for block in blocks:
                digest.update(block)
                size += member.write(block)
        saved = Saved(size=size, sha256=digest.hexdigest(), modified=max(modified, 0), executable=executable)
        self.manifest.files[name] = saved

    def add_home(self, home: Home, root: Path, private: set[tuple[int, int]]) -> None:
        """Each folder is held open while it is read, so one that is swapped for a link cannot lead out."""
        own = {path.name for path in (home.config, home.secrets, home.aside, *home.passing)}
        doubtful, put_off = room.doubtful(home, root, self.most_bytes - self.file.tell()), set()
        for folder, folders, files, descriptor in os.fwalk(root, onerror=self._unreadable):
            here = Path(folder).relative_to(root)
            folders.sort(key=lambda name: (name == home.workspace.name, name))
            for name in sorted([*folders, *files]):
                path, on_top = str(here / name), not here.parts
                if name.startswith(PARTIAL) or (on_top and (name in own or name.startswith(home.database.name))):
                    why = None
                elif here.parent == Path(home.trash.name) and name == "outside":
                    why = "a deleted file from outside the home"
                elif on_top and home.config.name in name:
                    why = "a copy of the settings, which may hold secrets"
                elif len(self.manifest.files) + len(self.manifest.folders) >= room.MOST_FILES:
                    why = room.TOO_MANY
                elif path in doubtful and name in files:
                    why = None
                    put_off.add(path)
                else:
                    why = self._add_entry(root, path, descriptor, private)
                if why:
                    self.manifest.left_out[self._named(path)] = why
                if why != "" and name in folders:
                    folders.remove(name)
        if put_off:
            self._squeeze_in(root, put_off, private)

    def _squeeze_in(self, root: Path, paths: set[str], private: set[tuple[int, int]]) -> None:
        """Packed, they may fit after all."""
        for folder, _, files, descriptor in os.fwalk(root):
            here = Path(folder).relative_to(root)
            for path in sorted(paths.intersection(str(here / name) for name in files)):
                if why := self._add_entry(root, path, descriptor, private, doubtful=True):
                    self.manifest.left_out[self._named(path)] = why

    def _add_entry(
        self, root: Path, path: str, folder: int, private: set[tuple[int, int]], *, doubtful: bool = False
    ) -> str | None:
        """Why it is left out: empty if it is not, and None if that is not worth saying."""
        name, saved_as = Path(path).name, self._named(path)
        try:
            path.encode()
            if saved_as in self.manifest.files:
                return "only a secret tells its name from another's"
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                if not (end := Path(os.path.realpath(root / path))).is_relative_to(root):
                    return "a link that leads out of the home"
                self.manifest.links[saved_as] = self._named(os.path.relpath(end, (root / path).parent))
                return ""
            if (status.st_dev, status.st_ino) in private:
                return _SECRET
            if stat.S_ISDIR(status.st_mode):
                self.manifest.folders.append(saved_as)
                return ""
            if not stat.S_ISREG(status.st_mode) or is_backup(root / path):
                return None
            if _KEY_FILE.fullmatch(name):
                return _SECRET
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except FileNotFoundError:
            return None
        except UnicodeError:
            return "its name is not UTF-8"
        except OSError as error:
            return error.strerror
        with os.fdopen(descriptor, "rb") as file:
            if doubtful and not room.fits(file, self.most_bytes - self.file.tell()):
                return room.NO_ROOM
            self.add(saved_as, self._masked(saved_as, file), status.st_mtime, bool(status.st_mode & stat.S_IXUSR))
        return ""

    def _named(self, path: str) -> str:
        """A note is named after its first words. The mask is the database's, so that the two still agree."""
        name = path.encode(errors="replace")
        for secret in self.secrets:
            name = name.replace(secret, snapshots.MASK.encode())
        return name.decode()

    def _masked(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        held, overlap = b"", max(map(len, self.secrets), default=0)
        for block in _blocks(file):
            held += block
            for secret in (each for each in self.secrets if each in held):
                held = held.replace(secret, b"*" * len(secret))
                self.manifest.masked += [name] * (name not in self.manifest.masked)
            cut = max(len(held) - overlap, 0)  # a secret may lie across two blocks
            yield held[:cut]
            held = held[cut:]
        yield held

    def _unreadable(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.manifest.left_out[self._named(f"{error.filename}/")] = str(error.strerror)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK), b"")
