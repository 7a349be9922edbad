"""Applies numbered SQL files, for the core and for each plugin."""

from contextlib import closing
from pathlib import Path

from melian.config.home import DATA
from melian.sdk.errors import GiveUp
from melian.sdk.host.database import Connection
from melian.store.database import Store
from melian.store.sqlite import SqliteError, open_copy

CORE_SCRIPTS = DATA / "migrations"


async def migrate_core(store: Store) -> None:
    await migrate(store, "core", CORE_SCRIPTS)


async def migrate(store: Store, owner: str, folder: Path) -> None:
    """Bring `owner`'s tables up to date: back up first, then apply every new file in one transaction."""
    scripts = {int(path.name.partition("_")[0]): path for path in folder.glob("[0-9]*_*.sql")}
    await store.run(_migrate, store.path, owner, scripts)


def backups(database: Path) -> list[Path]:
    return sorted(database.parent.glob(f"{database.name}.before-*"))


def _migrate(db: Connection, path: Path, owner: str, scripts: dict[int, Path]) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL)")
    row = db.execute("SELECT version FROM versions WHERE owner = ?", (owner,)).fetchone()
    version, latest = row["version"] if row else 0, max(scripts, default=0)
    if version > latest:
        raise GiveUp(
            f"{path} was written by a newer version (its {owner} tables are at format {version}, and this one reads "
            f"up to {latest}). Upgrade Melian and its plugins. The file has not been changed."
        )
    if version == latest:
        return
    if version:
        _back_up(db, path, owner, latest)
    sql = "\n;\n".join(
        scripts[number].read_text(encoding="utf-8-sig") for number in sorted(scripts) if number > version
    )
    try:
        db.executescript(f"BEGIN IMMEDIATE;\n{sql}")
        db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?)", (owner, latest))
        db.commit()
    except SqliteError as error:
        db.rollback()
        raise GiveUp(f"Upgrading the {owner} tables of {path} failed ({error}). They have not been changed.") from error


def _back_up(db: Connection, path: Path, owner: str, target: int) -> None:
    """Keeps the newest copy for each owner."""
    prefix = f"{path.name}.before-{owner}-"
    partial = path.with_name(f"{prefix}partial")
    try:
        partial.unlink(missing_ok=True)
        with closing(open_copy(partial)) as copy:
            db.backup(copy)
        kept = partial.replace(path.with_name(f"{prefix}{target}"))
    finally:
        partial.unlink(missing_ok=True)
    for older in backups(path):
        if older != kept and older.name.removeprefix(prefix).isdigit():
            older.unlink()
