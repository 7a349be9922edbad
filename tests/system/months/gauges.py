"""What the daemon's process holds, read from Linux's /proc, and what its home holds."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path


def _status(pid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def threads(pid):
    return _status(pid, "Threads")


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))  # noqa: PTH208


def children(pid):
    """Those that have ended and were never waited for count too."""
    found = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += _status(process.name, "PPid") == pid
    return found


def files_in(place):
    return [path for path in place.rglob("*") if path.is_file()] if place.is_dir() else [place]


def megabytes_in(place):
    return sum(path.stat().st_size for path in files_in(place)) / 1e6


def leftovers(machine):
    """Temporary files, wherever Melian makes them."""
    staged = [path for path in machine.home.root.rglob("*") if re.search(r"^\.|\.(tmp|new)$|partial", path.name)]
    return [*machine.temporary.iterdir(), *staged]


def tables(machine):
    """Each table's rows, and its megabytes with its indexes."""
    sizes = """SELECT tbl_name, sum(pgsize) / 1e6 FROM dbstat JOIN sqlite_schema USING (name)
        WHERE aggregate = TRUE GROUP BY tbl_name"""
    with closing(sqlite3.connect(machine.home.database)) as db:
        return {
            table: (db.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0], size)
            for table, size in db.execute(sizes).fetchall()
        }
