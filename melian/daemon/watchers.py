"""Wakes every task that is waiting for something to change."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class Watchers:
    def __init__(self) -> None:
        self._events: set[asyncio.Event] = set()

    @contextmanager
    def waking(self, event: asyncio.Event | None = None) -> Iterator[asyncio.Event]:
        """Within the block, each `wake` sets the event. One event can watch several things."""
        self._events.add(event := event or asyncio.Event())
        try:
            yield event
        finally:
            self._events.discard(event)

    def wake(self) -> None:
        for event in self._events:
            event.set()
