"""Ranks messages. One is seldom clear alone, so it is scored with the talk around it, its speaker and its date."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from melian.memory.embedding.embedder import Vector, from_blobs
from melian.memory.search.query import ALL_TIME, Query, any_of
from melian.memory.search.timeline import ASKS, BLOCK, EMBEDDED, NOWHERE, PARTICULAR, VOLUNTEER, Places, Timeline
from melian.memory.words import TIME_WORDS, forms
from melian.sdk.host.database import Connection

# A point is about a tenth of a cosine. benchmarks/recall.py measures a change to these.
_OWN_WORDS = 1.0
_NEARBY_WORDS = 3.3
_OWN_MEANING = 4.5
_NEARBY_MEANING = 5.5
_ANSWERS = 3.0  # times the similarity of a question just before it
_SPEAKER = 2.5
_IN_PERIOD = 5.5
_SOON_AFTER = 3.5  # what happened on a day is often told in the week that follows
_TELLS_WHEN = 2.4
_ASKS = -0.5
_PARTICULAR = 0.7  # holds a name or a figure

_REACH = 4  # messages on either side
_WORDS_FADE, _MEANING_FADE = 0.85, 0.97  # for each step away
_UNRELATED = 0.15  # the usual cosine of two messages
_SOON = 7 * 86_400
_LONG = 400  # characters, past which a message holds words by chance
_SHORTLIST = 150
_BY_FLAGS = np.array([_ASKS * bool(n & ASKS) + _PARTICULAR * bool(n & PARTICULAR) for n in range(256)], np.float32)


class Ranking:
    """For a prompt, unasked, only volunteers are ranked, and each stands alone, as it will there."""

    def __init__(self, db: Connection, timeline: Timeline, query: Query, *, unasked: bool = False) -> None:
        self._db, self._timeline, self._query, self._unasked = db, timeline, query, unasked
        self._by_words = self._word_scores()
        self._tells_when = np.zeros(len(timeline), np.bool_)
        if query.asks_when and not unasked:
            self._tells_when[self._holding(TIME_WORDS)] = True

    def best(self, limit: int) -> list[tuple[int, float, float | None]]:
        """Ids, scores and cosines. Sketches pick a shortlist, which the full vectors then put in order."""
        timeline, vector = self._timeline, self._query.vector
        similarity, wanted = np.zeros(len(timeline), np.float32), max(_SHORTLIST, 2 * limit)
        if len(timeline) > wanted:
            similarity = similarity if vector is None else timeline.rough_similarity(vector)
            places = self.leading(self.eligible(), similarity, wanted)[0]
        else:
            places = np.concatenate(list(self.eligible()))
        if not len(places):
            return []
        measured = {} if vector is None else self._measure(places, vector, similarity)
        places, scores = self.leading([places], similarity, limit)
        found = zip(timeline.ids[places].tolist(), scores.tolist(), strict=True)
        return [(entry, score, measured.get(entry)) for entry, score in found]

    def eligible(self) -> Iterator[Places]:
        timeline, query = self._timeline, self._query
        chosen = self._by_words > 0
        if query.vector is not None:
            chosen |= timeline.flags & EMBEDDED > 0
        if self._unasked:
            chosen &= timeline.flags & VOLUNTEER > 0
        if query.within != ALL_TIME:
            chosen &= (timeline.times >= query.within[0]) & (timeline.times < query.within[1])
        chosen[NOWHERE] = False
        for start in range(0, len(timeline), BLOCK):
            yield np.flatnonzero(chosen[start : start + BLOCK]) + start

    def leading(self, blocks: Iterable[Places], similarity: Vector, number: int) -> tuple[Places, Vector]:
        """The best of these places, with their scores. Of two equals the newer leads."""
        kept, scores = np.zeros(0, np.intp), similarity[:0]
        for block in blocks:
            kept, scores = np.concatenate([kept, block]), np.concatenate([scores, self._scores(block, similarity)])
            if len(kept) > number:
                high = scores >= np.partition(scores, -number)[-number]
                kept, scores = kept[high], scores[high]
        order = np.lexsort((kept, scores))[::-1][:number]
        return kept[order], scores[order]

    def _scores(self, places: Places, similarity: Vector) -> Vector:
        timeline, query = self._timeline, self._query
        own = similarity.take(places)
        nearby = own.copy()
        for steps, others in self._around(places):
            np.maximum(nearby, similarity.take(others) * _MEANING_FADE**steps, out=nearby)
        scores: Vector = self._by_words.take(places) + _OWN_MEANING * own + _NEARBY_MEANING * nearby
        if query.named_period:
            times, (start, end) = timeline.times[places], query.named_period
            scores[(times >= start) & (times < end)] += _IN_PERIOD
            scores[(times >= end) & (times < end + _SOON)] += _SOON_AFTER
        if not self._unasked:
            before = timeline.before.take(places).astype(np.intp)
            answers = timeline.flags.take(before) & ASKS > 0
            scores += np.maximum(similarity.take(before) - _UNRELATED, 0) * answers * _ANSWERS
            scores += _BY_FLAGS.take(timeline.flags.take(places))
            scores += self._tells_when.take(places) * np.float32(_TELLS_WHEN)
            for speaker in query.speakers:
                theirs = timeline.speakers.take(places) == timeline.speaker_numbers.get(speaker, -1)
                scores += theirs * np.float32(_SPEAKER)
        return scores

    def _around(self, places: Places) -> Iterator[tuple[int, Places]]:
        """Each one's neighbour so many steps away, on one side and then on the other."""
        for link in () if self._unasked else (self._timeline.before, self._timeline.after):
            others = places
            for steps in range(1, _REACH + 1):
                yield steps, (others := link.take(others).astype(np.intp))

    def _word_scores(self) -> Vector:
        """Each term counts once for a message, by its rarity, and by how near it was said."""
        timeline = self._timeline
        own, nearby, nearest = (np.zeros(len(timeline), np.float32) for _ in range(3))
        for term in dict.fromkeys(map(forms, self._query.terms)):
            if not len(places := self._holding(term)):
                continue
            rarity = math.log(len(timeline) / (len(places) + 0.5))
            worth = rarity * np.sqrt(_LONG / np.maximum(timeline.lengths[places], _LONG, dtype=np.float32))
            own[places] += worth
            nearest.fill(0)
            nearest[places] = worth
            for steps, others in self._around(places):
                np.maximum.at(nearest, others, worth * _WORDS_FADE**steps)
            nearby += nearest
        best = float(own.max()) or 1.0
        own *= _OWN_WORDS / best
        nearby *= _NEARBY_WORDS / best
        nearby += own
        return nearby

    def _holding(self, terms: Sequence[str]) -> Places:
        """As one string, which is many times quicker than a row for each."""
        sql = "SELECT group_concat(rowid) FROM entry_words WHERE entry_words MATCH ?"
        listed = self._db.execute(sql, (any_of("text", terms),)).fetchone()[0] or ""
        places = self._timeline.places(np.fromstring(listed, np.uint32, sep=","))
        return np.compress(places != NOWHERE, places)

    def _measure(self, places: Places, vector: Vector, similarity: Vector) -> dict[int, float]:
        """Put the true cosines of these, and of their neighbours, into `similarity`. Returns them by id."""
        needed = np.concatenate([places, *(others for _, others in self._around(places))])
        sql = "SELECT id, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._db.execute(sql, (json.dumps(list(set(self._timeline.ids[needed].tolist()))),))
        measured: dict[int, float] = {}
        while page := rows.fetchmany(_SHORTLIST):
            ids, blobs = zip(*page, strict=True)
            similarity[self._timeline.places(np.array(ids, np.uint32))] = cosines = from_blobs(blobs) @ vector
            measured.update(zip(ids, cosines.tolist(), strict=True))
        return measured
