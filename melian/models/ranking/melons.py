"""Melons: each model's standing for each kind of task, earned by the quality of its answers."""

from dataclasses import astuple, dataclass, replace
from typing import Any

from melian.store import model_use
from melian.store.database import Store

GOLDEN = 500
_EARNINGS = ((0.95, 3), (0.85, 2), (0.70, 1), (0.50, 0))
_BOOST_FOR_EACH = 0.001
_LARGEST_BOOST = 0.5
_WEIGHT_OF_THE_LATEST = 0.2


def earned(quality: float) -> int:
    return next((melons for least, melons in _EARNINGS if quality >= least), -1)


@dataclass(frozen=True)
class Standing:
    melons: int = 0
    answers: int = 0
    quality: float = 0.5
    """Its affinity for this kind of task: a moving average, which starts undecided."""

    @property
    def boost(self) -> float:
        return max(min(self.melons * _BOOST_FOR_EACH, _LARGEST_BOOST), -_LARGEST_BOOST)


class Melons:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._standings: dict[tuple[str, str], Standing] = {}

    async def load(self) -> None:
        for model, kind, *figures in await self._store.run(model_use.melons):
            self._standings[model, kind] = Standing(*figures)

    def of(self, model: str, kind: str) -> Standing:
        return self._standings.get((model, kind), Standing())

    async def note_answer(self, model: str, kind: str, quality: float) -> None:
        was = self.of(model, kind)
        average = was.quality + _WEIGHT_OF_THE_LATEST * (quality - was.quality)
        await self._keep(model, kind, Standing(was.melons + earned(quality), was.answers + 1, average))

    async def give(self, model: str, kind: str, melons: int) -> None:
        was = self.of(model, kind)
        await self._keep(model, kind, replace(was, melons=was.melons + melons))

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "model": model,
                "kind": kind,
                "melons": each.melons,
                "golden": max(each.melons, 0) // GOLDEN,
                "answers": each.answers,
                "quality": round(each.quality, 2),
                "boost": round(each.boost, 3),
            }
            for (model, kind), each in sorted(self._standings.items(), key=lambda pair: -pair[1].melons)
        ]

    def in_words(self) -> str:
        lines = [
            f"- {row['model']}, {row['kind']}: {row['melons']:,} 🍈"
            + (f" ({row['golden']:,} golden)" if row["golden"] else "")
            + f" from {row['answers']:,} answered, quality {row['quality']:.2f}, boost {row['boost']:+.3f}"
            for row in self.rows()
        ]
        return "\n".join(lines) or "No model has earned a melon yet. They come with good answers."

    async def _keep(self, model: str, kind: str, standing: Standing) -> None:
        self._standings[model, kind] = standing
        await self._store.transaction(model_use.save_melons, model, kind, *astuple(standing), flush=False)
