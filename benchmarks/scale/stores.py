"""Fills a stopped daemon's database quickly, and reads from it what an exhaustive search would find."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from melian.memory.embedding.embedder import DEFAULT, Embedder, to_blob
from melian.memory.search.engine import MESSAGES, Search
from melian.memory.search.index import sketch
from melian.memory.search.ranking import MessageRanking
from melian.store.database import Store


def add_vectors(database: Path, vectors: np.ndarray) -> None:
    """What the daemon would have saved for the imported messages, whose own ids count from 1."""
    with closing(sqlite3.connect(database)) as db, db:
        waiting = db.execute("SELECT id, source - 1 FROM unembedded JOIN entries USING (id)").fetchall()
        db.executemany("INSERT INTO vectors VALUES (?, ?)", ((entry, to_blob(vectors[n])) for entry, n in waiting))
        db.executemany(
            "INSERT INTO sketches SELECT collection, id, time, volunteer, ? FROM entries WHERE id = ?",
            ((sketch(vectors[n]), entry) for entry, n in waiting),
        )
        db.execute("DELETE FROM unembedded")


def multiply(database: Path, number: int, times: int) -> None:
    """Repeat the first `number` entries with their vectors, each time in new conversations and a day later."""
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for copy in range(1, times):
            given = {"n": number, "copy": copy, "last": db.execute("SELECT max(id) FROM entries").fetchone()[0]}
            for statement in (
                """INSERT INTO entries SELECT id + :last, collection, source, turn, conversation || :copy, speaker,
                   text, marked, volunteer, time + :copy * 86400 FROM entries WHERE id <= :n""",
                "INSERT INTO vectors SELECT id + :last, vector FROM vectors WHERE id <= :n",
                """INSERT INTO sketches SELECT collection, id + :last, time + :copy * 86400, volunteer, bits
                   FROM sketches WHERE collection = 'messages' AND id <= :n""",
                "DELETE FROM unembedded WHERE id > :last",
            ):
                db.execute(statement, given)
            db.commit()


def exact_first_ten(database: Path, vectors: np.ndarray, questions: list[str]) -> list[set[str]]:
    """The product's own scoring, given the true cosine of every message and no shortlist."""
    every = np.vstack([np.zeros_like(vectors[:1]), vectors]).astype(np.float32)

    async def find() -> list[set[str]]:
        store, embedder, found = Store(database), Embedder(), []
        embedder.use(*await embedder.load(DEFAULT))
        search = Search(store, embedder, lambda: datetime.now(UTC))
        for question in questions:
            query = await search.about_messages(question)
            ranking = await store.run(
                lambda db, query=query: MessageRanking(db, search.caches.current(db, MESSAGES), query)
            )
            places, _ = ranking.leading(ranking.eligible(), every @ query.vector, 10)
            found.append(set(map(str, places)))
        await store.close()
        embedder.close()
        return found

    return asyncio.run(find())
