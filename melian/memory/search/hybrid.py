"""Ranks entries that stand alone, as facts and passages do: words and meaning find candidates, scored on both."""

import json
import math
from collections.abc import Sequence

import numpy as np

from melian.memory.embedding.embedder import Vector, from_blobs
from melian.memory.search.index import sketch
from melian.memory.search.query import ALL_TIME, Period, Query, any_of
from melian.sdk.host.database import Connection, Row

_CANDIDATES = 200  # from each of words, meaning and the period named
# Scores are in standard deviations of the candidates' similarity.
_WORDS_WEIGHT = 5.0
_PERIOD_BONUS = 4.0


class Hybrid:
    def __init__(
        self, db: Connection, collection: str, *, unasked: bool = False, among: Sequence[str] | None = None
    ) -> None:
        """`unasked` keeps to volunteers, and `among` to some conversations."""
        self._db, self._collection = db, collection
        chosen = "+id IN (SELECT id FROM entries WHERE conversation IN (SELECT value FROM json_each(?)))"
        self._wanted = f"volunteer >= ? AND {'? IS NULL' if among is None else chosen}"
        self._parameters = (unasked, None if among is None else json.dumps(list(among)))

    def best(self, query: Query, limit: int) -> list[tuple[int, float, float | None]]:
        """Ids, scores and cosines."""
        wanted = max(_CANDIDATES, limit)
        by_words = self._by_words(query.terms, wanted)
        ids = {*by_words, *self._by_meaning(query.vector, ALL_TIME, wanted)}
        if query.named_period:
            ids.update(self._by_meaning(query.vector, query.named_period, wanted))
        sql = "SELECT id, time, vector FROM entries LEFT JOIN vectors USING (id) WHERE id IN "
        rows = self._db.execute(sql + "(SELECT value FROM json_each(?))", (json.dumps(list(ids)),)).fetchall()
        similarity = _similarities(rows, query.vector)
        scores = _scores(ids, by_words, similarity)
        for row in rows:
            if query.named_period and query.named_period[0] <= row["time"] < query.named_period[1]:
                scores[row["id"]] += _PERIOD_BONUS
        best = sorted(scores, key=lambda entry: (scores[entry], entry), reverse=True)[:limit]
        return [(entry, scores[entry], similarity.get(entry)) for entry in best]

    def coverage(self, terms: list[str], ids: Sequence[int]) -> dict[int, float]:
        size = self._db.execute("SELECT count(*) FROM entries WHERE collection = ?", (self._collection,)).fetchone()[0]
        sql = """SELECT count(*), json_group_array(rowid) FILTER (WHERE +rowid IN (SELECT value FROM json_each(?)))
                 FROM entry_words WHERE entry_words MATCH ?"""
        held, whole = dict.fromkeys(ids, 0.0), 0.0
        for term in terms:
            number, holders = self._db.execute(sql, (json.dumps(list(held)), self._match([term]))).fetchone()
            whole += (rarity := math.log(1 + size / (number or 1)))
            for entry in json.loads(holders):
                held[entry] += rarity
        return {entry: weight / (whole or 1) for entry, weight in held.items()}

    def _match(self, terms: list[str]) -> str:
        return f"{any_of('text', terms)} AND {any_of('collection', [self._collection])}"

    def _by_words(self, terms: list[str], limit: int) -> dict[int, float]:
        rows = self._db.execute(
            f"""SELECT id, -bm25(entry_words, 1, 0, 0) AS score
                FROM entry_words CROSS JOIN entries ON id = entry_words.rowid
                WHERE entry_words MATCH ? AND entries.collection = ? AND {self._wanted} ORDER BY score DESC LIMIT ?""",
            (self._match(terms), self._collection, *self._parameters, limit),
        )
        return {row["id"]: row["score"] for row in rows}

    def _by_meaning(self, vector: Vector | None, within: Period, limit: int) -> list[int]:
        if vector is None:
            return []
        rows = self._db.execute(
            f"""SELECT id FROM sketches WHERE collection = ? AND time >= ? AND time < ? AND {self._wanted}
                ORDER BY vec_distance_hamming(vec_bit(bits), vec_bit(?)) LIMIT ?""",
            (self._collection, *within, *self._parameters, sketch(vector), limit),
        )
        return [row["id"] for row in rows]


def _similarities(rows: list[Row], vector: Vector | None) -> dict[int, float]:
    blobs = {row["id"]: row["vector"] for row in rows if row["vector"]}
    if vector is None or not blobs:
        return {}
    return dict(zip(blobs, (from_blobs(list(blobs.values())) @ vector).tolist(), strict=True))


def _scores(ids: set[int], by_words: dict[int, float], similarity: dict[int, float]) -> dict[int, float]:
    values = np.array(list(similarity.values()) or [0.0])
    # A handful of candidates says little about the spread, so it is not allowed to get small.
    floor, spread = float(np.sort(values)[len(values) // 4]), max(float(values.std()), 0.08)
    best_words = max(by_words.values(), default=1.0)
    return {
        entry: _WORDS_WEIGHT * by_words.get(entry, 0.0) / best_words + (similarity.get(entry, floor) - floor) / spread
        for entry in ids
    }
