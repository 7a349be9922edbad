"""What a search asks for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from melian.memory.embedding.embedder import Vector

Period = tuple[float, float]
ALL_TIME: Period = (-math.inf, math.inf)


@dataclass(frozen=True)
class Query:
    terms: list[str]
    vector: Vector | None
    named_period: Period | None = None
    speakers: frozenset[str] = frozenset()
    asks_when: bool = False
    within: Period = ALL_TIME


def period(since: datetime | None, until: datetime | None) -> Period:
    return since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf


def any_of(column: str, terms: Iterable[str]) -> str:
    """Terms hold only letters and digits, and are quoted, so that nothing typed is read as FTS5 syntax."""
    return f"{column}: (" + " OR ".join(f'"{term}"' for term in terms) + ")"
