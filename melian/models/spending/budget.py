"""Records every model call, and refuses one that would pass the day's budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from melian.config.schema import Config
from melian.sdk.errors import MelianError
from melian.sdk.host.clock import Clock
from melian.sdk.host.database import Row
from melian.store import model_use
from melian.store.database import Store


class BudgetSpent(MelianError):
    pass


class Budget:
    def __init__(self, store: Store, clock: Clock, config: Callable[[], Config]) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._under_way: list[tuple[int, float]] = []

    async def today(self) -> Row:
        now = self._clock.now().astimezone(self._config().user.zone)
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        return await self._store.run(model_use.totals_since, midnight.timestamp())

    @contextmanager
    def reserve(self, spent: Row, tokens: int, cost: float) -> Iterator[None]:
        """Hold a prompt's share while its call runs, so that calls side by side cannot all take the last of it."""
        limits = self._config().budget
        used_tokens = spent["input_tokens"] + spent["output_tokens"] + sum(held for held, _ in self._under_way)
        used_usd = spent["cost"] + sum(held for _, held in self._under_way)
        if used_tokens + tokens > limits.daily_tokens:
            raise _spent(f"{used_tokens:,} of {limits.daily_tokens:,} tokens", "daily_tokens")
        if cost and used_usd + cost > limits.daily_usd:
            raise _spent(f"${used_usd:.2f} of ${limits.daily_usd:.2f}", "daily_usd")
        self._under_way.append((tokens, cost))
        try:
            yield
        finally:
            self._under_way.remove((tokens, cost))

    async def record(self, usage: model_use.Usage) -> None:
        await self._store.transaction(model_use.add_usage, usage, self._clock.now().timestamp(), flush=False)


def _spent(used: str, key: str) -> BudgetSpent:
    return BudgetSpent(
        f"Today's budget has no room for this call ({used} used). It renews at midnight, or you can raise "
        f"budget.{key} in config.toml. Reminders and lists still work."
    )
