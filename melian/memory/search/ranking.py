"""Ranks the entries of one collection, be they facts, passages or messages, by words, meaning and date together."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from melian.memory.embedding.embedder import Vector, from_blobs
from melian.memory.search import holders
from melian.memory.search.cache import ASKS, BLOCK, EMBEDDED, NOWHERE, PARTICULAR, VOLUNTEER, EntryCache, Places
from melian.memory.words import TIME_WORDS, forms
from melian.sdk.host.database import Connection
from melian.sdk.text.kinship import RUN, kin_of

Period = tuple[float, float]
ALL_TIME: Period = (-math.inf, math.inf)

# A point is about a tenth of a cosine. benchmarks/recall.py and library.py measure a change to these.
_OWN_WORDS = 1.0
_NEARBY_WORDS = 3.3  # an entry is near itself, so one that stands alone gets both
_OWN_MEANING = 4.5
_NEARBY_MEANING = 5.5
_IN_PERIOD = 5.5
_SOON_AFTER = 3.5  # what happened on a day is often told in the week that follows
_SOON = 7 * 86_400
_LONG = 400  # characters, past which an entry holds words by chance
_PART_OF_A_WORD = 0.6  # of what a whole one is worth
_SHORTLIST = 150

# For messages.
_ANSWERS = 3.0  # times the similarity of a question just before it
_SPEAKER = 2.5
_TELLS_WHEN = 2.4
_ASKS = -0.5
_PARTICULAR = 0.7  # holds a name or a figure
_REACH = 4  # messages on either side
_WORDS_FADE, _MEANING_FADE = 0.85, 0.97  # for each step away
_UNRELATED = 0.15  # the usual cosine of two messages
_BY_FLAGS = np.array([_ASKS * bool(n & ASKS) + _PARTICULAR * bool(n & PARTICULAR) for n in range(256)], np.float32)


@dataclass(frozen=True)
class Query:
    terms: list[str]
    vector: Vector | None = None
    foreign: bool = False
    """Not in English, so the index's stemmer will not find a word's other forms."""
    maybe_foreign: bool = False
    named_period: Period | None = None
    speakers: frozenset[str] = frozenset()
    asks_when: bool = False
    within: Period = ALL_TIME
    among: Sequence[str] | None = None
    """Only these conversations."""
    unasked: bool = False
    """Only what may be put in a prompt unasked."""


@dataclass
class Ranking:
    """Each entry stands alone."""

    db: Connection
    entries: EntryCache
    query: Query

    def best(self, limit: int) -> list[tuple[int, float, float | None]]:
        """Ids, scores and cosines. Sketches pick a shortlist, which the full vectors then put in order."""
        vector, wanted = self.query.vector, max(_SHORTLIST, 2 * limit)
        similarity = self._rough_similarity()
        places, _ = self.leading(self.eligible(), similarity, wanted)
        if not len(places):
            return []
        measured = {} if vector is None else self._measure(places, vector, similarity)
        places, scores = self.leading([places], similarity, limit)
        found = zip(self.entries.ids[places].tolist(), scores.tolist(), strict=True)
        return [(entry, score, measured.get(entry)) for entry, score in found]

    def coverage(self, ids: Sequence[int]) -> dict[int, float]:
        """The share of the query's terms that each of these holds, with more for a rare one."""
        places, held, whole = self.entries.places(ids), np.zeros(len(ids)), 0.0
        for term in self.query.terms:
            found = self._holding_kin(term) if self.query.foreign else self._holding([term])
            rarity = math.log(1 + self.entries.count / (len(found) or 1))
            held += rarity * np.isin(places, found)
            whole += rarity
        return dict(zip(ids, (held / (whole or 1)).tolist(), strict=True))

    def eligible(self) -> Iterator[Places]:
        entries, query = self.entries, self.query
        chosen = self._by_words > 0
        if query.vector is not None:
            chosen |= entries.flags & EMBEDDED > 0
        if query.unasked:
            chosen &= entries.flags & VOLUNTEER > 0
        if query.within != ALL_TIME:
            chosen &= (entries.times >= query.within[0]) & (entries.times < query.within[1])
        if query.among is not None:
            sql = "SELECT group_concat(id) FROM entries WHERE conversation IN (SELECT value FROM json_each(?))"
            chosen &= self._as_mask(
                self._listed(self.db.execute(sql, (json.dumps(list(query.among)),)).fetchone()[0] or "")
            )
        chosen[NOWHERE] = False
        for start in range(0, len(entries), BLOCK):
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

    def _rough_similarity(self) -> Vector:
        """What has no vector yet counts as a weak candidate, or a new book would lose to anything embedded."""
        if self.query.vector is None:
            return np.zeros(len(self.entries), np.float32)
        similarity, embedded = self.entries.rough_similarity(self.query.vector), self.entries.flags & EMBEDDED > 0
        if not self.entries.is_talk and 0 < np.count_nonzero(embedded) < self.entries.count:
            nearest = np.sort(similarity[embedded])[-_SHORTLIST:]
            similarity[~embedded] = nearest[len(nearest) // 4]
        return similarity

    def _scores(self, places: Places, similarity: Vector) -> Vector:
        own = similarity.take(places)
        nearby = own.copy()
        for steps, others in self._around(places):
            np.maximum(nearby, similarity.take(others) * _MEANING_FADE**steps, out=nearby)
        scores: Vector = self._by_words.take(places) + _OWN_MEANING * own + _NEARBY_MEANING * nearby
        if self.query.named_period:
            times, (start, end) = self.entries.times[places], self.query.named_period
            scores[(times >= start) & (times < end)] += _IN_PERIOD
            scores[(times >= end) & (times < end + _SOON)] += _SOON_AFTER
        return scores

    def _around(self, places: Places) -> Iterator[tuple[int, Places]]:
        """Each one's neighbour so many steps away, on one side and then on the other. Here there are none."""
        return iter(())

    @cached_property
    def _by_words(self) -> Vector:
        """Each term counts once for an entry, by its rarity, and by how near it was said."""
        entries, size = self.entries, self.entries.count + 1
        own, nearby, nearest = (np.zeros(len(entries), np.float32) for _ in range(3))
        for places, weight in self._matches():
            if not len(places):
                continue
            rarity = weight * math.log(size / (len(places) + 0.5))
            worth = rarity * np.sqrt(_LONG / np.maximum(entries.lengths[places], _LONG, dtype=np.float32))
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

    def _matches(self) -> Iterator[tuple[Places, float]]:
        """The entries that hold each term, and what that is worth. The very word counts again as its own kin."""
        for term in dict.fromkeys(map(forms, self.query.terms)):
            if RUN.match(word := term[0]):
                yield self._holding_kin(word), 1 if len(word) > 1 else _PART_OF_A_WORD
                continue
            yield (exact := self._holding(term)), 1
            if self.query.foreign or (self.query.maybe_foreign and not len(exact)):
                yield self._holding_kin(word), 1
                yield self._listed(holders.of_words(self.db, self._only, (), kin_of(word).last_parts)), _PART_OF_A_WORD
            elif not len(exact):  # such as "WiFi" in a Chinese sentence
                yield self._listed(holders.of_letters(self.db, kin_of(word).within)), _PART_OF_A_WORD

    @property
    def _only(self) -> str | None:
        """Most entries are messages, so for them naming the collection would only cost time."""
        return None if self.entries.is_talk else self.entries.collection

    def _holding(self, terms: Sequence[str]) -> Places:
        return self._listed(holders.of_words(self.db, self._only, terms))

    def _holding_kin(self, word: str) -> Places:
        kin = kin_of(word)
        by_words = self._listed(holders.of_words(self.db, self._only, kin.wholes, kin.starts))
        return np.union1d(by_words, self._listed(holders.of_letters(self.db, kin.within)))

    def _listed(self, ids: str) -> Places:
        """Ids come as one string, which is many times quicker than a row for each."""
        places = self.entries.places(np.fromstring(ids, np.uint32, sep=","))
        return np.compress(places != NOWHERE, places)

    def _as_mask(self, places: Places) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.entries), np.bool_)
        mask[places] = True
        return mask

    def _measure(self, places: Places, vector: Vector, similarity: Vector) -> dict[int, float]:
        """Put the true cosines of these, and of their neighbours, into `similarity`. Returns them by id."""
        needed = np.concatenate([places, *(others for _, others in self._around(places))])
        sql = "SELECT id, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?))"
        rows = self.db.execute(sql, (json.dumps(list(set(self.entries.ids[needed].tolist()))),))
        measured: dict[int, float] = {}
        while page := rows.fetchmany(_SHORTLIST):
            ids, blobs = zip(*page, strict=True)
            similarity[self.entries.places(ids)] = cosines = from_blobs(blobs) @ vector
            measured.update(zip(ids, cosines.tolist(), strict=True))
        return measured


class MessageRanking(Ranking):
    """A message is seldom clear alone, so the talk around it counts too, and so does its speaker."""

    def _scores(self, places: Places, similarity: Vector) -> Vector:
        entries, scores = self.entries, super()._scores(places, similarity)
        before = entries.before.take(places).astype(np.intp)
        answers = entries.flags.take(before) & ASKS > 0
        scores += np.maximum(similarity.take(before) - _UNRELATED, 0) * answers * _ANSWERS
        scores += _BY_FLAGS.take(entries.flags.take(places))
        if self.query.asks_when:
            scores += self._tells_when.take(places) * np.float32(_TELLS_WHEN)
        for speaker in self.query.speakers:
            theirs = entries.speakers.take(places) == entries.speaker_numbers.get(speaker, -1)
            scores += theirs * np.float32(_SPEAKER)
        return scores

    def _around(self, places: Places) -> Iterator[tuple[int, Places]]:
        for link in (self.entries.before, self.entries.after):
            others = places
            for steps in range(1, _REACH + 1):
                yield steps, (others := link.take(others).astype(np.intp))

    @cached_property
    def _tells_when(self) -> NDArray[np.bool_]:
        return self._as_mask(self._holding(TIME_WORDS))
