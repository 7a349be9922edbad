"""Where on disk a tool may go: the workspace, and the folders that the owner lists."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from melian.sdk.errors import ToolError

_LONGEST_PATH = 4_096
_MOST_SCANNED = 20_000
_NOWHERE = 1_000_000
_PROCESSES = Path("/proc")  # where the daemon's environment and memory can be read


@dataclass(frozen=True)
class Folders:
    """Every path here is real: absolute, with no links in it."""

    workspace: Path
    writable: Sequence[Path]
    read_only: Sequence[Path]
    private: Sequence[Path]
    """Melian's home, first, and the files that hold its secrets. Out of bounds, even inside a listed folder."""
    credentials: Sequence[Path] = ()
    """Where other programs keep the owner's keys. Listing a folder around one does not open it."""

    def resolve(self, path: str, *, writing: bool = False) -> Path:
        """The real path, once links and `..` are followed. A relative one is in the workspace."""
        real = self._real(path) if writing else self._meant(path)
        if self._is_melians(real):
            raise ToolError(f"{path} is one of Melian's own files, which no tool may touch.")
        if self._is_credential(real):
            raise ToolError(f"{path} may hold keys or passwords. To allow it, list it by name under [files].")
        writable, read_only = _distance(real, [self.workspace, *self.writable]), _distance(real, self.read_only)
        if writable == read_only == _NOWHERE:
            raise ToolError(
                f"{path} is outside the workspace. To allow its folder, add it to files.folders in config.toml."
            )
        if writing and read_only <= writable:  # the nearest listed folder decides
            raise ToolError(f"{path} is in files.read_only of config.toml, so it cannot be changed.")
        return real

    def is_private(self, real: Path) -> bool:
        return self._is_melians(real) or self._is_credential(real)

    def hidden_credentials(self) -> list[Path]:
        """Those that are not themselves listed."""
        return [path for path in self.credentials if os.path.exists(path) and self._is_credential(path)]  # noqa: PTH110

    def private_identities(self) -> set[tuple[int, int]]:
        """Devices and inodes, for a walk to step around."""
        return identities([*self.private, *self.hidden_credentials(), _PROCESSES])

    def name(self, real: Path) -> str:
        """The shortest spelling that `resolve` takes back to the same place."""
        name = str(real.relative_to(self.workspace) if real.is_relative_to(self.workspace) else real)
        return f"./{name}" if name.startswith(("~", "$", " ")) else name

    def _is_melians(self, real: Path) -> bool:
        return _distance(real, [*self.private, _PROCESSES]) < _distance(real, [self.workspace])

    def _is_credential(self, real: Path) -> bool:
        return _distance(real, self.credentials) < _distance(real, [self.workspace, *self.writable, *self.read_only])

    def _meant(self, path: str) -> Path:
        """If nothing has that very name: as it is pasted or dragged into a terminal, or as it looks."""
        if os.path.lexists(real := self._real(path)):
            return real
        text = path.strip()
        plain = unquote(text[len("file://") :]) if text.startswith("file:///") else re.sub(r"\\(\W)", r"\1", text)
        for spelling in dict.fromkeys((text, plain.strip("'\"`“”").removeprefix("workspace/"))):
            if os.path.lexists(found := self._real(str(_look_alike(self._real(spelling))))):
                break
        return found  # there or not, so that an error does not tell what exists outside

    def _real(self, path: str) -> Path:
        try:
            if "\0" in path or len(path) > _LONGEST_PATH:
                raise ValueError
            typed = re.sub(r"^\$(?:HOME|{HOME})(?=/|$)", "~", path.strip())
            real = Path(os.path.realpath(self.workspace / expanded(typed)))
        except (ValueError, OSError, RecursionError):
            raise ToolError("That is not a path.") from None
        # At a loop, realpath gives up and leaves the links after it as they are.
        if any(map(os.path.islink, (real, *real.parents))):
            raise ToolError(f"{path} leads through a loop of links.")
        return real


def expanded(path: str | Path) -> Path:
    """With `~` filled in. `Path.expanduser` raises for a name such as ~draft.txt, which is no user's."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _look_alike(real: Path) -> Path:
    """A Mac puts a narrow space in a screenshot's name, and may store an accent apart from its letter."""
    path, form = Path(real.anchor), partial(unicodedata.normalize, "NFKC")
    for name in real.parts[1:]:
        alike = []
        if (" " in name or not name.isascii()) and not os.path.lexists(path / name):
            with suppress(OSError), os.scandir(path) as entries:
                alike = [each.name for each in islice(entries, _MOST_SCANNED) if form(each.name) == form(name)]
        path /= alike[0] if len(alike) == 1 else name
    return path


def _distance(path: Path, folders: Sequence[Path]) -> int:
    """Steps up to the nearest of `folders`. By identity as well as by name, since a Mac's disk ignores letter case."""
    known = identities(folders)
    steps = enumerate((path, *path.parents))
    return next((step for step, each in steps if each in folders or identities([each]) & known), _NOWHERE)


def identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """A file is known by these under any of its names."""
    found = set()
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found
