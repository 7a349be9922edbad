"""Reviews the tier of `local/auto` in a pause after enough answers, and gives way as soon as the owner is back."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import structlog

from melian.config.schema import Backend, Config
from melian.daemon.turns.lanes import Lanes
from melian.models.embedded import ladder
from melian.models.samples import Samples, is_automatic
from melian.models.tiering import ANSWERS_A_REVIEW, MOST_MOVES, Tiering
from melian.sdk import Clock, MelianError

_PAUSE = timedelta(minutes=2)

log = structlog.get_logger()


@dataclass
class TierWatch:
    _tiering: Tiering
    _samples: Samples
    _lanes: Lanes
    _clock: Clock
    _config: Callable[[], Config]
    _review: asyncio.Task[None] | None = None
    _wake: asyncio.Event = field(default_factory=asyncio.Event)

    async def watch_tiers(self) -> None:
        """Only a turn starts it, so a daemon that is left alone asks no model."""
        due = None
        with self._lanes.watchers.waking(self._wake):
            try:
                while True:
                    await self._clock.sleep_until(due, self._wake)
                    if self._lanes.live or self._samples.scores:
                        await self._give_way()
                    if self._lanes.live:
                        due = None
                    elif due and due <= self._clock.now():
                        due, self._review = None, asyncio.create_task(self._reviewed())
                    elif await self._enough_answers():
                        due = self._clock.now() + _PAUSE
            finally:
                await self._give_way()

    async def make_room(self) -> None:
        """Before an embedded model is loaded for anything but the review."""
        if asyncio.current_task() is not self._review:
            await self._give_way()

    async def _give_way(self) -> None:
        if (review := self._review) and not review.done():
            if not review.cancelling():
                review.cancel()
            await asyncio.wait([review])

    def _watched(self) -> Backend | None:
        return _auto(self._config()) if self._config().embedded.tiers else None

    async def _enough_answers(self) -> bool:
        scores, self._samples.scores = self._samples.scores, []
        if not (scores and self._watched() and (at := ladder.position()) and len(at.moves) < MOST_MOVES):
            return False
        at.scores = [*at.scores, *scores][-ANSWERS_A_REVIEW:]
        await asyncio.to_thread(at.save)
        return len(at.scores) == ANSWERS_A_REVIEW

    async def _reviewed(self) -> None:
        if not ((auto := self._watched()) and (at := ladder.position()) and at.scores):
            return
        try:
            after = await self._tiering.review(auto, at, list(self._samples.kept))
        except MelianError as error:
            log.warning("tier_review_failed", error=str(error))
            at.scores, after = [], at
        self._samples.kept.clear()
        after.save()


def _auto(config: Config) -> Backend | None:
    return next((each for tier in config.models.by_tier().values() for each in tier if is_automatic(each)), None)


def report(config: Config) -> dict[str, Any] | None:
    """For the status."""
    if not (_auto(config) and (at := ladder.position())):
        return None
    tier = rung.tier if (rung := ladder.neighbour(at.name, 0)) else "no tier"
    return {"model": at.name, "tier": tier, "quality": at.quality, "drift": at.drift, "moves": at.moves}


def in_words(report: dict[str, Any]) -> str:
    moves = report["moves"]
    parts = [
        f"{report['model']} ({report['tier']})",
        "" if report["quality"] is None else f"quality {report['quality']:.2f}",
        "" if report["drift"] is None else f"drift {report['drift']:.0%}",
        f"{len(moves)} of {MOST_MOVES} moves made" + (f", the last {moves[-1]}" if moves else ""),
    ]
    return ", ".join(filter(None, parts))
