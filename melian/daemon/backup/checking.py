"""Whether the database is the one that Melian left. With no record of its stamp, what else is in the home must tell."""

from contextlib import closing, suppress
from pathlib import Path

from melian.config.home import ConfigError, Home
from melian.config.loading import load
from melian.config.schema import Backup
from melian.daemon import logs
from melian.daemon.backup.folder import all_dailies
from melian.daemon.backup.format import UNREADABLE, database_of
from melian.sdk.host.database import Connection
from melian.store import inspection
from melian.store.guarding import stamps
from melian.store.guarding.guard import StoreLost
from melian.store.migrations import backups
from melian.store.sqlite import SqliteError, log_of, look_at, names


def settings_of(home: Home) -> Backup:
    """Bad settings must not stand in the way of a recovery."""
    try:
        return load(home.config).backup
    except ConfigError:
        return Backup()


def check_before_opening(home: Home, settings: Backup) -> None:
    if lost := lost_store(home, settings):
        raise lost
    with suppress(OSError):
        home.alarm.unlink(missing_ok=True)
        if not home.database.exists():  # a first start that is cut short may leave an empty file
            stamps.save(home, stamps.Record(), flush=True)


def require_sound(home: Home) -> None:
    if lost := lost_store(home, settings_of(home), thorough=False):
        raise lost


def lost_store(home: Home, settings: Backup, *, thorough: bool | None = None) -> StoreLost | None:
    """It changes nothing. By default, every page is read unless the file is just as an orderly stop left it."""
    record = stamps.load(home)
    if thorough is None:
        thorough = not (record and home.database.exists() and record.closed == stamps.size_and_time(home.database))
    fault = stamps.fault_in(home.database, record or stamps.Record(), thorough=thorough)
    if not fault and not (record and record.stamp):
        fault = _by_the_evidence(home, settings, being_made=record is not None)
    return StoreLost(home, fault) if fault else None


def _by_the_evidence(home: Home, settings: Backup, *, being_made: bool) -> str:
    copies = [path for _, path in all_dailies(home, settings)] + backups(home.database)
    log = log_of(home.database)
    if not home.database.exists():
        return stamps.MISSING if copies or home.database.is_symlink() or log.exists() or _has_run(home) else ""
    if not home.database.stat().st_size:
        return stamps.EMPTIED if copies or not being_made or _has_run(home) else ""
    with suppress(SqliteError), closing(look_at(home.database)) as db:
        if (present := names(db)) and not present & {"versions", "stamp"}:
            return stamps.FOREIGN
        if "turns" not in present:
            return stamps.EMPTIED if copies or _has_run(home) else ""
        return _against(home, copies, db)
    return ""


def _against(home: Home, copies: list[Path], db: Connection) -> str:
    """No turn's row is ever deleted, so a database must go on from its latest copy."""
    first, turns = inspection.span_of_turns(db)
    for path in copies:
        with suppress(*UNREADABLE, SqliteError), database_of(path, home) as copy, closing(look_at(copy)) as earlier:
            first_then, turns_then = inspection.span_of_turns(earlier)
            if turns_then and not turns:
                return stamps.EMPTIED
            if turns_then and first != first_then:
                return stamps.ANOTHERS
            return stamps.OLDER if turns < turns_then else ""
    return ""


def _has_run(home: Home) -> bool:
    with suppress(OSError):
        files = home.logs.glob(f"{logs.path(home.logs).name}*")
        return any(b'"event": "started"' in path.read_bytes() for path in files)
    return False
