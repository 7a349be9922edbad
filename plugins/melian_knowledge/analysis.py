"""Analyses a note on two tracks, by rules and by its embedding, in the order that its strategy gives."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from melian.sdk.retrying import in_words
from melian_knowledge import kinds, meaning, notes, parsing
from melian_knowledge.filing import SURE
from melian_knowledge.notes import Note
from melian_knowledge.profile import profile
from melian_knowledge.settings import Schema
from melian_knowledge.state import KnowledgeContext

T = TypeVar("T")
_CREATIVE = 0.8
_ALIKE = 0.4
_RECENT, _RECENT_SECONDS = 3, 1_800
# Evidence is on the scale of the rules' scores. benchmarks/capture.py measures a change to these.
_PER_NEARNESS, _PER_NEIGHBOUR, _PER_RECENT = 8.0, 3.0, 0.4


class Analysis:
    def __init__(self, ctx: KnowledgeContext, note: Note, schema: Schema | None) -> None:
        self._ctx, self._note, self.schema = ctx, note, schema
        self.timings: dict[str, float] = {}
        self.status: dict[str, str] = {}
        self.problem = ""
        self.parsed: parsing.Parsed | None = None
        self.meaning: meaning.Meaning | None = None
        self.context: list[tuple[Note, float]] = []
        """Other notes that inform the parse, each with its say."""
        self.fell_back_from = ""
        with self.timed("profile"):
            self.profile = profile(note.text)
        weights = schema and schema.weights.of_embedding, ctx.settings.embedding_weight, self.profile.embedding_weight
        self.weight: float = next(weight for weight in weights if isinstance(weight, float | int))
        self.strategy: str = (schema and schema.strategy) or ctx.settings.strategy

    async def run(self) -> None:
        free = self.strategy == "auto"
        if free:
            self.strategy = "embedding_first" if self.profile.creativity > _CREATIVE else "parallel"
        if self.strategy == "embedding_first":
            await self.or_fall_back(self._embed_first)
        await asyncio.gather(self._embed(), self._parse())
        if free and self.strategy == "parallel" and self.meaning and not self.schema and self.kind()[1] < SURE:
            self.strategy = "iterative"
        if self.strategy == "iterative":
            await self.or_fall_back(self._consult)

    async def or_fall_back(self, step: Callable[[], Awaitable[object]]) -> None:
        try:
            async with asyncio.timeout(self._ctx.settings.strategy_seconds):
                await step()
        except TimeoutError:
            if self.strategy != "parallel":
                self.fell_back_from, self.strategy = self.strategy, "parallel"

    def kind(self) -> tuple[str, float]:
        """By both tracks, as the weights say, with the confidence in it."""
        evidence = dict.fromkeys(kinds.FOLDERS, 0.0)
        evidence["reference"] = 0.3  # what a note is when nothing says otherwise
        for kind, score in self.parsed.kinds.items() if self.parsed else ():
            evidence[kind] += score * (2 * (1 - self.weight) if self.meaning else 1)
        for kind, near in self.meaning.kinds.items() if self.meaning else ():
            evidence[kind] += _PER_NEARNESS * near * self.weight * 2
        for kind in evidence:
            # A recent capture only backs up the note's own words, or all that follows three recipes would be one.
            least = 0 if self.parsed and self.parsed.kinds.get(kind) else _PER_RECENT
            says = (say for other, say in self.context if other.kind == kind and say > least)
            evidence[kind] += min(_PER_NEIGHBOUR, sum(says))
        return _best(evidence)

    def confidences(self) -> dict[str, float]:
        """Each track's own, in the kind that it would choose alone."""
        near = {kind: _PER_NEARNESS * near for kind, near in self.meaning.kinds.items()} if self.meaning else {}
        return {
            "parsing": _best(self.parsed.kinds)[1] if self.parsed else 0,
            "embedding": _best(near)[1] if near else 0,
        }

    @contextmanager
    def timed(self, what: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.timings[what] = round(self.timings.get(what, 0) + (time.perf_counter() - began) * 1_000, 1)

    async def _embed_first(self) -> None:
        await self._embed()
        self.context = self._alike()

    async def _consult(self) -> None:
        note, latest = self._note, f"id < ? AND source = 'said' AND created > ? ORDER BY id DESC LIMIT {_RECENT}"
        recent = await notes.where(self._ctx, latest, note.id, note.created - _RECENT_SECONDS)
        self.context = self._alike() + [(other, _PER_RECENT) for other in recent if note.source == "said"]

    def _alike(self) -> list[tuple[Note, float]]:
        neighbours = self.meaning.neighbours if self.meaning else []
        return [(other, _PER_NEIGHBOUR * near) for other, near in neighbours if near >= _ALIKE]

    async def _embed(self) -> None:
        if not self._ctx.memory.embedding_model:
            self.status["embedding"] = "no embedder"
        elif "embedding" not in self.status:
            self.meaning = await self._track("embedding", lambda: meaning.embed(self._ctx, self._note))

    async def _parse(self) -> None:
        note, fields = self._note, self.schema.fields if self.schema else {}
        arguments = note.text, note.time.astimezone(self._ctx.host.zone), self.profile.creativity, fields
        self.parsed = await self._track("parsing", lambda: asyncio.to_thread(parsing.parse, *arguments))

    async def _track(self, name: str, work: Callable[[], Awaitable[T]]) -> T | None:
        breaker = self._ctx.state.breakers[name]
        if breaker.is_open(self._ctx.host.clock.now()):
            self.status[name], self.problem = "waiting", f"{name} is resting after several failures"
            return None
        try:
            with self.timed(name):
                async with asyncio.timeout(self._ctx.settings.track_seconds):
                    result = await work()
        except Exception as error:  # whatever goes wrong, the note is kept
            breaker.failed(error, self._ctx.host.clock.now())
            self.status[name] = "timed out" if isinstance(error, TimeoutError) else "failed"
            self.problem = f"{name}: {in_words(error)}"
            return None
        breaker.succeeded()
        self.status[name] = "done"
        return result


def _best(evidence: dict[str, float]) -> tuple[str, float]:
    best = max(evidence, key=evidence.__getitem__)
    return best, round(1 / sum(math.exp(score - evidence[best]) for score in evidence.values()), 2)
