"""A vote: sample until one answer leads every other by k. It reports a tally, and promises no accuracy."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from melian.sdk import MelianError
from melian.sdk.text import count

T = TypeVar("T")
_STEP = re.compile(
    r"\b(?:then|after that|finally)\b|^ {0,8}\d+[.)]\s|\?(?=\s+\w)|(?<=[\d)]) ?[-+*/×^] ?(?=[\d(]\S* ?[-+*/×^])",
    re.I | re.M,
)
_SAMPLES_FOR_EACH_OF_THE_LEAD = 3


def needed_lead(question: str, usual: int) -> int:
    """Each step of a task is another chance to slip, and the lead that offsets that grows as their logarithm."""
    return usual + int(math.log(1 + len(_STEP.findall(question[:5_000]))))


@dataclass
class Vote(Generic[T]):
    lead: int
    is_sound: Callable[[T], Awaitable[bool]]
    agree: Callable[[T, T], Awaitable[bool]]
    groups: list[list[T]] = field(default_factory=list)
    """The largest first."""
    discarded: list[T] = field(default_factory=list)
    cut_short: MelianError | None = None

    @property
    def samples(self) -> int:
        return sum(map(len, self.groups)) + len(self.discarded)

    @property
    def margin(self) -> int:
        first, second, *_ = [*map(len, self.groups), 0, 0]
        return first - second

    @property
    def settled(self) -> bool:
        return self.margin >= self.lead

    @property
    def best(self) -> T:
        return (self.groups[0] if self.groups else self.discarded)[0]

    async def hold(self, draw: Callable[[], Awaitable[T]], drawn: Sequence[T] = ()) -> None:
        """Each round draws, side by side, the fewest samples that could settle it. Raises only if there is none."""
        for sample in drawn:
            await self._count(sample)
        most = self.lead * _SAMPLES_FOR_EACH_OF_THE_LEAD
        while not self.cut_short and (wanted := min(self.lead - self.margin, most - self.samples)) > 0:
            for each in await asyncio.gather(*(draw() for _ in range(wanted)), return_exceptions=True):
                if isinstance(each, MelianError):
                    self.cut_short = each
                elif isinstance(each, BaseException):
                    raise each
                else:
                    await self._count(each)
        if self.cut_short and not self.samples:
            raise self.cut_short

    def tally(self) -> str:
        discarded = f", {len(self.discarded)} discarded" if self.discarded else ""
        samples = count(self.samples, "sample")
        if self.settled:
            return f"Vote: {len(self.groups[0])} of {samples} agreed{discarded}."
        split = "the split was " + "–".join(str(len(group)) for group in self.groups) if self.groups else "none counted"
        early = " It was cut short by a limit or a failure." if self.cut_short else ""
        return f"Vote: no consensus, so this is my best effort. Of {samples}, {split}{discarded}.{early}"

    async def _count(self, sample: T) -> None:
        if not await self.is_sound(sample):
            return self.discarded.append(sample)
        for group in self.groups:
            if all([await self.agree(each, sample) for each in group]):  # a bare "no" agrees with any correction
                group.append(sample)
                return self.groups.sort(key=len, reverse=True)
        return self.groups.append([sample])
