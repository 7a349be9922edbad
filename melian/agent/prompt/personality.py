"""Every prompt is a Markdown file. One of the same name in the home's personality/ takes its place."""

import os
import stat
from pathlib import Path
from string import Template

from melian.config.home import DATA
from melian.sdk.text import decode

_LARGEST_BYTES = 100_000


class Personality:
    def __init__(self, overrides: Path) -> None:
        self._overrides = overrides
        self._read: dict[str, tuple[int | None, str]] = {}

    def text(self, name: str, **values: str) -> str:
        override = f"{self._overrides}/{name}.md"
        changed = _changed_at(override)
        if name not in self._read or self._read[name][0] != changed:
            with (DATA / "personality" / f"{name}.md" if changed is None else Path(override)).open("rb") as file:
                self._read[name] = changed, decode(file.read(_LARGEST_BYTES)).strip()
        text = self._read[name][1]
        return Template(text).safe_substitute(values) if values else text

    @property
    def is_rewritten(self) -> bool:
        """Whether any prompt that has been read is the owner's own."""
        return any(changed is not None for changed, _ in self._read.values())


def _changed_at(path: str) -> int | None:
    """None where there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would take ten times as long, several times a turn)
    except OSError:
        return None
    return status.st_mtime_ns if stat.S_ISREG(status.st_mode) else None
