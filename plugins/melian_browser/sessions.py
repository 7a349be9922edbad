"""Gives each call its conversation's browser, one call at a time, and puts whatever goes wrong into words."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PageTimeout

from melian.sdk import ToolError
from melian.sdk.text import shorten
from melian_browser.session import BrowserContext, Element, Session

_MOST_BROWSERS = 3
_NO_PAGE = "No page is open: the browser closes when idle, and after a crash. Open the page with browser_open."


def current(ctx: BrowserContext) -> Session:
    session = ctx.state.get(ctx.caller.address)
    if session is None or session.over or not session.tabs:
        raise ToolError(f"Nothing was sent. {_NO_PAGE}" if ctx.caller.approved else _NO_PAGE)
    return session


def element(ctx: BrowserContext, ref: str) -> Element:
    name = ref.strip(" []@\"'").lower().removeprefix("ref=")
    if found := current(ctx).elements.get(name if name.startswith("e") else f"e{name}"):
        return found
    raise ToolError(f"There is no ref {shorten(ref, 40)} on the page as it is now. Take a new browser_snapshot.")


@asynccontextmanager
async def using(ctx: BrowserContext, *, start: bool = False) -> AsyncIterator[Session]:
    session = await _started(ctx) if start else current(ctx)
    async with session.lock:
        try:
            async with asyncio.timeout(ctx.host.tool_seconds * 0.9):
                await session.started()
                session.loading, session.failure, session.proxy.received = {}, "", 0
                if ctx.caller.approved is None:
                    await session.traffic.drop()
                yield session
        except ToolError as error:
            raise ToolError(" ".join([str(error), *session.take_notes()])) from None
        except (TimeoutError, PageTimeout, Error, IndexError) as error:
            raise ToolError(" ".join([await _explain(session, error), *session.take_notes()])) from None
        finally:
            session.used = ctx.host.clock.now()


async def _explain(session: Session, error: Exception) -> str:
    if isinstance(error, TimeoutError | PageTimeout):
        await session.close()
        return "The page stopped responding, so the browser was closed. web_extract may still read it."
    if "crashed" in str(error) or not await session.is_alive():
        await session.close()
        return "The page or the browser crashed. browser_open starts it again."
    if not session.tabs:
        return "The page closed itself. Open another with browser_open."
    return f"The browser failed: {shorten(str(error).partition(chr(10))[0], 200)}. Try a new browser_snapshot."


async def _started(ctx: BrowserContext) -> Session:
    sessions = ctx.state
    session = sessions.get(ctx.caller.address)
    if session and await session.is_alive():
        return session
    spare = sorted(sessions.values(), key=lambda each: (not each.over, bool(each.traffic.held), each.used))
    for old in spare:
        if old.over or (len(sessions) >= _MOST_BROWSERS and not old.lock.locked()):
            await old.close()
            for address in [address for address, each in sessions.items() if each is old]:
                del sessions[address]
    if ctx.caller.address not in sessions:
        if len(sessions) >= _MOST_BROWSERS:
            raise ToolError(f"{_MOST_BROWSERS} other conversations are using the browser. Try again in a minute.")
        sessions[ctx.caller.address] = Session(ctx)
    return sessions[ctx.caller.address]
