"""What the plugin keeps while it runs: its place in NCBI's limit on the rate, and the lock for asking the owner."""

import asyncio
import time

from melian.sdk import Context
from melian_pubmed.settings import Settings

_A_LITTLE_UNDER = 1.1  # requests that leave evenly do not arrive evenly


class State:
    def __init__(self) -> None:
        self.asking_consent = asyncio.Lock()
        self._next_slot = 0.0

    async def wait_for_slot(self, a_second: int) -> None:
        now = time.monotonic()
        start = max(now, self._next_slot)
        self._next_slot = start + _A_LITTLE_UNDER / a_second
        await asyncio.sleep(start - now)

    def back_off(self, seconds: float) -> None:
        self._next_slot = max(self._next_slot, time.monotonic() + seconds)


PubMedContext = Context[Settings, State]
