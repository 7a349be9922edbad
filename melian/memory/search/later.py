"""Finds the later facts that may be on the subject of an older one, so that a change is never missed.

Code does not judge whether one outdates the other: both are shown, dated.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from melian.memory.embedding.embedder import Vector, from_blobs
from melian.memory.search.cache import Places
from melian.sdk.host.database import Connection
from melian.sdk.host.memory import Hit
from melian.sdk.text import estimate_tokens

LATER_TOKENS = 150
LONGEST_SHOWN = 400  # characters
LINKED = 2.0  # the strength of a stored link, which no likeness reaches
_DOWN_THE_LINKS = 1.5  # of the fact that a chain of links ends in
_TOKENS_OF_A_DATE = 9

# benchmarks/changed_facts.py measures a change to these.
_FEW = 6
_CANDIDATES = 40
_UNRELATED = 0.15  # a cosine
_NEIGHBOURS = 10
_CROWDING_WEIGHT = 0.75
_WEAKEST = -0.03
_MUCH_ALIKE, _AS_ALIKE = 0.6, 0.15
_ONE_STEP_ON = 0.2
_EACH_PLACE_DOWN = 0.15


def within_budget(hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """Keeps the later facts with the best claim: a strong tie, to a hit that ranks high. A successor always stays."""
    claims = [(later.score - place * _EACH_PLACE_DOWN, later) for place, hit in enumerate(hits) for later in hit.later]
    kept = {hit.entry for hit in hits}
    for _, later in sorted(claims, key=lambda claim: (claim[1].score != LINKED, -claim[0])):
        cost = estimate_tokens(later.text[:LONGEST_SHOWN]) + _TOKENS_OF_A_DATE
        if later.entry not in kept and (cost <= tokens or later.score == LINKED):
            kept.add(later.entry)
            tokens -= cost
    return [replace(hit, later=[later for later in hit.later if later.entry in kept]) for hit in hits]


def _strongest(ties: dict[int, float]) -> dict[int, float]:
    return dict(sorted(ties.items(), key=lambda tie: -tie[1])[:_FEW])


def _with_what_followed(ties: dict[int, float], successor: Callable[[int], int | None]) -> dict[int, float]:
    """A third job may be linked to the second alone, and the second must not pass for the last."""
    followed = dict(ties)
    for fact, tie in ties.items():
        chain = [fact]
        while (later := successor(chain[-1])) is not None:
            chain.append(later)
        for from_the_end, later in enumerate(chain[:0:-1][:_FEW]):
            strength = min(tie, _DOWN_THE_LINKS) - from_the_end * _ONE_STEP_ON
            followed[later] = max(followed.get(later, strength), strength)
    return _strongest({fact: tie for fact, tie in followed.items() if tie >= _WEAKEST})


class LaterFacts:
    """Holds every fact's vector. It is used on the store's thread alone."""

    def __init__(self, collection: str) -> None:
        self._collection = collection
        self._version: tuple[object, ...] = ()

    def of(self, db: Connection, entries: Sequence[int], *, unasked: bool) -> dict[int, dict[int, float]]:
        """For each of these facts or messages, the ids of a few later facts, with the strength of each tie."""
        self._catch_up(db)
        found = self.linked(db, entries, unasked=unasked)
        sql = """SELECT id, time, vector FROM entries JOIN vectors USING (id)
                 WHERE id IN (SELECT value FROM json_each(?))"""
        for entry, time, blob in db.execute(sql, (json.dumps(list(entries)),)) if len(self._ids) else ():
            near = self._nearest(from_blobs([blob])[0], time, unasked)
            for place, strength in list(near.items())[:1]:  # the change may have changed since
                further = self._nearest(self._vectors[place], self._times[place], unasked)
                for other, tie in further.items():
                    near[other] = max(near.get(other, -1), min(strength, tie) - _ONE_STEP_ON)
            ties = {int(self._ids[place]): tie for place, tie in near.items() if tie >= _WEAKEST} | found[entry]
            found[entry] = _strongest(ties)

        @cache
        def successor(fact: int) -> int | None:
            return next(iter(self.linked(db, [fact], unasked=unasked)[fact]), None)

        return {entry: _with_what_followed(ties, successor) for entry, ties in found.items()}

    def linked(self, db: Connection, entries: Sequence[int], *, unasked: bool) -> dict[int, dict[int, float]]:
        """By stored links alone. The newest is the strongest."""
        later: dict[int, list[int]] = {entry: [] for entry in entries}
        for entry, other in db.execute(
            """SELECT fact, other FROM fact_links
               JOIN entries AS earlier ON earlier.id = fact JOIN entries AS later ON later.id = other
               WHERE fact IN (SELECT value FROM json_each(?)) AND later.time > earlier.time AND later.volunteer >= ?
               ORDER BY later.time DESC""",
            (json.dumps(list(entries)), unasked),
        ):
            later[entry].append(other)
        return {
            entry: {other: LINKED if other == others[0] else LINKED / 2 for other in others[:_FEW]}
            for entry, others in later.items()
        }

    def _nearest(self, vector: Vector, after: float, unasked: bool) -> dict[int, float]:
        """Places, strongest first. A fact among many like it is near to everything, so crowding counts against it."""
        cosines = self._vectors @ vector
        places = np.flatnonzero((self._times > after) & (cosines >= _UNRELATED) & (self._volunteer >= unasked))
        places = places[np.lexsort((self._times[places], cosines[places]))[::-1][:_CANDIDATES]]
        if not len(places):
            return {}
        ties = cosines[places] - _CROWDING_WEIGHT * self._crowding_of(places)
        strengths = dict(zip(places.tolist(), ties.tolist(), strict=True))
        # Of many tellings in much the same words, the last must not be crowded out by those between.
        alike = (cosines >= max(_MUCH_ALIKE, cosines[places[0]] - _AS_ALIKE)) & (self._volunteer >= unasked)
        if (alike := alike & (self._times > after)).any():
            strengths[int(np.where(alike, self._times, -np.inf).argmax())] = float(ties.max()) + 0.001
        return _strongest(strengths)

    def _crowding_of(self, places: Places) -> Vector:
        """The mean cosine of each with its nearest facts, worked out when first needed."""
        if len(unknown := places[np.isnan(self._crowding[places])]):
            cosines = np.pad(self._vectors[unknown] @ self._vectors.T, ((0, 0), (0, _NEIGHBOURS)))
            cosines[np.arange(len(unknown)), unknown] = 0
            self._crowding[unknown] = np.partition(cosines, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(axis=1)
        return self._crowding[places]

    def _catch_up(self, db: Connection) -> None:
        sql = """SELECT count(*), sum(id), total(time * id), sum(volunteer), (SELECT name FROM vector_model),
                 (SELECT max(id) FROM memory_versions) FROM sketches WHERE collection = ?"""
        if (version := tuple(db.execute(sql, (self._collection,)).fetchone())) == self._version:
            return
        sql = "SELECT id, time, volunteer, vector FROM sketches CROSS JOIN vectors USING (id) WHERE collection = ?"
        rows = db.execute(sql, (self._collection,)).fetchall()
        self._ids, self._times, self._volunteer = (np.array([row[column] for row in rows]) for column in range(3))
        self._vectors = from_blobs([row["vector"] for row in rows]) if rows else np.zeros((0, 0), np.float32)
        self._crowding = np.full(len(rows), np.nan, np.float32)
        self._version = version
