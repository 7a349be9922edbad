"""Puts a tier's backends in order: those due a chance, then the best scored. One whose breaker is open is left out."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from melian.config.schema import Backend, Config
from melian.models.ranking.health import Health, Observed
from melian.models.ranking.melons import Melons
from melian.models.routes import Route, is_local
from melian.models.spending.prices import price
from melian.sdk.host.clock import Clock

_SAME_SCORE = 0.02  # a change of backend loses the cached prompt, so noise must not cause one


class Ranking:
    def __init__(self, melons: Melons, clock: Clock, config: Callable[[], Config]) -> None:
        self._melons = melons
        self._clock = clock
        self._config = config
        self._health: defaultdict[tuple[str, str | None], Health] = defaultdict(Health)

    def health(self, backend: Backend) -> Health:
        return self._health[backend.model, backend.api_base]

    def observe(self, backend: Backend, call: Observed) -> None:
        self.health(backend).observe(call, self._clock.now(), self._config().routing)

    def is_open(self, backend: Backend) -> bool:
        return self.health(backend).is_open(self._clock.now(), self._config().routing)

    def score(self, backend: Backend, kind: str) -> float:
        standing, usd_a_million = self._melons.of(backend.model, kind), price(backend).of(750_000, 250_000)
        measures = self.health(backend).measures() | {"cost": 1 / (1 + usd_a_million), "affinity": standing.quality}
        return sum(weight * measures[name] for name, weight in self._config().routing.weights) + standing.boost

    def ranked(self, options: Sequence[Route], kind: str) -> list[Route]:
        """Tiers keep their order, and a cloud model that only stands in for a local one stays behind it."""
        closed = [route for route in options if not self.is_open(route.backend)]
        if not closed or self._config().routing.pick == "first":
            return closed or list(options)
        at_home, groups = is_local(options[0].backend), defaultdict[tuple[str, bool], list[Route]](list)
        for route in closed:
            groups[route.tier, at_home and not is_local(route.backend)].append(route)
        return [route for group in groups.values() for route in self._best_first(group, kind)]

    def _best_first(self, group: list[Route], kind: str) -> list[Route]:
        if len(group) == 1:
            return group
        now, settings = self._clock.now(), self._config().routing

        def merit(place: int) -> tuple[bool, float]:
            health = self.health(group[place].backend)
            if health.is_due_a_chance(now, settings):
                return not health.under_way, -place
            return False, self.score(group[place].backend, kind) - place * _SAME_SCORE

        return [group[place] for place in sorted(range(len(group)), key=merit, reverse=True)]
