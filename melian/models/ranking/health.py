"""How each backend has been doing lately, and its circuit breaker. None of it outlives the daemon."""

import statistics
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from melian.config.schema import Routing
from melian.sdk.retrying import Backoff, Cooldown

_CALLS_KEPT = 50
_FORGOTTEN_AFTER = timedelta(hours=24)
_LONGEST_COOLDOWN = 64  # times breaker_seconds
_MIDDLING_TOKENS_A_SECOND = 50


@dataclass(frozen=True)
class Observed:
    ok: bool
    latency: float
    """Seconds until its first chunk."""
    tokens_a_second: float


@dataclass
class Health:
    calls: deque[Observed] = field(default_factory=lambda: deque(maxlen=_CALLS_KEPT))
    last_call: datetime | None = None
    failures: int = 0
    """In a row."""
    under_way: int = 0
    retry_after: Cooldown = field(default_factory=Cooldown)
    """It sent a Retry-After that was too long to wait for."""

    def observe(self, call: Observed, now: datetime, settings: Routing) -> None:
        if call.ok and self.is_due_a_chance(now, settings):  # it has recovered, so its bad spell no longer counts
            self.calls.clear()
        self.calls.append(call)
        self.last_call, self.failures = now, 0 if call.ok else self.failures + 1

    def is_open(self, now: datetime, settings: Routing) -> bool:
        """Whether the breaker keeps calls away. Once it has cooled, it lets a few trials through."""
        if self.failures < settings.breaker_failures:
            return False
        trials = (self.failures - settings.breaker_failures) % settings.breaker_trials
        cooling = not trials and not self._has_cooled(now, settings)
        return cooling or trials + self.under_way >= settings.breaker_trials

    def is_due_a_chance(self, now: datetime, settings: Routing) -> bool:
        """Nothing recent is known of it, so its score would mean nothing."""
        if self.last_call is None or now - self.last_call > _FORGOTTEN_AFTER:
            return True
        return self.failures > 0 and self._has_cooled(now, settings)

    def measures(self) -> dict[str, float]:
        """Each from 0 to 1, and named as its weight is."""
        good = [call for call in self.calls if call.ok]
        speed = statistics.median(call.tokens_a_second for call in good) if good else 0
        return {
            "latency": 1 / (1 + statistics.median(call.latency for call in good)) if good else 0,
            "success": len(good) / len(self.calls) if self.calls else 0,
            "throughput": speed / (speed + _MIDDLING_TOKENS_A_SECOND),
            "availability": 0 if self.failures else 1 / (1 + self.under_way),
        }

    def _has_cooled(self, now: datetime, settings: Routing) -> bool:
        """Each round of failed trials doubles the wait, since a trial of a hung server costs a whole stall."""
        rounds = max(self.failures - settings.breaker_failures, 0) // settings.breaker_trials
        first = timedelta(seconds=settings.breaker_seconds)
        wait = Backoff(first, first * _LONGEST_COOLDOWN, failures=rounds + 1).wait
        return self.last_call is None or Cooldown(self.last_call, wait).is_over(now)
