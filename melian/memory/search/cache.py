"""What ranking needs to know of every entry, as arrays: some 75 bytes each, and no text.

It is read from the store at the first search, follows the store by triggers, and is used on the store's thread alone.
"""

import json
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from melian.memory.embedding.embedder import Vector
from melian.memory.search.index import sketch
from melian.memory.words import words
from melian.sdk.host.database import Connection, Row

Places: TypeAlias = NDArray[np.intp]

NOWHERE = 0  # the first place holds no entry, and stands for a neighbour that is not there
VOLUNTEER, EMBEDDED, ASKS, PARTICULAR = 1, 2, 4, 8
BLOCK = 16_384  # places worked on at once, so that scratch arrays stay small
_PAGE = 1_000
_SITTING_GAP = 3 * 3600

_READ = f"""
    SELECT id, entries.time, speaker, max(min(length(text), 65535), 1), bits,
        entries.volunteer * {VOLUNTEER} + (bits IS NOT NULL) * {EMBEDDED}
            + (instr(text, '?') OR instr(text, '\uff1f')) * {ASKS}
            + (text GLOB '* [0-9]*' OR text GLOB '* [A-Z][a-z]*' AND text GLOB '*[a-z] [A-Z][a-z]*') * {PARTICULAR},
        coalesce((SELECT max(id) FROM entries AS earlier
                  WHERE earlier.conversation = entries.conversation AND earlier.id < entries.id), 0)
    FROM entries LEFT JOIN sketches USING (collection, id) WHERE +entries.collection = ?"""
_FOLLOWED = {
    "INSERT ON main.entries": "entry_changed(new.collection, new.id)",
    "UPDATE ON main.entries": "entry_changed(new.collection, new.id)",
    "DELETE ON main.entries": "entry_changed(old.collection, old.id)",
    "INSERT ON main.sketches": "entry_changed(new.collection, new.id)",
    "DELETE ON main.sketches": "entry_changed(old.collection, old.id)",
    "DELETE ON main.vector_model": "model_changed()",
}


class EntryCaches:
    """One for each collection that has been searched. `talk` names the collection of messages."""

    def __init__(self, talk: str) -> None:
        self._talk = talk
        self._caches: dict[str, EntryCache] = {}

    def current(self, db: Connection, collection: str) -> "EntryCache":
        cache = self._caches.pop(collection, None)  # so that one which a fault leaves half read is dropped
        if cache is None or not cache.read_changes(db):
            self._follow(db)
            cache = EntryCache(collection, is_talk=collection == self._talk)
        cache.read_new(db)
        self._caches[collection] = cache
        return cache

    def _follow(self, db: Connection) -> None:
        """The triggers are this connection's own, and only say what to read again, so a rollback does no harm."""
        if db.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'cache_0'").fetchone():
            return
        db.create_function("entry_changed", 2, self._note_change)
        db.create_function("model_changed", 0, self._caches.clear)
        for number, (event, action) in reversed(list(enumerate(_FOLLOWED.items()))):
            db.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS cache_{number} AFTER {event} BEGIN SELECT {action}; END")

    def _note_change(self, collection: str, entry: int) -> None:
        if (cache := self._caches.get(collection)) and entry <= cache.read_up_to:
            cache.changed.add(entry)
            if len(cache.changed) > BLOCK:
                del self._caches[collection]


