"""Trying again without a storm of retries or of notices: backoff, cooldown and circuit breaker."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from melian.sdk.errors import GiveUp, LoginNeeded, MelianError, RetryLater
from melian.sdk.host.clock import Clock
from melian.sdk.text import shorten

if TYPE_CHECKING:
    from melian.sdk.context import Context

_MOST_DOUBLINGS = 20
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_GLANCE_SECONDS = 5
_RECOVERED = timedelta(minutes=1)
_TOLERATED = 2  # a laptop that has just woken has no network for a moment


@dataclass
class Backoff:
    """A wait that doubles with each failure in a row."""

    first: timedelta = timedelta(seconds=5)
    longest: timedelta = timedelta(minutes=10)
    failures: int = 0

    @property
    def wait(self) -> timedelta:
        """After the failures so far."""
        doublings = min(max(self.failures - 1, 0), _MOST_DOUBLINGS)
        return timedelta(seconds=min(self.first.total_seconds() * 2**doublings, self.longest.total_seconds()))

    def after(self, error: BaseException, lasted: timedelta = timedelta()) -> timedelta:
        """Count a failure, and say how long to wait. A try that `lasted` a good while had recovered, so starts anew."""
        self.failures = 1 if lasted > self.longest else self.failures + 1
        asked = error.after if isinstance(error, RetryLater) and error.after else 0
        return max(timedelta(seconds=asked), self.wait)

    @property
    def worth_telling(self) -> bool:
        """True once in a run of failures."""
        return self.failures == _TOLERATED + 1


@dataclass(frozen=True)
class Cooldown:
    """A time in which something is left alone. `Cooldown()` is over already.

    It also ends if the clock is set back to before it began: or a day set back would make it a day longer.
    """

    began: datetime = _LONG_AGO
    length: timedelta = timedelta()

    def left(self, now: datetime) -> timedelta:
        """Zero once it is over."""
        passed = now - self.began
        return self.length - passed if timedelta() <= passed < self.length else timedelta()

    def is_over(self, now: datetime) -> bool:
        return not self.left(now)


@dataclass
class Breaker:
    """A circuit breaker. `threshold` failures in a row open it for the backoff's wait; then a try may go through."""

    threshold: int = 1
    backoff: Backoff = field(default_factory=Backoff)
    cooldown: Cooldown = field(default_factory=Cooldown)

    def failed(self, error: BaseException, now: datetime) -> None:
        wait = self.backoff.after(error)
        if self.backoff.failures >= self.threshold:
            self.cooldown = Cooldown(now, wait)

    def succeeded(self) -> None:
        self.backoff.failures = 0

    def is_open(self, now: datetime) -> bool:
        return not self.cooldown.is_over(now)


async def pause(clock: Clock, length: timedelta, wake: asyncio.Event | None = None) -> None:
    """Sleep through a `Cooldown` that begins now, or until `wake` is set."""
    cooldown = Cooldown(clock.now(), length)
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GLANCE_SECONDS):
                return await clock.sleep_until(cooldown.began + length, wake)
        if cooldown.is_over(clock.now()):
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
