"""The daemon's side of the worker. Parts come a few at a time, so a long book needs no more memory than a short."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from melian.sdk import Context, ToolError, Vision
from melian.sdk.processes import Json, job_line, started, worker_command, worker_environment
from melian.sdk.readers import DAMAGED
from melian.sdk.services.vision import spell_pages
from melian_library.layout import Layout, scanned_lines
from melian_library.passages import Packer, Passage

_SECONDS = 300
_LONGEST_LINE = 4_000_000
_PARTS_AT_ONCE = 12
_SECONDS_A_SCAN = 60


@dataclass
class Parsed:
    _ctx: Context
    _path: Path
    _lines: asyncio.StreamReader
    title: str
    pages: int
    parts: int
    problem: str = ""
    """Why some scanned pages were not read."""

    async def batches(self, after: int) -> AsyncIterator[dict[int, list[Passage]]]:
        """Each part's passages, by its number."""
        for _ in range(after):
            await _step(self._lines)
        for first in range(after + 1, self.parts + 1, _PARTS_AT_ONCE):
            parts = range(first, min(first + _PARTS_AT_ONCE, self.parts + 1))
            steps = {part: await _step(self._lines) for part in parts}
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


@asynccontextmanager
async def parsed(ctx: Context, path: Path) -> AsyncIterator[Parsed]:
    argv, env = worker_command("melian_library.worker"), worker_environment()
    pipe, none = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    async with started(argv, stdin=pipe, stdout=pipe, stderr=none, env=env, cwd="/", limit=_LONGEST_LINE) as child:
        assert child.stdin and child.stdout
        child.stdin.write(job_line({"path": path}, cpu_seconds=_SECONDS))
        child.stdin.close()
        yield Parsed(ctx, path, child.stdout, **await _step(child.stdout))


async def _step(lines: asyncio.StreamReader) -> Json:
    try:
        async with asyncio.timeout(_SECONDS):
            step: Json = json.loads(await lines.readline())
    except (TimeoutError, ValueError):
        raise ToolError(DAMAGED) from None
    if "error" in step:
        raise ToolError(step["error"])
    return step
