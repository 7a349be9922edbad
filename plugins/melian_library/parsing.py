"""The daemon's side of the worker. Parts come a few at a time, so a long book needs no more memory than a short."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from melian.sdk import Context, ToolError, Vision
from melian.sdk.processes import started, worker_command, worker_environment
from melian.sdk.readers import DAMAGED
from melian.sdk.services.vision import spell_pages
from melian_library.formats import PARSING_SECONDS
from melian_library.layout import Layout, scanned_lines
from melian_library.passages import Packer, Passage

_LONGEST_LINE = 4_000_000
_PARTS_AT_ONCE = 12
_SECONDS_A_SCAN = 60


class Parsed:
    title: str
    pages: int
    parts: int

    def __init__(self, ctx: Context, path: Path, lines: asyncio.StreamReader) -> None:
        self._ctx, self._path, self._lines = ctx, path, lines
        self.problem = ""
        """Why some scanned pages were not read."""

    async def open(self) -> None:
        whole = await self._step()
        self.title, self.pages, self.parts = whole["title"], whole["pages"], whole["parts"]

    async def batches(self, after: int) -> AsyncIterator[dict[int, list[Passage]]]:
        """Each part's passages, by its number."""
        for _ in range(after):
            await self._step()
        for first in range(after + 1, self.parts + 1, _PARTS_AT_ONCE):
            steps = {part: await self._step() for part in range(first, min(first + _PARTS_AT_ONCE, self.parts + 1))}
            batch = {part: [Passage(*each) for each in step["passages"]] for part, step in steps.items()}
            if scans := {part: step["scan_under"] for part, step in steps.items() if "scan_under" in step}:
                batch |= await self._scanned(scans)
            yield batch

    async def _scanned(self, headings: dict[int, str]) -> dict[int, list[Passage]]:
        try:
            if not (vision := self._ctx.host.service(Vision)):
                raise ToolError("Scanned pages need the vision plugin. Turn it on.")
            reading = await vision.read(self._path, spell_pages([*headings]), seconds=_SECONDS_A_SCAN * len(headings))
        except ToolError as error:
            self.problem = f"Scanned pages were not read. {error}"
            return {}
        late = f"There was no time to read page {spell_pages(reading.left)}." if reading.left else ""
        self.problem = reading.problem or late or self.problem
        pages = {page: scanned_lines(text) for page, text in reading.pages.items() if text}
        layout = Layout(pages)
        return {page: Packer(headings[page]).pack(layout.blocks(page)) for page in pages}

    async def _step(self) -> dict[str, Any]:
        try:
            async with asyncio.timeout(PARSING_SECONDS):
                step: dict[str, Any] = json.loads(await self._lines.readline())
        except (TimeoutError, ValueError):
            raise ToolError(DAMAGED) from None
        if "error" in step:
            raise ToolError(step["error"])
        return step


@asynccontextmanager
async def parsed(ctx: Context, path: Path) -> AsyncIterator[Parsed]:
    argv, env = [*worker_command("melian_library.worker"), str(path)], worker_environment()
    pipe, none = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    async with started(argv, stdin=none, stdout=pipe, stderr=none, env=env, cwd="/", limit=_LONGEST_LINE) as child:
        assert child.stdout
        file = Parsed(ctx, path, child.stdout)
        await file.open()
        yield file
