"""Reading images and PDFs. A plugin provides this, and others get it from `ctx.host.service(Vision)`."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from melian.sdk.errors import ToolError
from melian.sdk.text import count, shorten

_SPAN = re.compile(r"(\d{1,9})(-(\d{1,9})?)?")


@dataclass(frozen=True)
class Reading:
    total: int
    """Pages in the file."""
    pages: Mapping[int, str]
    """The words on each page that was read, by its number from 1."""
    left: Sequence[int] = ()
    """Chosen pages that there was no time or room for."""
    problem: str = ""
    """Why some of `pages` are empty, such as a missing Tesseract."""

    @property
    def text(self) -> str:
        """Empty if there are no words."""
        if self.total == 1 or not any(self.pages.values()):
            return "".join(self.pages.values())
        return "\n\n".join(f"[Page {number} of {self.total}]\n{words}".strip() for number, words in self.pages.items())


class Vision(Protocol):
    """Each method raises `ToolError` for a file that is damaged or too large, in bounded time and memory."""

    async def read(self, path: Path, pages: str = "", *, seconds: float | None = None) -> Reading:
        """The words on `pages` (see `chosen_pages`), by OCR where the file holds no text of its own.

        It stops after `seconds`, or by default a little before a tool's time is up, and gives what it has.
        """

    async def text_of(self, path: Path, pages: str = "") -> str:
        """What `read` finds, for a model: with anything that went wrong, and how to read on. Empty if no words."""

    async def picture(self, path: Path, target: Path, page: int = 1) -> None:
        """Write an image, or a page of a PDF, as an upright JPEG of a size that models take, with no metadata."""

    async def page_count(self, path: Path) -> int:
        """One for an image, unless it is a TIFF."""


def chosen_pages(choice: str, total: int) -> list[int]:
    """In order, from words such as "2", "1-3, 7", "5-", "last" or "last 3". No words choose them all."""
    words = re.sub(r"pages?|\bpp?\b\.?|\bthe\b|[\[\]]", " ", choice.lower())
    words = re.sub(r"\s*(?:[-–—]|\.\.|\bto\b)\s*", "-", " ".join(words.split()))
    words = re.sub(r"last (\d{1,9})", lambda found: f"{max(total - int(found[1]) + 1, 1)}-", words)
    words = re.sub(r"first (\d{1,9})", r"1-\1", words).replace("first", "1").replace("all", "1-")
    chosen = set[int]()
    for part in re.sub(r"[,;]|and", " ", re.sub("last|end", str(total), words)).split() or ["1-"]:
        if not (span := _SPAN.fullmatch(part)):
            raise ToolError(f'"{shorten(choice, 40)}" is not a choice of pages. Write "2", "1-3,7" or "last".')
        first, last = sorted((int(span[1]), int(span[3] or span[1])))
        if not 1 <= first <= total:
            raise ToolError(f"There is no page {first}: it has {count(total, 'page')}.")
        chosen.update(range(first, (total if span[2] == "-" else min(last, total)) + 1))
    return sorted(chosen)


def spell_pages(pages: Sequence[int]) -> str:
    """The reverse of `chosen_pages`."""
    runs = [[page for _, page in run] for _, run in itertools.groupby(enumerate(pages), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
