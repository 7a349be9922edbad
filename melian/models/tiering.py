"""Moves `local/auto` between its tiers, by the quality of its answers and by how they compare with another tier's."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from melian.config.schema import EMBEDDED_PREFIX, Backend
from melian.models.embedded import find, ladder, machine
from melian.models.embedded.ladder import Position, Rung
from melian.models.embedded.progress import size
from melian.models.pool import Pool
from melian.models.providers.transports import Transports
from melian.models.routes import Route
from melian.models.samples import Sample

ANSWERS_A_REVIEW = 20
MOST_MOVES = 3
_GOOD_ENOUGH = 0.80
_MOST_DRIFT = 0.10
_A_REAL_GAIN = 0.02
_FEWEST_SAMPLES = 5


@dataclass(frozen=True)
class Tiering:
    _pool: Pool
    _transports: Transports
    _agree: Callable[[str, str, str], Awaitable[bool]]
    _tell: Callable[[str], Awaitable[None]]

    async def review(self, auto: Backend, at: Position, samples: Sequence[Sample]) -> Position:
        """Where it stands afterwards. Nothing is changed if this is cancelled."""
        quality = fmean(at.scores)
        stay = replace(at, scores=[], quality=quality)
        above, below = ladder.neighbour(at.name, 1), ladder.neighbour(at.name, -1)
        if below and at.quality_below is not None and find(below.name):
            if quality >= at.quality_below + _A_REAL_GAIN and at.quality_below < _GOOD_ENOUGH:
                return replace(stay, quality_below=None)
            if (drift := await self._drift(auto, at, below, samples)) is None:
                return stay
            if drift <= _MOST_DRIFT:
                back = replace(stay, drift=drift, quality_below=None, futile=True)
                return await self._move(auto, back, below, "the larger one did no better")
            return replace(stay, drift=drift, quality_below=None)
        if not above or not ladder.fit(machine.memory_bytes(), above):
            return stay
        if not find(above.name):
            if at.announced != above.name:
                await self._tell(_announcement(above))
                return replace(stay, announced=above.name)
            await self._transports.fetch(_backend(auto, above))
        if quality < _GOOD_ENOUGH and not at.futile:
            return await self._move(auto, replace(stay, quality_below=quality), above, f"quality was {quality:.2f}")
        if (drift := await self._drift(auto, at, above, samples)) is not None and drift > _MOST_DRIFT:
            why = f"{drift:.0%} of sampled answers differed"
            return await self._move(auto, replace(stay, drift=drift, quality_below=quality), above, why)
        return replace(stay, drift=drift)

    async def _drift(self, auto: Backend, at: Position, other: Rung, samples: Sequence[Sample]) -> float | None:
        """The share of the samples that the other tier answers differently. Its answers are only compared."""
        if len(samples) < _FEWEST_SAMPLES:
            return None
        own, backend, differing = ladder.neighbour(at.name, 0), _backend(auto, other), 0
        if not (own and ladder.fit(machine.memory_bytes(), own, other)):
            await self._transports.unload(auto)
        try:
            for sample in samples:
                differing += not await self._same(sample, backend)
        finally:
            await self._transports.unload(backend)
        return differing / len(samples)

    async def _same(self, sample: Sample, backend: Backend) -> bool:
        options = [Route("light", backend)]
        answer = (await self._pool.complete(lambda _: sample.request, purpose="sampling", options=options)).text
        if sample.request.schema:
            return _call_in(answer) == _call_in(sample.answer)
        return await self._agree(sample.answer, answer, sample.question)

    async def _move(self, auto: Backend, at: Position, to: Rung, why: str) -> Position:
        await self._transports.unload(auto)
        return replace(at, name=to.name, moves=[*at.moves, f"to {to.tier}, as {why}"])


def _backend(auto: Backend, rung: Rung) -> Backend:
    return auto.model_copy(update={"model": EMBEDDED_PREFIX + rung.name})


def _call_in(answer: str) -> object:
    try:
        return json.loads(answer.casefold())
    except (ValueError, RecursionError):
        return answer


def _announcement(rung: Rung) -> str:
    return (
        f"This machine has room for a larger local model ({rung.tier}). After {ANSWERS_A_REVIEW} more answers I will "
        f"download it ({size(int(rung.download))}) to see whether it does better. "
        "To prevent that, set embedded.tiers = false in config.toml."
    )
