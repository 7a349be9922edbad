"""The one SQLite library of this process, since a second copy would not share its locks, and helpers for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from melian.sdk.host.database import Connection, Parameters, Row

if TYPE_CHECKING:
    import sqlite3 as sqlite3
else:
    try:
        import pysqlite3 as sqlite3  # many Pythons' own module cannot load extensions
    except ImportError:
        import sqlite3

SqliteError = sqlite3.Error


def log_of(database: Path) -> Path:
    """SQLite keeps it beside the file that a link leads to."""
    real = database.resolve()
    return real.with_name(f"{real.name}-wal")


def open_copy(path: Path) -> Connection:
    """A plain connection, as the target of a backup."""
    return sqlite3.connect(str(path))


def look_at(database: Path, *, with_its_log: bool = True) -> Connection:
    """A connection that changes no file, even as it closes. An ordinary one then writes the log into the database."""
    how = "mode=ro" if with_its_log and log_of(database).exists() else "immutable=1"
    return sqlite3.connect(f"{database.absolute().as_uri()}?{how}", uri=True)


def is_damage(error: Exception) -> bool:
    text = str(error)
    return "not a database" in text or "malformed database schema" in text or "malformed" in text.partition(" is ")[2]


def rows(db: Connection, sql: str, parameters: Parameters = ()) -> list[Row]:
    return db.execute(sql, parameters).fetchall()


def first(db: Connection, sql: str, parameters: Parameters = ()) -> Row | None:
    return next(iter(rows(db, sql, parameters)), None)


def column(db: Connection, sql: str, parameters: Parameters = ()) -> list[Any]:
    return [row[0] for row in rows(db, sql, parameters)]


def names(db: Connection) -> set[str]:
    """Of its tables, indexes and all else."""
    return set(column(db, "SELECT name FROM sqlite_master"))
