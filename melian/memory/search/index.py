"""Keeps a vector for every entry. Words are indexed by a trigger at once; vectors follow in the background."""

import asyncio
import json
from collections.abc import Callable, Sequence
from datetime import timedelta

import numpy as np
import structlog

from melian.memory.embedding import phrases
from melian.memory.embedding.embedder import OFF, Embedder, Vector, from_blobs, to_blob
from melian.sdk.host.clock import Clock
from melian.sdk.host.database import Connection, Row
from melian.store.database import Store, StoreError

_BATCH = 8
_LONG = 400  # characters, as in a page of a book
_RETRY = timedelta(minutes=10)
_UNEMBEDDED = "SELECT id, text FROM unembedded CROSS JOIN entries USING (id)"

log = structlog.get_logger()


def sketch(vector: Vector) -> bytes:
    return np.packbits(vector > 0).tobytes()


class VectorIndex:
    def __init__(self, store: Store, embedder: Embedder, clock: Clock, setting: Callable[[], str]) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock
        self._setting = setting
        self._wake = asyncio.Event()
        self._catching_up = asyncio.Lock()
        self._met_long_text = False

    def wake(self) -> None:
        """Call after adding entries, and after the setting may have changed."""
        self._wake.set()

    async def run(self) -> None:
        loaded, retry_at = "", None
        while True:
            try:
                if loaded != self._setting() or (retry_at and self._clock.now() >= retry_at):
                    loaded, retry_at = self._setting(), None
                    if not await self._load(loaded) and loaded != OFF:
                        retry_at = self._clock.now() + _RETRY
                await self.catch_up()
                if self._met_long_text:
                    self._met_long_text = False
                    await self._embedder.give_memory_back()
            except StoreError as error:
                log.warning("vectors_not_saved", error=str(error))
                retry_at = self._clock.now() + _RETRY
            await self._clock.sleep_until(retry_at, self._wake)

    async def catch_up(self) -> None:
        """Embed whatever has no vector yet, newest first. Without an embedder it returns at once."""
        while self._embedder.model:
            async with self._catching_up:
                rows = await self._store.rows(f"{_UNEMBEDDED} ORDER BY unembedded.id DESC LIMIT ?", (_BATCH,))
                if not rows or not await self._embed(rows, giving_way=True):
                    return

    async def embed_now(self, ids: Sequence[int]) -> bool:
        sql = f"{_UNEMBEDDED} WHERE id IN (SELECT value FROM json_each(?))"
        rows = await self._store.rows(sql, (json.dumps(list(ids)),))
        return await self._embed(rows) if rows else bool(self._embedder.model)

    async def _embed(self, rows: Sequence[Row], *, giving_way: bool = False) -> bool:
        """One at a time, so that a turn's own message never waits behind more than one."""
        model, embedded = self._embedder.model, []
        for row in rows:
            self._met_long_text |= (is_long := len(row["text"]) > _LONG)
            if giving_way and is_long:
                await self._embedder.give_way()
            vectors = await self._embedder.embed_all([row["text"]])
            if not vectors or model != self._embedder.model:
                return False
            embedded.append((row["id"], row["text"], vectors[0]))
        await self._save(embedded)
        return True

    async def phrases(self, texts: Sequence[str]) -> Vector | None:
        """A row for each of these fixed phrases, from the cache where possible."""
        if not (model := self._embedder.model) or not texts:
            return None
        keys = [phrases.key(text) for text in texts]
        known = await asyncio.to_thread(phrases.load, model, keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        vectors = await self._embedder.embed_all(list(missing.values()))
        if model != self._embedder.model or len(vectors) < len(missing):
            return None
        if new := dict(zip(missing, map(to_blob, vectors), strict=True)):
            await asyncio.to_thread(phrases.keep, model, new)
        return from_blobs([known.get(key) or new[key] for key in keys])

    async def _load(self, setting: str) -> bool:
        if (loaded := await self._embedder.load(setting)) is None:
            return False
        model, encode = loaded
        await self._store.transaction(lambda db: _adopt(db, model), flush=False)
        self._embedder.use(model, encode)
        return True

    async def _save(self, embedded: list[tuple[int, str, Vector]]) -> None:
        def save(db: Connection) -> None:
            for entry, text, vector in embedded:
                # The entry may have been edited or erased while it was being embedded.
                if db.execute(
                    """INSERT OR REPLACE INTO sketches
                       SELECT collection, id, time, volunteer, ? FROM entries WHERE id = ? AND text = ?""",
                    (sketch(vector), entry, text),
                ).rowcount:
                    db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", (entry, to_blob(vector)))
                    db.execute("DELETE FROM unembedded WHERE id = ?", (entry,))

        await self._store.transaction(save, flush=False)


def _adopt(db: Connection, model: str) -> None:
    """Vectors of two models cannot be compared, so a new model starts from none."""
    if db.execute("SELECT 1 FROM vector_model WHERE name = ?", (model,)).fetchone():
        return
    for table in ("vectors", "sketches", "vector_model"):
        db.execute(f"DELETE FROM {table}")
    db.execute("UPDATE traits SET vector = NULL")
    db.execute("INSERT OR IGNORE INTO unembedded SELECT id FROM entries")
    db.execute("INSERT INTO vector_model VALUES (?)", (model,))
