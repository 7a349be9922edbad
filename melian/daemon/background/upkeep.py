"""Work between turns: expiring approvals, summarising and learning. With nothing new to read, it calls no model."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import structlog

from melian.agent.background.learning import Learner
from melian.agent.background.summaries import Summariser
from melian.agent.turn import TurnContext
from melian.config.schema import Config
from melian.daemon.turns.inbox import Inbox
from melian.models.spending.budget import BudgetSpent
from melian.sdk.host.clock import Clock
from melian.sdk.retrying import Backoff, Breaker, Cooldown
from melian.store import approvals, conversations
from melian.store.database import Store, StoreError

_RETRY = timedelta(minutes=10)
_LONGEST_RETRY = 64 * _RETRY
_MOST_TRIES = 3

log = structlog.get_logger()


@dataclass(frozen=True)
class Upkeep:
    _store: Store
    _inbox: Inbox
    _summariser: Summariser
    _learner: Learner
    _clock: Clock
    _config: Callable[[], Config]
    _too_long: set[str] = field(default_factory=set)
    _failing: dict[tuple[str, str], Breaker] = field(default_factory=dict)
    _to_read: asyncio.Event = field(default_factory=asyncio.Event)
    _to_expire: asyncio.Event = field(default_factory=asyncio.Event)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while a conversation is being read, so that nothing erased meanwhile can be written back."""

    def wake(self, after: TurnContext | None = None) -> None:
        if after and self._summariser.needed(after):
            self._too_long.add(after.turn.conversation)
        if after is None or after.reply is None:
            self._to_expire.set()
        self._to_read.set()

    async def expire_approvals(self) -> None:
        async def expire() -> datetime | None:
            due, now = await self._store.run(approvals.next_expiry), self._clock.now().timestamp()
            if due and due <= now:
                for turn in await self._store.transaction(approvals.expire, now):
                    await self._inbox.resume(turn)
            return datetime.fromtimestamp(due, UTC) if due else None

        await self._forever(expire, self._to_expire)

    async def read_conversations(self) -> None:
        await self._forever(self._read, self._to_read)

    async def _forever(self, work: Callable[[], Awaitable[datetime | None]], wake: asyncio.Event) -> None:
        while True:
            try:
                again = await work()
            except StoreError as error:
                log.warning("upkeep_stalled", error=str(error))
                again = self._clock.now() + _RETRY
            await self._clock.sleep_until(again, wake)

    async def _read(self) -> datetime | None:
        """Do what is due, and say when there will be more. A failed summary is tried again only after a new turn."""
        while self._too_long:
            conversation = self._too_long.pop()
            if self._not_before(("summary", conversation)) <= self._clock.now():
                await self._attempt(("summary", conversation), partial(self._summariser.summarise, conversation))
        settings, times = self._config().memory, []
        for row in await self._store.run(conversations.unread) if settings.learn else []:
            task = "learning", row["id"]
            quiet_from = datetime.fromtimestamp(row["active_at"], UTC) + timedelta(minutes=settings.learn_after_minutes)
            times.append(max(quiet_from, self._not_before(task)))
            if (
                times[-1] <= self._clock.now()
                and await self._attempt(task, partial(self._learner.learn, row)) >= _MOST_TRIES
            ):
                # Give up on these turns. They can still be recalled as messages.
                await self._store.transaction(conversations.note_learned, row["id"], row["last_turn"])
                del self._failing[task]
        return min(times, default=None)

    def _not_before(self, task: tuple[str, str]) -> datetime:
        now = self._clock.now()
        return now + self._failing[task].cooldown.left(now) if task in self._failing else now

    async def _attempt(self, task: tuple[str, str], work: Callable[[], Awaitable[None]]) -> int:
        """Returns how many times running it has failed. A spent budget costs nothing, so it is not counted."""
        try:
            async with self.reading:
                await work()
        except Exception as error:
            log.warning("upkeep_failed", work=task[0], exc_info=error)
            breaker = self._failing.setdefault(task, Breaker(backoff=Backoff(_RETRY, _LONGEST_RETRY)))
            breaker.backoff.failures += not isinstance(error, BudgetSpent)
            breaker.cooldown = Cooldown(self._clock.now(), breaker.backoff.wait)
            return breaker.backoff.failures
        self._failing.pop(task, None)
        return 0
