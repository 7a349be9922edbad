"""Keeps a connection up without a storm of retries or of notices."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from melian.sdk.errors import GiveUp, LoginNeeded, MelianError, RetryLater
from melian.sdk.host.clock import Clock
from melian.sdk.text import shorten

if TYPE_CHECKING:
    from melian.sdk.context import Context

_FIRST_SECONDS = 5.0
_LONGEST_SECONDS = 600.0
_GLANCE_SECONDS = 5
_RECOVERED = timedelta(minutes=1)
_TOLERATED = 2  # a laptop that has just woken has no network for a moment


class Backoff:
    """Five seconds, doubling up to ten minutes."""

    def __init__(self) -> None:
        self.failures = 0

    def after(self, error: BaseException, lasted: timedelta = timedelta()) -> timedelta:
        """How long to wait. A try that `lasted` a good while had recovered, so its fault is a new one."""
        self.failures = 1 if lasted.total_seconds() > _LONGEST_SECONDS else self.failures + 1
        asked = error.after if isinstance(error, RetryLater) and error.after else 0
        return timedelta(seconds=max(asked, min(_FIRST_SECONDS * 2 ** min(self.failures - 1, 10), _LONGEST_SECONDS)))

    @property
    def worth_telling(self) -> bool:
        """True once in a run of failures."""
        return self.failures == _TOLERATED + 1


async def pause(clock: Clock, length: timedelta, wake: asyncio.Event | None = None) -> None:
    """Wait before trying again. Setting the clock back by a day would make `sleep_until` wait a day longer."""
    began = clock.now()
    while clock.now() >= began:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GLANCE_SECONDS):
                return await clock.sleep_until(began + length, wake)
    return None


def in_words(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it timed out"
    return shorten(str(error) if isinstance(error, MelianError) else f"{type(error).__name__}: {error}", 600)


async def keep_trying(ctx: "Context", what: str, work: Callable[[], Awaitable[None]]) -> None:
    """Run `work` until it returns, again after each failure. The plugin's tools stay available meanwhile.

    A refused login, or `GiveUp`, is told at once and ends it. Any other fault is told once, if it lasts. The status
    shows it until a try has ended well or lasted a minute, or until `work` calls `ctx.faults.clear(what)`.
    """
    clock, backoff = ctx.host.clock, Backoff()

    async def clear_if_it_lasts() -> None:
        await pause(clock, _RECOVERED)
        ctx.faults.clear(what)

    while True:
        began = clock.now()
        lasting = asyncio.create_task(clear_if_it_lasts()) if backoff.failures else None
        try:
            await work()
            return ctx.faults.clear(what)
        except Exception as raised:
            error = raised
        finally:
            if lasting:
                lasting.cancel()
        ctx.faults.note(what, error)
        if isinstance(error, LoginNeeded | GiveUp):
            return await ctx.host.report(f"{what} has stopped: {error}")
        wait = backoff.after(error, clock.now() - began)
        if backoff.worth_telling:
            await ctx.host.report(f"{what} is not working: {in_words(error).rstrip('.')}. I will keep trying.")
        await pause(clock, wait)
