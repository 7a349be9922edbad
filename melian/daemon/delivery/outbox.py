"""What the owner has yet to see. It waits here until a channel takes it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import structlog

from melian.config.schema import Config
from melian.daemon.watchers import Watchers
from melian.sdk import Address, Clock, Row
from melian.sdk.chunks import ErrorChunk, RouterChunk, chunk_to_dict
from melian.sdk.retrying import pause
from melian.store import outbox
from melian.store.database import Store, StoreError
from melian.store.messages import load_chunks

_SEND_SECONDS = 5.0
_RETRY = timedelta(seconds=30)

log = structlog.get_logger()


@dataclass(frozen=True)
class Delivery:
    """`asked` is the message that this answers, and is empty for a reminder or the like."""

    id: str
    conversation: str
    time: datetime
    asked: str
    chunks: list[RouterChunk]

    def message(self, zone: tzinfo) -> dict[str, Any]:
        return {
            "type": "delivery",
            "id": self.id,
            "conversation": self.conversation,
            "time": self.time.astimezone(zone).isoformat(timespec="seconds"),
            "asked": self.asked,
            "chunks": [chunk_to_dict(chunk) for chunk in self.chunks],
        }


@dataclass(frozen=True, eq=False)
class Listener:
    address: Address
    send: Callable[[Delivery], Awaitable[None]]


def _delivery_id(row: Row) -> str:
    """A restored home gives out its rows' numbers again, so the number alone would not do."""
    return f"{row['id']}-{row['time']:.6f}"


class Outbox:
    def __init__(self, store: Store, clock: Clock, config: Callable[[], Config]) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._listeners: set[Listener] = set()
        self._streaming: Counter[int] = Counter()
        self.watchers = Watchers()
        """Woken whenever there may be something new to send."""
        self._sending = asyncio.Lock()
        self.unconfirmed: dict[str, asyncio.Event] = {}
        """By a delivery's id, while a client has yet to say that it has seen it."""
        self._unnoted: dict[int, Sequence[Address]] = {}
        """Rows that have been shown, and where. On a full disk they wait here, so as not to be shown again."""

    def wake(self, for_turn: int | None = None) -> None:
        """A turn that is being streamed can wait: they are woken when its stream ends."""
        if for_turn not in self._streaming:
            self.watchers.wake()

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.add(listener)
        self.wake()
        try:
            yield
        finally:
            self._listeners.discard(listener)

    @contextmanager
    def streaming(self, turn: int) -> Iterator[None]:
        """While a client follows a turn, its answer is not sent a second way. If the client leaves, it is."""
        self._streaming += Counter([turn])
        try:
            yield
        finally:
            self._streaming -= Counter([turn])
            self.wake()

    async def shown(self, turn: int, where: Address) -> None:
        """A client has been streamed all of this turn's answer."""
        with suppress(StoreError):
            for outbox_id in await self._store.run(outbox.ids_of_turn, turn):
                self._unnoted[outbox_id] = [where]
            await self._note_shown(flush=False)

    async def delivered(self, outbox_id: int, places: Sequence[Address]) -> None:
        self._unnoted[outbox_id] = places
        await self._note_shown()

    async def confirm(self, delivery_id: str, where: Address) -> None:
        """A listener has this one already. A crash may have come between sending it and noting that."""
        row = await self._store.run(outbox.get, delivery_id.partition("-")[0])
        if row and _delivery_id(row) == delivery_id:
            await self.delivered(row["id"], [where])

    async def to_the_terminal(self, row: Row, why: str) -> None:
        """The reason goes with it, since a fault is reported only once a day."""
        chunks = [ErrorChunk(why), *load_chunks(row["chunks"])]
        await self._store.transaction(outbox.redirect, row["id"], Address(), chunks)
        self.wake()

    def quiet_until(self) -> datetime | None:
        return self._config().user.quiet_until(self._clock.now())

    async def due(self, channel: str) -> Row | None:
        """The oldest that can go now."""
        await self._note_shown()
        row = await self._store.run(outbox.next_due, channel, self.quiet_until() is not None, list(self._streaming))
        return row if row and row["turn"] not in self._streaming and row["id"] not in self._unnoted else None

    async def run(self) -> None:
        """Serves the socket's listeners. Each other channel has a `ChannelSender`."""
        with self.watchers.waking() as wake:
            while True:
                try:
                    await self.flush()
                except StoreError as error:
                    log.warning("outbox_stalled", error=str(error))
                    await pause(self._clock, _RETRY, wake)
                else:
                    await self._clock.sleep_until(self.quiet_until(), wake)

    async def flush(self) -> None:
        """Send all that is due to whoever is listening."""
        async with self._sending:
            while self._listeners and (row := await self.due(Address().channel)):
                await self._send(row)

    async def announce(self, problem: str) -> None:
        """Straight to whoever is listening, for when there is no database to queue it in."""
        now = self._clock.now()
        delivery_id = f"0-{now.timestamp():.6f}"
        for listener in list(self._listeners):
            delivery = Delivery(delivery_id, listener.address.conversation, now, "", [ErrorChunk(problem)])
            with suppress(OSError):
                await asyncio.wait_for(listener.send(delivery), _SEND_SECONDS)

    async def _send(self, row: Row) -> None:
        time = datetime.fromtimestamp(row["time"], UTC)
        delivery = Delivery(_delivery_id(row), row["conversation"], time, row["asked"], load_chunks(row["chunks"]))
        reached = []
        for listener in list(self._listeners):
            try:
                async with asyncio.timeout(_SEND_SECONDS):
                    await listener.send(delivery)
                reached.append(listener.address)
            except OSError:
                self._listeners.discard(listener)
        if reached:
            await self.delivered(row["id"], reached)

    async def _note_shown(self, *, flush: bool = True) -> None:
        if shown := dict(self._unnoted):
            await self._store.transaction(outbox.note_shown, shown, self._clock.now().timestamp(), flush=flush)
            for outbox_id in shown:
                self._unnoted.pop(outbox_id, None)
