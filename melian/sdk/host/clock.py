"""Time, as something that tests can replace."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

# Timers stand still while a laptop sleeps, so a long wait looks at the wall clock again this often.
_LONGEST_NAP_SECONDS = 20.0


class Clock:
    def now(self) -> datetime:
        """The present, in UTC."""
        return datetime.now(UTC)

    async def sleep_until(self, when: datetime | None, wake: asyncio.Event | None = None) -> None:
        """Return at `when` (None is never) or once `wake` is set. It clears `wake` on the way out."""
        wake = wake or asyncio.Event()
        while not wake.is_set() and (when is None or self.now() < when):
            with suppress(TimeoutError):
                async with asyncio.timeout(self._nap(when)):
                    await wake.wait()
        wake.clear()

    def _nap(self, when: datetime | None) -> float | None:
        return None if when is None else min((when - self.now()).total_seconds(), _LONGEST_NAP_SECONDS)
