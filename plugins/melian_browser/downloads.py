"""Puts downloads in the workspace."""

import asyncio
import shutil
from pathlib import Path

from playwright.async_api import Download, Error

from melian.sdk import Context, Folders, ToolError
from melian.sdk.files.copies import new_copy
from melian.sdk.text import count
from melian_browser.session import Session


def _save(folders: Folders, source: Path, suggested: str) -> Path:
    """The oldest downloads make way for it. This blocks."""
    name = Path(suggested.strip("."))
    path = new_copy(folders, "downloads", name.stem, name.suffix)
    try:
        shutil.copyfile(source, path)
    except OSError as error:
        path.unlink(missing_ok=True)
        raise ToolError(f"Nothing could be saved in {path.parent}: {error.strerror}.") from None
    return path


async def keep_downloads(ctx: Context, session: Session) -> list[Path]:
    downloads, session.downloads = session.downloads or [], None
    return [path for path in await asyncio.gather(*(_keep(ctx, session, each) for each in downloads)) if path]


async def _keep(ctx: Context, session: Session, download: Download) -> Path | None:
    seconds, most = session.settings.page_seconds * 1.5, session.settings.download_mb
    try:
        source = await asyncio.wait_for(download.path(), seconds)
    except (TimeoutError, Error) as error:
        await download.cancel()
        why = f"had not finished after {seconds:g} s" if isinstance(error, TimeoutError) else "broke off"
        session.note(f"The download {why}, so nothing was saved.")
        return None
    path, size = None, source.stat().st_size
    if size > most * 1e6:
        session.note(f"The download is larger than {most:g} MB (plugins.browser.download_mb), so it was not saved.")
    else:
        path = await asyncio.to_thread(_save, ctx.host.folders, source, download.suggested_filename)
        session.note(f"Saved {ctx.host.folders.name(path)} ({count(size, 'byte')}).")
    await download.delete()
    return path
