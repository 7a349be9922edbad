"""Where the daily backups are kept, and what they are called."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from melian.config.home import Home
from melian.config.schema import Backup

NAME = "melian-%Y-%m-%dT%H%M%S%z.zip"


def folder_of(home: Home, settings: Backup) -> Path:
    return settings.folder or home.root / "backups"


def dailies(folder: Path) -> list[tuple[datetime, Path]]:
    """Newest first. Nothing else in the folder is ever touched."""
    found = []
    for path in folder.glob("melian-*.zip"):
        with suppress(ValueError):
            found.append((datetime.strptime(path.name, NAME), path))  # noqa: DTZ007 (the name has its zone)
    return sorted(found, reverse=True)


def all_dailies(home: Home, settings: Backup) -> list[tuple[datetime, Path]]:
    """With those made before `backup.folder` was set."""
    folders = {folder_of(home, each).resolve(): folder_of(home, each) for each in (Backup(), settings)}
    return sorted((daily for folder in folders.values() for daily in dailies(folder)), reverse=True)
