"""Decides when a page has done what it is going to do."""

import asyncio
from contextlib import suppress
from time import monotonic

from playwright.async_api import Error

from melian_browser.session import Session

_TICK_SECONDS = 0.05
_QUIET_SECONDS = 0.3
_SCRIPT_SECONDS = 4  # long polls never end


async def settle(session: Session, action: asyncio.Task[None] | None, seconds: float) -> None:
    """Wait for `action`, then `seconds` at least, and for what they load. A held request ends the wait."""
    deadline = monotonic() + session.settings.page_seconds + seconds
    began = busy = monotonic()
    try:
        while (now := monotonic()) < deadline and not session.over:
            if session.traffic.held:
                return await asyncio.sleep(_QUIET_SECONDS)  # so that one question covers what is sent together
            least = seconds if session.traffic.touched else 0  # a page that has been left sets off nothing more
            if action and action.done():
                action.result()
            if (action and not action.done()) or any(session.loading.values()):
                began = busy = now
            elif session.loading and now < began + _SCRIPT_SECONDS:
                busy = now
            elif now >= max(busy + _QUIET_SECONDS, began + least) and await _is_parsed(session):
                return None
            await asyncio.sleep(_TICK_SECONDS)
        if session.over:
            raise Error("crashed")
        return await _stop(session)
    finally:
        if action:
            action.cancel()
            action.add_done_callback(lambda done: done.cancelled() or done.exception())


async def _is_parsed(session: Session) -> bool:
    with suppress(Error):
        if session.tabs and not session.downloads:
            await session.tab.wait_for_load_state("domcontentloaded", timeout=200)
        return True
    return False


async def _stop(session: Session) -> None:
    session.note(f"The page had not finished loading after {session.settings.page_seconds:g} s, and was stopped.")
    async with asyncio.timeout(session.settings.page_seconds / 2):
        devtools = await session.context.new_cdp_session(session.tab)
        await devtools.send("Page.stopLoading")
        await devtools.detach()
