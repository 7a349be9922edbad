"""The daemon's side of the worker, which keeps decoders, and whatever a file does to them, out of this process."""

import asyncio
import json
import os
from pathlib import Path

from melian.sdk import Context, ToolError
from melian.sdk.processes import Json, run_worker
from melian.sdk.services.vision import Reading, chosen_pages, spell_pages
from melian_vision import tesseract
from melian_vision.settings import Settings

VisionContext = Context[Settings, asyncio.Semaphore]
"""Its state holds a place for each worker that may run at once."""

_MOST_BYTES = 4_000_000  # of text from one reading
_SHARE_OF_A_TOOLS_TIME = 0.8


class Reader:
    def __init__(self, ctx: VisionContext) -> None:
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
        spoilt = spell_pages([step["page"] for step in failed])
        problem = f"Not read in full: page {spoilt}. {failed[0]['problem']}" if failed else ""
        left = [number for number in chosen_pages(pages, first["total"]) if number not in words]
        return Reading(first["total"], words, left, problem)

    async def text_of(self, path: Path, pages: str = "") -> str:
        reading, name = await self.read(path, pages), json.dumps(self._ctx.host.folders.name(path), ensure_ascii=False)
        rest = spell_pages(reading.left)
        more = rest and f'Stopped early. For the rest: ocr_image(path={name}, pages="{rest}")'
        # Notes come first, since a long result is shown a page at a time.
        return "\n".join([*(f"[{note}]" for note in (reading.problem, more) if note), reading.text]).strip()

    async def picture(self, path: Path, target: Path, page: int = 1) -> None:
        await self._work(path, {"pages": str(page), "target": str(target.absolute())})

    async def page_count(self, path: Path) -> int:
        return int((await self._work(path, {}))[0]["total"])

    async def _work(self, path: Path, job: dict[str, str], seconds: float | None = None) -> list[Json]:
        """The file's page count, and then each page that was finished: one at least, if any were asked for."""
        host = self._ctx.host
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            raise ToolError(f"There is no file {host.folders.name(path)}. list_directory shows what there is.")
        seconds = seconds or host.tool_seconds * _SHARE_OF_A_TOOLS_TIME
        loop, places = asyncio.get_running_loop(), self._ctx.state
        deadline = loop.time() + seconds
        try:
            await asyncio.wait_for(places.acquire(), seconds)
        except TimeoutError:
            raise ToolError("Other images are still being read. Try again in a minute.") from None
        try:
            ended, steps = await run_worker(
                "melian_vision.worker",
                job | {"path": path.absolute()},
                seconds=deadline - loop.time(),
                most_bytes=_MOST_BYTES,
                variables=tesseract.VARIABLES,
            )
        finally:
            places.release()
        if len(steps) > ("pages" in job):
            return steps
        if ended.stopped == "time":
            raise ToolError(f"Not one page was read in {seconds:.3g} s. Try a smaller copy, or other pages.")
        raise ToolError("The file is damaged, or too large to decode. Save it again as PNG, JPEG or PDF.")
