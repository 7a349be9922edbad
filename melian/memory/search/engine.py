"""The one search: reads what is asked, and has it ranked on the store's thread."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from melian.memory.embedding.embedder import Embedder
from melian.memory.search.hybrid import Hybrid
from melian.memory.search.later import LATER_TOKENS, LaterFacts, within_budget
from melian.memory.search.query import ALL_TIME, Period, Query, period
from melian.memory.search.ranking import Ranking
from melian.memory.search.timeline import Timeline
from melian.memory.words import asks_when, content_words, words
from melian.sdk.host.database import Connection, Row
from melian.sdk.host.memory import Hit
from melian.sdk.when.periods import find_rough_period
from melian.store.database import Store

FACTS = "facts"
MESSAGES = "messages"

_MOST_TERMS = 32
_LONGEST_QUERY = 2_000


def to_hit(row: Row, score: float = 0.0, similarity: float | None = None) -> Hit:
    return Hit(
        id=row["source"] or str(row["id"]),
        text=row["text"],
        time=datetime.fromtimestamp(row["time"], UTC),
        speaker=row["speaker"],
        conversation=row["conversation"],
        marked=bool(row["marked"]),
        score=score,
        similarity=similarity,
        entry=row["id"],
    )


class Search:
    def __init__(self, store: Store, embedder: Embedder, now: Callable[[], datetime]) -> None:
        self._store = store
        self._embedder = embedder
        self._now = now
        self.timeline = Timeline(MESSAGES)
        self._later = LaterFacts(FACTS)

    async def entries(
        self, collection: str, text: str, limit: int, among: Sequence[str] | None = None, *, unasked: bool = False
    ) -> list[Hit]:
        """Facts, or what is on a shelf."""
        if (
            not await self._store.run(lambda db: _holds_any(db, collection))
            or (query := await self._read(text)) is None
        ):
            return []
        return await self._store.run(
            lambda db: _hits(db, Hybrid(db, collection, among=among, unasked=unasked).best(query, limit))
        )

    async def messages(self, text: str, limit: int, within: Period = ALL_TIME) -> list[Hit]:
        if (query := await self.about_messages(text)) is None:
            return []
        query = replace(query, within=within)
        return await self._store.run(lambda db: _hits(db, Ranking(db, self._current(db), query).best(limit)))

    async def volunteers(self, text: str, limit: int) -> tuple[list[Hit], list[Hit]]:
        """The facts and the messages that may be put in a prompt unasked. Every turn asks, so it takes one trip."""
        if (query := await self._read(text)) is None:
            return [], []

        def find(db: Connection) -> tuple[list[Hit], list[Hit]]:
            facts = Hybrid(db, FACTS, unasked=True).best(query, limit) if _holds_any(db, FACTS) else []
            return _hits(db, facts), _hits(db, Ranking(db, self._current(db), query, unasked=True).best(limit))

        return await self._store.run(find)

    async def with_later(self, hits: list[Hit], *, unasked: bool) -> list[Hit]:
        """Each with the later facts that may be on its subject."""
        ids = [hit.entry for hit in hits]
        return hits and await self._store.run(lambda db: _joined(db, hits, self._later.of(db, ids, unasked=unasked)))

    async def as_a_result(self, hits: list[Hit]) -> list[Hit]:
        """With as many of their later facts as a search's result has room for."""
        return within_budget(await self.with_later(hits, unasked=False), LATER_TOKENS)

    async def with_linked(self, hits: list[Hit]) -> list[Hit]:
        ids = [hit.entry for hit in hits]
        return await self._store.run(lambda db: _joined(db, hits, self._later.linked(db, ids, unasked=False)))

    async def coverage(self, collection: str, text: str, ids: Sequence[int]) -> dict[int, float]:
        terms = list(dict.fromkeys(content_words(text[:_LONGEST_QUERY])))[:_MOST_TERMS]
        return await self._store.run(lambda db: Hybrid(db, collection).coverage(terms, ids))

    async def about_messages(self, text: str) -> Query | None:
        names = content_words(text[:_LONGEST_QUERY])[:_MOST_TERMS]
        return await self._read(text, await self._store.run(lambda db: self._current(db).called(names)))

    async def _read(self, text: str, speakers: frozenset[str] = frozenset()) -> Query | None:
        text = text[:_LONGEST_QUERY]
        if not words(text):
            return None
        names = {word for speaker in speakers for word in words(speaker)}
        # A name says whose message is wanted, and would otherwise match everyone who greets that person.
        subject = " ".join(part for part in text.split() if not names & set(words(part))) if names else text
        named = find_rough_period(text, self._now())
        return Query(
            terms=list(dict.fromkeys(content_words(subject) or words(text)))[:_MOST_TERMS],
            vector=await self._embedder.embed(subject or text),
            named_period=period(*named) if named else None,
            speakers=speakers,
            asks_when=asks_when(text),
        )

    def _current(self, db: Connection) -> Timeline:
        self.timeline.catch_up(db)
        return self.timeline


def _joined(db: Connection, hits: list[Hit], later: dict[int, dict[int, float]]) -> list[Hit]:
    return [
        replace(hit, later=_hits(db, [(fact, tie, None) for fact, tie in ties.items()])) if ties else hit
        for hit in hits
        for ties in [later[hit.entry]]
    ]


def _holds_any(db: Connection, collection: str) -> bool:
    return bool(db.execute("SELECT 1 FROM entries WHERE collection = ? LIMIT 1", (collection,)).fetchone())


def _hits(db: Connection, ranked: list[tuple[int, float, float | None]]) -> list[Hit]:
    sql = "SELECT * FROM entries WHERE id IN (SELECT value FROM json_each(?))"
    rows = {row["id"]: row for row in db.execute(sql, (json.dumps([entry for entry, _, _ in ranked]),))}
    return [to_hit(rows[entry], round(score, 4), similarity) for entry, score, similarity in ranked if entry in rows]
