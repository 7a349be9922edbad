"""A database carries a stamp, and the home a record of it. A file that does not match is not the one Melian left."""

import json
import os
import secrets
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from melian.config.home import Home
from melian.sdk.host.database import Connection
from melian.store.sqlite import SqliteError, is_damage, look_at, names, open_copy

MISSING = "is missing"
EMPTIED = "has been emptied"
OLDER = "has been replaced by an older copy"
ANOTHERS = "has been replaced by another home's"
FOREIGN = "has been replaced by another program's"


class Stamp(NamedTuple):
    home: str
    run: str
    """New at each start, so that two copies of a home can be told apart."""
    serial: int
    """Rises after there have been writes."""

    def follows(self, earlier: "Stamp") -> bool:
        return (self.home, self.run) == (earlier.home, earlier.run) and self.serial >= earlier.serial


@dataclass(frozen=True)
class Record:
    """It is written after the database, so a crash can only leave it behind, which is harmless."""

    stamp: Stamp | None = None
    coming: Stamp | None = None
    """A new run's, which may or may not have been committed."""
    settled: Stamp | None = None
    """What the file held without its log. A log that is read over some other file hides the swap."""
    closed: list[int] | None = None
    """The file's size and time after an orderly stop."""

    def admits(self, found: Stamp | None) -> bool:
        return self.stamp is None or (found is not None and (found == self.coming or found.follows(self.stamp)))

    def admits_without_the_log(self, found: Stamp | None) -> bool:
        if found == self.settled or self.admits(found):
            return True
        if found is None or self.stamp is None:
            return False
        return found.run == self.stamp.run and (self.settled is None or found.serial >= self.settled.serial)


def load(home: Home) -> Record | None:
    try:
        saved = json.loads(home.stamp.read_bytes())
        stamps = [saved[name] and Stamp(*saved[name]) for name in ("stamp", "coming", "settled")]
        return Record(stamps[0], stamps[1], stamps[2], saved["closed"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def save(home: Home, record: Record, *, flush: bool = False) -> None:
    home.next_stamp.write_text(json.dumps(asdict(record)), encoding="utf-8")
    if flush:
        flush_to_disk(home.next_stamp)
    home.next_stamp.replace(home.stamp)
    if flush:
        flush_to_disk(home.root)


def flush_to_disk(path: Path) -> None:
    """Never for the live database: closing any descriptor of it would drop SQLite's locks."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read(db: Connection) -> Stamp | None:
    if "stamp" not in names(db):
        return None
    return next((Stamp(*row) for row in db.execute("SELECT home, run, serial FROM stamp").fetchall()), None)


def write(db: Connection, stamp: Stamp) -> None:
    db.execute(
        "CREATE TABLE IF NOT EXISTS stamp (id INTEGER PRIMARY KEY, home TEXT, run TEXT, serial INTEGER NOT NULL) STRICT"
    )
    db.execute("REPLACE INTO stamp VALUES (1, ?, ?, ?)", stamp)


def for_a_new_run(last: Stamp | None) -> Stamp:
    return Stamp(last.home if last else secrets.token_hex(8), secrets.token_hex(8), last.serial + 1 if last else 1)


def stamp_anew(database: Path) -> Record:
    """Returns the record that admits it, and no other."""
    with closing(open_copy(database)) as db:
        write(db, stamp := for_a_new_run(read(db)))
        db.commit()
    return Record(stamp, settled=stamp)


def without_the_log(database: Path) -> Stamp | None:
    with closing(look_at(database, with_its_log=False)) as db:
        return read(db)


def size_and_time(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def fault_in(database: Path, record: Record, *, thorough: bool) -> str:
    """What has become of the database, if anything. Nothing is changed. `thorough` reads every page."""
    if not database.exists():
        return MISSING if record.stamp else ""
    if not database.stat().st_size:  # opening it would delete its log
        return EMPTIED if record.stamp else ""
    try:
        if fault := _swapped_under_its_log(database, record):
            return fault
        with closing(look_at(database)) as db:
            if not record.admits(read(db)):
                return _what_it_is(db, record)
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0] if thorough else "ok"
    except SqliteError as error:
        return damaged(error) if is_damage(error) else ""  # whoever opens it next meets the same, and explains it
    return "" if verdict == "ok" else damaged(verdict)


def damaged(why: object) -> str:
    return f"is damaged ({' '.join(str(why).split())})"


def _swapped_under_its_log(database: Path, record: Record) -> str:
    try:
        with closing(look_at(database, with_its_log=False)) as db:
            return "" if record.admits_without_the_log(read(db)) else _what_it_is(db, record)
    except SqliteError:  # in the middle of a checkpoint, the file alone makes no sense
        return ""


def _what_it_is(db: Connection, record: Record) -> str:
    found, expected = read(db), record.stamp
    if found and expected:
        return OLDER if found.home == expected.home and found.serial < expected.serial else ANOTHERS
    if not (present := names(db)) or "stamp" in present:
        return EMPTIED
    return f"{OLDER}, or by another home's" if "versions" in present else FOREIGN
