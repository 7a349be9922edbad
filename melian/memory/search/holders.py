"""Which entries hold a word, or a relative of it. Each answer is their ids, joined by commas.

Terms hold only letters and digits, and are quoted, so that nothing typed is read as FTS5 syntax.
"""

from collections.abc import Sequence

from melian.sdk.host.database import Connection
from melian.sdk.text.kinship import as_indexed

_TRIGRAM = 3


def of_words(db: Connection, collection: str | None, whole: Sequence[str], starting: Sequence[str] = ()) -> str:
    terms = [*(f'"{as_indexed(word)}"' for word in whole), *(f'"{start}"*' for start in starting)]
    match = f"text: ({' OR '.join(terms)})" + (f' AND collection: "{collection}"' if collection else "")
    return _ids(db, "SELECT group_concat(rowid) FROM entry_words WHERE entry_words MATCH ?", match) if terms else ""


def of_letters(db: Connection, parts: Sequence[str]) -> str:
    """Anywhere in a word. Only facts, and entries that may not be English, are indexed for this."""
    return ",".join(filter(None, (_of_part(db, part) for part in parts)))


def _of_part(db: Connection, part: str) -> str:
    if len(part) >= _TRIGRAM:
        return _ids(db, "SELECT group_concat(rowid) FROM entry_letters WHERE entry_letters MATCH ?", f'"{part}"')
    # The index matches nothing shorter than its own terms, so this reads those that start with it.
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.trigrams USING fts5vocab(main, entry_letters, instance)")
    sql = "SELECT group_concat(DISTINCT doc) FROM trigrams WHERE term >= ?1 AND term <= ?1 || char(1114111)"
    return _ids(db, sql, part)


def _ids(db: Connection, sql: str, parameter: str) -> str:
    return db.execute(sql, (parameter,)).fetchone()[0] or ""
