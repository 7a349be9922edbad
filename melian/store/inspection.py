"""Looks at a database through a connection of its own, whether or not a daemon is writing to it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from melian.sdk.errors import StoreError
from melian.sdk.host.database import Connection
from melian.store.migrations import CORE_SCRIPTS
from melian.store.sqlite import SqliteError, column, open_copy, sqlite3


@contextmanager
def reading(path: Path, *, at_one_moment: bool = False) -> Iterator[Connection]:
    if not path.is_file():
        raise StoreError(f"There is no {path}: Melian has not run in this home yet. Is MELIAN_HOME right?")
    try:
        with closing(open_copy(path)) as db:
            db.execute("PRAGMA query_only = ON")
            db.row_factory = sqlite3.Row
            if at_one_moment:
                db.execute("BEGIN")
            yield db
    except SqliteError as error:
        raise StoreError(f"Cannot read or copy {path} ({error}). `melian doctor` looks into it.") from error


def tables(db: Connection) -> list[str]:
    listed = db.execute("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'").fetchall()
    return [name for (name,) in listed if not name.startswith("sqlite_")]


def span_of_turns(db: Connection) -> tuple[float | None, int]:
    """When the first turn was written, and the last one's number."""
    real = "FROM turns WHERE NOT (origin = 'notice' AND key GLOB 'restored:*')"  # migration 8 deletes those
    sql = f"SELECT (SELECT sent {real} ORDER BY id LIMIT 1), coalesce((SELECT id {real} ORDER BY id DESC LIMIT 1), 0)"
    first, last = db.execute(sql).fetchone()
    return first, last


def columns(db: Connection, table: str) -> list[str]:
    return column(db, "SELECT name FROM pragma_table_info(?)", (table,))


def damage(db: Connection) -> str:
    """The first thing that is wrong with the file, if any."""
    try:
        verdict = str(db.execute("PRAGMA integrity_check(1)").fetchone()[0])
    except SqliteError as error:
        return str(error)
    return "" if verdict == "ok" else " ".join(verdict.split())


def is_newer(db: Connection) -> bool:
    """Whether a later Melian wrote it."""
    if "versions" not in tables(db):
        return False
    row = db.execute("SELECT version FROM versions WHERE owner = 'core'").fetchone()
    return bool(row) and row[0] > max(int(path.name[:3]) for path in CORE_SCRIPTS.glob("*.sql"))
