"""The daemon's side of the worker, which keeps decoders, and whatever a file does to them, out of this process."""

import asyncio
import json
import math
import os
from pathlib import Path
from typing import Any

from melian.sdk import Context, ToolError
from melian.sdk.processes import run, worker_command
from melian.sdk.services.vision import Reading, chosen_pages, spell_pages
from melian_vision import tesseract

_MOST_BYTES = 4_000_000  # of text from one reading
_SHARE_OF_A_TOOLS_TIME = 0.8


class Reader:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def read(self, path: Path, pages: str = "", *, seconds: float | None = None) -> Reading:
        job = {"pages": pages, "language": self._ctx.settings.language, "unable": ""}
        try:
            job["tesseract"] = await tesseract.find(self._ctx.settings)
        except ToolError as error:  # a PDF may not need it
            job["unable"] = str(error)
        first, *steps = await self._work(path, job, seconds)
        words = {step["page"]: step["text"] for step in steps}
        failed = [step for step in steps if step["problem"]]
        if len(failed) == len(steps) and not any(words.values()):
            raise ToolError(failed[0]["problem"])
        problem = (
            failed and f"Not read in full: page {spell_pages([s['page'] for s in failed])}. {failed[0]['problem']}"
        )
        left = [number for number in chosen_pages(pages, first["total"]) if number not in words]
        return Reading(first["total"], words, left, problem or "")

    async def text_of(self, path: Path, pages: str = "") -> str:
        reading, name = await self.read(path, pages), json.dumps(self._ctx.host.folders.name(path), ensure_ascii=False)
        more = (
            reading.left and f'Stopped early. For the rest: ocr_image(path={name}, pages="{spell_pages(reading.left)}")'
        )
        # Notes come first, since a long result is shown a page at a time.
        return "\n".join([*(f"[{note}]" for note in (reading.problem, more) if note), reading.text]).strip()

    async def picture(self, path: Path, target: Path, page: int = 1) -> None:
        await self._work(path, {"pages": str(page), "target": str(target.absolute())})

    async def page_count(self, path: Path) -> int:
        return int((await self._work(path, {}))[0]["total"])

    async def _work(self, path: Path, job: dict[str, str], seconds: float | None = None) -> list[dict[str, Any]]:
        """The file's page count, and then each page that was finished: one at least, if any were asked for."""
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            raise ToolError(
                f"There is no file {self._ctx.host.folders.name(path)}. list_directory shows what there is."
            )
        seconds = seconds or self._ctx.host.tool_seconds * _SHARE_OF_A_TOOLS_TIME
        loop, places = asyncio.get_running_loop(), self._ctx.state
        deadline = loop.time() + seconds
        try:
            await asyncio.wait_for(places.acquire(), seconds)
        except TimeoutError:
            raise ToolError("Other images are still being read. Try again in a minute.") from None
        try:
            ended = await run(
                worker_command("melian_vision.worker"),
                seconds=deadline - loop.time(),
                most_bytes=_MOST_BYTES,
                env=tesseract.environment(),
                cwd=Path("/"),
                feed=json.dumps(job | {"path": str(path.absolute()), "cpu_seconds": math.ceil(seconds * 4)}).encode(),
            )
        finally:
            places.release()
        steps = [json.loads(line) for line in ended.output.split(b"\n")[:-1]]
        if steps and "error" in steps[-1]:
            raise ToolError(steps[-1]["error"])
        if len(steps) > ("pages" in job):
            return steps
        if ended.stopped == "time":
            raise ToolError(f"Not one page was read in {seconds:.3g} s. Try a smaller copy, or other pages.")
        raise ToolError("The file is damaged, or too large to decode. Save it again as PNG, JPEG or PDF.")
