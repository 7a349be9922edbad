"""`melian serve` on a clock that its parent moves: `python -m tests.system.months.host START`.

Each line of input is a time and whether to wait for slow work too. The answer comes once the daemon's loops have done
what that time asks of them: an empty line, or the names of those that never did. The daemon stops when the input ends.
"""

import asyncio
import inspect
import os
import signal
import sys
import threading
import time
from datetime import datetime
from weakref import WeakKeyDictionary

import melian.sdk.host.clock
from melian import serve
from melian.sdk.testing import ManualClock

SLOW = {"DailyBackup.back_up_daily", "VectorIndex.run"}  # an owner does not wait for these either
_ALWAYS_THERE = {*SLOW, "run_jobs"}  # they have work to do before their first sleep
_PATIENCE = 240  # seconds


class SteppedClock(ManualClock):
    """Knows who sleeps on it, so it needs no polling and can tell when all of them have gone back to sleep."""

    def __init__(self):
        super().__init__(datetime.fromisoformat(sys.argv[1]))
        self._sleepers = WeakKeyDictionary()
        threading.Thread(target=obey, args=(self, asyncio.get_running_loop()), daemon=True).start()

    async def sleep_until(self, when, wake=None):
        task, wake = asyncio.current_task(), wake or asyncio.Event()
        name = inspect.currentframe().f_back.f_code.co_qualname
        self._sleepers[task] = name, when, wake
        try:
            if when is None or self.now() < when:
                await wake.wait()
        finally:
            self._sleepers[task] = name, None, None
        wake.clear()

    async def move(self, to, *, thoroughly):
        self.set(to)
        for _, when, wake in self._sleepers.values():
            if when and when <= to:
                wake.set()
        deadline = time.monotonic() + _PATIENCE
        while (awake := self._awake() - (set() if thoroughly else SLOW)) and time.monotonic() < deadline:
            await asyncio.sleep(0.002)
        return awake

    def _awake(self):
        living = [sleeper for task, sleeper in self._sleepers.items() if not task.done()]
        starting = _ALWAYS_THERE - {name for name, _, _ in living}
        return starting | {name for name, _, wake in living if wake is None or wake.is_set()}


def obey(clock, loop):
    for line in sys.stdin:
        to, thoroughly = line.split()
        moving = clock.move(datetime.fromisoformat(to), thoroughly=thoroughly == "True")
        print(*asyncio.run_coroutine_threadsafe(moving, loop).result(), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    melian.sdk.host.clock.Clock = SteppedClock  # `serve` makes the one clock, and hands it to everything else
    sys.exit(serve.main())
