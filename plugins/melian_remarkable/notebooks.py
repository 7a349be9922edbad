"""Notebooks, and which of them a name means."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from melian.sdk.text import plain_words

MOST_ENTRIES = 50_000
_FILLERS = {"my", "the", "in", "from", "folder", "notebook", "remarkable", "pdf"}


@dataclass(frozen=True)
class Notebook:
    folder: str
    """Such as "/" or "/Work/"."""
    name: str
    modified: float
    url: str = ""
    """Where the tablet gives it as a PDF."""
    pdf: Path | None = None
    images: Sequence[Path] = ()
    """One for each page."""
    caveat: str = ""
    """What its pages lack, or why there are none."""

    @property
    def path(self) -> str:
        return self.folder + self.name


def newest_first(notebooks: Sequence[Notebook]) -> list[Notebook]:
    """Those that share a path are numbered, so that each can be asked for."""
    seen, found = Counter[str](), []
    for each in sorted(notebooks, key=lambda each: (-each.modified, each.path)):
        seen[each.path] += 1
        found.append(replace(each, name=f"{each.name} ({seen[each.path]})") if seen[each.path] > 1 else each)
    return found


def matching(name: str, notebooks: Sequence[Notebook]) -> list[Notebook]:
    """The closest: by its whole path, by its whole name, or by words that start words of its path."""
    if exact := [each for each in notebooks if each.path == name.strip()]:
        return exact
    typed = plain_words(name)
    words = [word for word in typed if word not in _FILLERS] or typed
    if not words:
        return [each for each in notebooks if each.name == name.strip()]
    named = [each for each in notebooks if _is_called(each, typed) or _is_called(each, words)]
    return named or [
        each for each in notebooks if all(any(own.startswith(word) for own in plain_words(each.path)) for word in words)
    ]


def _is_called(notebook: Notebook, words: list[str]) -> bool:
    name = re.sub(r" \(\d+\)$", "", notebook.name)  # so that a namesake is not passed over in silence
    is_path = sorted(words) == sorted(plain_words(notebook.path))
    return is_path or words in (plain_words(name), plain_words(notebook.name))
