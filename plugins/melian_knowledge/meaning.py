"""The embedding track: what a note is near."""

import asyncio
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from melian.sdk import Memory, RetryLater
from melian_knowledge import notes
from melian_knowledge.notes import Note
from melian_knowledge.state import KnowledgeContext

Vectors = NDArray[np.float32]
_RIDGE = 1.0
_NEIGHBOURS = 8
_MOST_TAUGHT = 500


@dataclass(frozen=True)
class Meaning:
    kinds: dict[str, float]
    feelings: dict[str, float]
    neighbours: list[tuple[Note, float]]
    """With their similarities, nearest first."""


def examples() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("landmarks.toml").read_text(encoding="utf-8"))


class Landmarks:
    """The examples' vectors, group by group."""

    def __init__(self, feelings: dict[str, Vectors], kinds: dict[str, Vectors]) -> None:
        self._feelings, self._kinds = feelings, list(kinds)
        rows = np.vstack(list(kinds.values()))
        labels = np.repeat(np.eye(len(kinds), dtype=np.float32), [len(each) for each in kinds.values()], axis=0)
        # A ridge regression finds what each kind's examples share, which is seldom their topic.
        self._centre = rows.mean(axis=0)
        rows = rows - self._centre
        gram = rows @ rows.T + _RIDGE * np.eye(len(rows), dtype=np.float32)
        self._fit = rows.T @ np.linalg.solve(gram, labels - labels.mean(axis=0))

    def kinds(self, vector: Vectors) -> dict[str, float]:
        return dict(zip(self._kinds, ((vector - self._centre) @ self._fit).tolist(), strict=True))

    def feelings(self, vector: Vectors) -> dict[str, float]:
        """Its nearness to each cluster's two nearest examples."""
        return {name: float(np.sort(rows @ vector)[-2:].mean()) for name, rows in self._feelings.items()}


async def _load(memory: Memory) -> Landmarks:
    found: dict[str, dict[str, Vectors]] = {}
    for table, groups in examples().items():
        for group, phrases in groups.items():  # a few at a time, so that a turn's own message can come between
            if (vectors := await memory.embed_fixed(phrases)) is None:
                raise RetryLater("the embedder went away")
            found.setdefault(table, {})[group] = vectors
    return await asyncio.to_thread(Landmarks, **found)


async def embed(ctx: KnowledgeContext, note: Note) -> Meaning:
    opening = notes.passages(note.text[:2_000])[0] or note.title
    vector = await ctx.memory.embed(opening)
    if vector is None or not await notes.shelf(ctx).embed_now(note.entries[:1]):
        raise RetryLater("the embedder went away")
    landmarks = await _landmarks(ctx)
    neighbours = await _neighbours(ctx, note, opening)
    return Meaning(landmarks.kinds(vector), landmarks.feelings(vector), neighbours)


async def _landmarks(ctx: KnowledgeContext) -> Landmarks:
    """Shielded, so that a slow machine gets through them once although the first note times out."""
    model = ctx.memory.embedding_model
    task = ctx.state.landmarks[1] if ctx.state.landmarks and ctx.state.landmarks[0] == model else None
    if task is None or (task.done() and (task.cancelled() or task.exception())):
        task = asyncio.create_task(_load(ctx.memory))
        ctx.state.landmarks = model, task
    landmarks: Landmarks = await asyncio.shield(task)
    return landmarks


async def _neighbours(ctx: KnowledgeContext, note: Note, opening: str) -> list[tuple[Note, float]]:
    hits = await notes.shelf(ctx).search(opening, _NEIGHBOURS + len(note.entries))
    sql = "SELECT id FROM knowledge_notes WHERE placed = 'owner' ORDER BY id DESC LIMIT ?"
    if taught := [str(row["id"]) for row in await ctx.db.rows(sql, (_MOST_TAUGHT,))]:
        hits += await notes.shelf(ctx).search(opening, _NEIGHBOURS, groups=taught)
    similarity = {int(hit.conversation): hit.similarity or 0 for hit in sorted(hits, key=lambda h: h.similarity or 0)}
    found = await notes.by_ids(ctx, [number for number in similarity if number != note.id])
    return sorted(((other, similarity[other.id]) for other in found.values()), key=lambda pair: -pair[1])
