"""Finds a notebook among the sources, and opens it."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from melian.sdk import ToolError, Vision
from melian.sdk.files.copies import new_copy
from melian.sdk.text import shorten
from melian_remarkable import folder, tablet
from melian_remarkable.notebooks import Notebook, matching, newest_first
from melian_remarkable.settings import RemarkableContext, is_tablet

_MOST_LISTED = 25


@dataclass(frozen=True)
class Opened:
    ctx: RemarkableContext
    vision: Vision
    notebook: Notebook
    pages: Sequence[tuple[Path, int]]
    """Each as a file, and its place in that file."""

    async def picture(self, number: int) -> Path:
        stem = f"{self.notebook.name[:38]}-page-{number}"
        target = await asyncio.to_thread(new_copy, self.ctx.host.folders, "remarkable", stem, ".jpg")
        file, place = self.pages[number - 1]
        await self.vision.picture(file, target, place)
        return target

    async def printed_text(self, number: int) -> str:
        file, place = self.pages[number - 1]
        return (await self.vision.read(file, str(place))).pages[place]


async def notebooks_in(source: str) -> list[Notebook]:
    found = await (tablet.notebooks(source) if is_tablet(source) else asyncio.to_thread(folder.notebooks, source))
    return newest_first(found)


async def listing(ctx: RemarkableContext) -> str:
    """Of the first source that has any."""
    faults = list[str]()
    async for notebooks in _each_source(ctx, faults):
        if notebooks:
            return "\n".join([*faults, "Notebooks, newest first:", _lines(ctx, notebooks)])
    raise ToolError(" ".join(faults) or f"There are no notebooks in {' or '.join(ctx.settings.source)}.")


@asynccontextmanager
async def opened(ctx: RemarkableContext, name: str) -> AsyncIterator[Opened]:
    if (vision := ctx.host.service(Vision)) is None:
        raise ToolError("Notebooks need the vision plugin, which is not running. See `melian status`.")
    notebook = await _find(ctx, name)
    with tempfile.TemporaryDirectory() as scratch:
        pdf, pages = notebook.pdf, [(image, 1) for image in notebook.images]
        if notebook.url:
            try:
                async with asyncio.timeout(ctx.host.tool_seconds * 0.7):
                    await tablet.download(notebook.url, pdf := Path(scratch, "notebook.pdf"))
            except TimeoutError:
                raise ToolError(
                    f"The tablet took too long to render {notebook.path}. Export it, or raise router.tool_seconds."
                ) from None
        if pdf:
            pages = [(pdf, place + 1) for place in range(await vision.page_count(pdf))]
        if not pages:
            raise ToolError(f"{notebook.path} cannot be shown. {notebook.caveat}")
        yield Opened(ctx, vision, notebook, pages)


async def _find(ctx: RemarkableContext, name: str) -> Notebook:
    faults, others = list[str](), list[Notebook]()
    async for notebooks in _each_source(ctx, faults):
        if len(found := await asyncio.to_thread(matching, name, notebooks)) == 1:
            return found[0]
        if found:
            raise ToolError(f"Several notebooks match. Ask which, and give its whole path:\n{_lines(ctx, found)}")
        others = others or notebooks
    if others:
        faults.append(f'No notebook matches "{shorten(name, 80)}". The newest are:\n{_lines(ctx, others)}')
    raise ToolError(" ".join(faults) or f"There are no notebooks in {' or '.join(ctx.settings.source)}.")


async def _each_source(ctx: RemarkableContext, faults: list[str]) -> AsyncIterator[list[Notebook]]:
    for source in ctx.settings.source:
        try:
            yield await notebooks_in(source)
        except ToolError as error:
            faults.append(str(error))


def _lines(ctx: RemarkableContext, notebooks: Sequence[Notebook]) -> str:
    lines = [
        shorten(each.path, 200)
        + (f", changed {datetime.fromtimestamp(each.modified, ctx.host.zone):%-d %b %Y}" if each.modified > 0 else "")
        for each in notebooks[:_MOST_LISTED]
    ]
    return "\n".join([*lines, f"And {len(notebooks) - len(lines)} more."] if notebooks[_MOST_LISTED:] else lines)
