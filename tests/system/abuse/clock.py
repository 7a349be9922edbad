"""A clock that a trial shares with its daemons. It runs fast, so that a wait of minutes is over in seconds."""

import time
from datetime import UTC, datetime

from melian.sdk.host.clock import Clock
from tests.support.harness import START

SPEED = 30


class SharedClock(Clock):
    """The file holds what the clock showed, or would have, when the machine's monotonic one stood at zero."""

    def __init__(self, path):
        self.path = path
        if not path.exists():
            self.set(START)

    def now(self):
        return datetime.fromtimestamp(float(self.path.read_text()) + time.monotonic() * SPEED, UTC)

    def set(self, when):
        staged = self.path.with_suffix(".new")
        staged.write_text(str(when.timestamp() - time.monotonic() * SPEED))
        staged.replace(self.path)

    def _nap(self, when):
        return None if when is None else super()._nap(when) / SPEED
