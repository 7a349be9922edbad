"""The ways on from a lost database. Each needs the home's lock, and deletes nothing: what it replaces is set aside."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from melian.config.home import Home
from melian.config.schema import Backup
from melian.daemon.backup.folder import all_dailies, folder_of
from melian.daemon.backup.format import UNREADABLE, database_of, manifest_of
from melian.daemon.backup.scratch import scratch
from melian.sdk.errors import MelianError
from melian.sdk.host.database import Connection
from melian.store import snapshots
from melian.store.guarding import stamps
from melian.store.inspection import damage, is_newer, tables
from melian.store.migrations import backups
from melian.store.sqlite import SqliteError, log_of, look_at, open_copy

_FRESH = "`melian recover --fresh` starts again with no memory."


@dataclass
class Recovery:
    source: Path | None = None
    made: datetime | None = None
    """None if nothing was lost."""
    aside: Path | None = None
    passed_over: dict[str, str] = field(default_factory=dict)
    """Later copies, and what is wrong with each."""
    closed: str = ""
    """What became of the work that was in flight."""


def put_back(home: Home, settings: Backup, now: datetime, chosen: Path | None = None) -> Recovery:
    """The latest good copy, or the one `chosen`. It is unpacked and checked before anything is moved."""
    record, done = stamps.load(home), Recovery()
    expected = record.stamp if record and not chosen else None
    if chosen and chosen.resolve() == home.database.resolve():
        raise MelianError("That is the database itself. `melian recover --keep` goes on with it.")
    for source in [chosen] if chosen else _copies(home, settings, expected):
        try:
            with database_of(source, home) as copy:
                with closing(open_copy(copy)) as db:
                    if why := _unfit(db, expected):
                        done.passed_over[str(source)] = why
                        continue
                    if chosen or source != home.rescued:
                        done.made = manifest.made if (manifest := manifest_of(source)) else _modified(source)
                        done.closed = snapshots.stand_down(db, done.made, now)
                done.source, done.aside = source, _swap_in(home, copy, now)
        except (*UNREADABLE, SqliteError) as error:
            if isinstance(error, OSError) and error.filename != str(source):  # the disk's fault, and not this copy's
                raise MelianError(
                    f"Cannot put {source} back: {error.strerror}. Put that right, and try again."
                ) from error
            done.passed_over[str(source)] = f"it cannot be read ({error})"
        else:
            if source == home.rescued:
                source.unlink()
            return done
    reasons = "".join(f"\n  {path}: {why}" for path, why in done.passed_over.items())
    if chosen:
        raise MelianError(f"Nothing was changed.{reasons}")
    raise MelianError(
        f"There is no good copy in {folder_of(home, settings)}, so nothing was changed.{reasons}\n"
        f"`melian recover FILE` takes a backup or a database from elsewhere. {_FRESH}"
    )


def keep(home: Home, now: datetime) -> Recovery:
    """Go on with the database that is there, but without a log that some other database has left beside it."""
    if not home.database.exists() or not home.database.stat().st_size:
        raise MelianError(f"There is no database at {home.database} to keep. {_FRESH}")
    whole, alone = (_unfit_as_it_lies(home, with_its_log=each) for each in (True, False))
    stale = log_of(home.database).exists() and not alone and (bool(whole) or _hides_a_swap(home))
    if whole and not stale:
        raise MelianError(f"{home.database} cannot be kept: {whole}. `melian recover` puts the last good copy back.")
    aside = _set_aside(home, _companions(home), now) if stale else None
    _admit(home, stamps.stamp_anew(home.database))
    return Recovery(aside=aside)


def start_afresh(home: Home, now: datetime) -> Recovery:
    with scratch(home.root) as folder:
        (empty := folder / home.database.name).touch(mode=0o600)
        return Recovery(aside=_swap_in(home, empty, now))


def _copies(home: Home, settings: Backup, expected: stamps.Stamp | None) -> Iterator[Path]:
    with suppress(SqliteError):  # one from an earlier mishap is out of date
        if expected and home.rescued.exists() and stamps.without_the_log(home.rescued) == expected:
            yield home.rescued
    upgrades = [(_modified(path), path) for path in backups(home.database) if path.name[-1].isdigit()]
    yield from (path for _, path in sorted([*all_dailies(home, settings), *upgrades], reverse=True))


def _unfit(db: Connection, expected: stamps.Stamp | None) -> str:
    if fault := damage(db):
        return f"it {stamps.damaged(fault)}"
    if not {"versions", "turns"} <= set(tables(db)):
        return "it is not a database of Melian's"
    if is_newer(db):
        return "it was made by a newer Melian"
    found = stamps.read(db)
    return "it is another home's" if found and expected and found.home != expected.home else ""


def _unfit_as_it_lies(home: Home, *, with_its_log: bool) -> str:
    try:
        with closing(look_at(home.database, with_its_log=with_its_log)) as db:
            return _unfit(db, None)
    except SqliteError as error:
        return f"it {stamps.damaged(error)}"


def _hides_a_swap(home: Home) -> bool:
    """Whether the log is this home's, while the file is not."""
    record = stamps.load(home) or stamps.Record()
    with closing(look_at(home.database)) as db:
        found = stamps.read(db)
    return record.admits(found) and not record.admits_without_the_log(stamps.without_the_log(home.database))


def _swap_in(home: Home, copy: Path, now: datetime) -> Path | None:
    """The record changes last, so a crash on the way leaves a home that is still known to be lost."""
    record = stamps.stamp_anew(copy)
    stamps.flush_to_disk(copy)
    aside = _set_aside(home, [*_companions(home), home.database], now)
    copy.replace(home.database)
    _admit(home, record)
    return aside


def _admit(home: Home, record: stamps.Record) -> None:
    stamps.save(home, record, flush=True)
    home.alarm.unlink(missing_ok=True)


def _companions(home: Home) -> list[Path]:
    """SQLite would read any of these over whichever file has the database's name."""
    return [home.database.with_name(f"{home.database.name}-{end}") for end in ("wal", "shm", "journal")]


def _set_aside(home: Home, paths: list[Path], now: datetime) -> Path | None:
    if not (there := [path for path in paths if path.exists() or path.is_symlink()]):
        return None
    names = (f"{now.astimezone():%Y-%m-%dT%H%M%S}{f'-{number}' * (number > 1)}" for number in count(1))
    folder = next(home.aside / name for name in names if not (home.aside / name).exists())
    folder.mkdir(mode=0o700, parents=True)
    for path in there:
        path.rename(folder / path.name)
    return folder


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
