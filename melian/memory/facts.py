"""Facts as rows: finding one by its very words, dating it, and tying it to other facts and to messages."""

import json
import re
import unicodedata
from collections.abc import Iterable

from melian.memory.search.engine import FACTS, MESSAGES
from melian.sdk.host.database import Connection, Row
from melian.sdk.text.kinship import as_indexed
from melian.store.sqlite import first

_TIMES = f"SELECT time FROM entries WHERE collection = '{FACTS}'"
_SHORTEST_QUOTED = 3  # words; fewer turn up in messages about anything


def same_words(text: str) -> str:
    """Equal for two texts that differ only in letter case, spacing or a closing full stop."""
    return (
        " ".join(unicodedata.normalize("NFC", text.lower()).replace("’", "'").split())
        .removesuffix(".")
        .removesuffix("。")
    )


def by_id(db: Connection, fact: int | None) -> Row | None:
    return first(db, "SELECT * FROM entries WHERE id = ? AND collection = ?", (fact, FACTS))


def by_words(db: Connection, text: str) -> list[Row]:
    wanted = same_words(text)
    rows = db.execute("SELECT * FROM entries WHERE collection = ? ORDER BY time DESC", (FACTS,))
    return [row for row in rows if same_words(row["text"]) == wanted]


def just_after_the_last(db: Connection, time: float, times: str = _TIMES) -> float:
    """Of two things told in the same instant, the second is still the later. The query `times` gives the others'."""
    sql = f"SELECT max(time) + 0.0001 FROM ({times}) WHERE time >= ?1 AND time < ?1 + 1"
    return float(db.execute(sql, (time,)).fetchone()[0] or time)


def put(db: Connection, fact: int | None, text: str | None, marked: bool, time: float) -> int:
    """Add a fact (`fact` is None), reword one, or remove one (`text` is None). Returns its id."""
    db.execute("DELETE FROM entries WHERE id = ? AND collection = ?", (fact, FACTS))
    if text is None:
        return fact or 0
    sql = "INSERT INTO entries (id, collection, text, marked, volunteer, time) VALUES (?, ?, ?, ?, ?, ?)"
    return db.execute(sql, (fact, FACTS, text, marked, not marked, time)).lastrowid or 0


def link(db: Connection, fact: int, others: Iterable[int]) -> None:
    pairs = [pair for other in others if other != fact for pair in ((fact, other), (other, fact))]
    db.executemany("INSERT OR IGNORE INTO fact_links VALUES (?, ?)", pairs)


def link_across(db: Connection, gone: Row) -> None:
    """The facts before one that is deleted are still followed by those after it."""
    sql = "SELECT id, time FROM fact_links JOIN entries ON id = other WHERE fact = ?"
    linked = db.execute(sql, (gone["id"],)).fetchall()
    for earlier in (row for row in linked if row["time"] < gone["time"]):
        link(db, earlier["id"], [row["id"] for row in linked if row["time"] > gone["time"]])


def told_in(db: Connection, fact: int, turn: int | None) -> None:
    if turn is not None:
        db.execute("INSERT OR IGNORE INTO fact_sources VALUES (?, ?)", (fact, turn))


def silence_messages(db: Connection, fact: Row, successor: str | None) -> list[int]:
    """Take the messages that told a fact out of automatic recall, or they would bring it back. Returns their ids."""
    told = db.execute(
        "SELECT id, text FROM fact_sources CROSS JOIN entries USING (turn) WHERE fact = ? AND volunteer", (fact["id"],)
    ).fetchall()
    if len(terms := re.findall(r"[^\W_]+", as_indexed(fact["text"]))) >= _SHORTEST_QUOTED:
        near = db.execute(
            """SELECT id, entries.text FROM entry_words CROSS JOIN entries ON id = entry_words.rowid
               WHERE entry_words MATCH ? AND entries.collection = ? AND volunteer""",
            (f'text: "{" ".join(terms)}"', MESSAGES),
        )
        told += [row for row in near if _quotes(row["text"], fact["text"])]
    ids = sorted({row["id"] for row in told if not (successor and _quotes(row["text"], successor))})
    set_volunteer(db, ids, False)
    return ids


def set_volunteer(db: Connection, messages: list[int], volunteer: bool) -> None:
    for table in ("entries", "sketches"):
        sql = f"UPDATE {table} SET volunteer = ? WHERE collection = ? AND id IN (SELECT value FROM json_each(?))"
        db.execute(sql, (volunteer, MESSAGES, json.dumps(messages)))


def _quotes(message: str, fact: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(same_words(fact))}(?![^\s.,;!])", same_words(message)))