class EntryCache:
    """An entry's place is its index in each array. Places are in the order of ids."""

    def __init__(self, collection: str, is_talk: bool) -> None:
        self.collection = collection
        self.is_talk = is_talk
        self.ids = np.zeros(1, np.uint32)
        self.times = np.zeros(1, np.float64)
        self.lengths = np.zeros(1, np.uint16)
        """Zero for an entry that has been deleted."""
        self.flags = np.zeros(1, np.uint8)
        self.before = np.zeros(1, np.int32)
        """The place of the message before, in the same sitting of the same conversation."""
        self.after = np.zeros(1, np.int32)
        self.speakers = np.zeros(1, np.int32)
        self.speaker_numbers: dict[str, int] = {}
        self._by_first_name: dict[str, list[str]] = {}
        self._bits: list[NDArray[np.uint64]] = []
        self.read_up_to = 0
        self.changed: set[int] = set()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.lengths))

    def places(self, entries: Sequence[int] | NDArray[np.uint32]) -> Places:
        """NOWHERE for an entry of another collection."""
        ids = np.asarray(entries, np.uint32)
        found = np.minimum(self.ids.searchsorted(ids), len(self) - 1)
        return np.where(self.ids[found] == ids, found, NOWHERE)

    def called(self, names: list[str]) -> frozenset[str]:
        """The speakers whose first name is one of these."""
        return frozenset(speaker for name in names for speaker in self._by_first_name.get(name, ()))

    def rough_similarity(self, vector: Vector) -> Vector:
        """Each entry's cosine with `vector`, to about 0.05, from the signs that they share in its larger parts."""
        size, similarity = np.abs(vector), np.zeros(len(self), np.float32)
        small, large = sorted(size.tolist())[len(size) // 3 :: len(size) // 3][:2]
        signs = _as_words([sketch(vector)])[0]
        # Seen through signs alone, a cosine shrinks by this much.
        shrinkage = np.sqrt(2 * len(vector) / np.pi)
        for part in ((size >= small) & (size < large), size >= large):
            masks, count = _as_words([np.packbits(part).tobytes()])[0], int(part.sum())
            worth = np.float32(size[part].sum() / max(count, 1) / shrinkage)
            for start in range(0, len(self), BLOCK):
                block = slice(start, start + BLOCK)
                differing = np.zeros(len(similarity[block]), np.int16)
                for bits, sign, mask in zip(self._bits, signs, masks, strict=False):
                    differing += np.bitwise_count((bits[block] ^ sign) & mask)
                similarity[block] += (count - 2 * differing) * worth
        similarity[self.flags & EMBEDDED == 0] = 0
        return similarity

    def read_changes(self, db: Connection) -> bool:
        """False if all must be read afresh: an old entry has come back, or a message's neighbours have changed."""
        if not self.changed:
            return True
        changed, self.changed = list(self.changed), set()
        sql = f"{_READ} AND id IN (SELECT value FROM json_each(?)) ORDER BY id"
        rows = db.execute(sql, (self.collection, json.dumps(changed))).fetchall()
        if NOWHERE in self.places([row[0] for row in rows]) or (self.is_talk and len(rows) < len(changed)):
            return False
        places = self.places(changed)
        self.lengths[places] = self.flags[places] = 0
        self._take(rows)
        return True

    def read_new(self, db: Connection) -> None:
        sql = "SELECT count(*) FILTER (WHERE collection = ?), max(id) FROM entries WHERE id > ?"
        number, last = db.execute(sql, (self.collection, self.read_up_to)).fetchone()
        if number:
            start = len(self)
            columns: list[NDArray[np.generic]] = [self.ids, self.times, self.lengths, self.flags, self.speakers]
            for column in (*columns, self.before, self.after, *self._bits):
                column.resize(start + number, refcheck=False)  # in place; no view of one outlives a search
            self.ids[start:] = np.iinfo(self.ids.dtype).max  # in order, even while half read
            rows = db.execute(f"{_READ} AND id > ? ORDER BY id", (self.collection, self.read_up_to))
            while page := rows.fetchmany(_PAGE):
                self.ids[start : start + len(page)] = [row[0] for row in page]
                self._take(page)
                start += len(page)
        self.read_up_to = last or self.read_up_to

    def _take(self, rows: list[Row]) -> None:
        if not rows:
            return
        ids, times, speakers, lengths, sketches, flags, earlier = zip(*rows, strict=True)
        places = self.places(ids)
        self.times[places], self.lengths[places], self.flags[places] = times, lengths, flags
        self.speakers[places] = [self._number(speaker) for speaker in speakers]
        before = self.places(earlier)
        joined = (before != NOWHERE) & (np.abs(self.times[places] - self.times[before]) < _SITTING_GAP)
        self.before[places[joined]], self.after[before[joined]] = before[joined], places[joined]
        if any(sketches):
            columns = _as_words([bits for bits in sketches if bits]).T
            self._bits = self._bits or [np.zeros(len(self), np.uint64) for _ in columns]
            embedded = places[self.flags[places] & EMBEDDED > 0]
            for bits, column in zip(self._bits, columns, strict=True):
                bits[embedded] = column

    def _number(self, speaker: str) -> int:
        if speaker not in self.speaker_numbers:
            self.speaker_numbers[speaker] = len(self.speaker_numbers)
            for name in words(speaker)[:1]:
                self._by_first_name.setdefault(name, []).append(speaker)
        return self.speaker_numbers[speaker]


def _as_words(sketches: list[bytes]) -> NDArray[np.uint64]:
    """A row for each."""
    padding = bytes(-len(sketches[0]) % 8)
    return np.frombuffer(padding.join(sketches) + padding, np.uint64).reshape(len(sketches), -1)
