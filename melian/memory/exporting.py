"""All of memory, a row at a time, for `melian export`."""

from collections.abc import Iterable

from melian.memory.search.engine import FACTS, MESSAGES
from melian.sdk.host.database import Connection, Row
from melian.store.sqlite import column


def core(db: Connection) -> Iterable[Row]:
    return db.execute("SELECT section, text FROM core_memory ORDER BY section")


def facts(db: Connection) -> Iterable[Row]:
    return db.execute("SELECT id, text, time, marked FROM entries WHERE collection = ? ORDER BY time, id", (FACTS,))


def traits(db: Connection) -> Iterable[Row]:
    return db.execute("SELECT trait, category, strength, formed, reinforced FROM traits ORDER BY strength DESC, id")


def conversations(db: Connection) -> list[str]:
    return column(db, "SELECT DISTINCT conversation FROM entries WHERE collection = ?", (MESSAGES,))


def messages(db: Connection, conversation: str) -> Iterable[Row]:
    sql = """SELECT iif(source = '', CAST(id AS TEXT), source) AS id, conversation, speaker, time, text, marked
             FROM entries WHERE collection = ? AND conversation = ? ORDER BY time, entries.id"""
    return db.execute(sql, (MESSAGES, conversation))
