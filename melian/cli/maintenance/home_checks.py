"""What `melian doctor` can tell from the home's files."""

import re
import shlex
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from melian.cli.service.environment import warnings
from melian.cli.service.managers import manager_for
from melian.config.home import RECOVER, Home
from melian.config.schema import Config
from melian.daemon.backup.checking import lost_store, settings_of
from melian.daemon.backup.daily import DAY, MAKE_ROOM
from melian.daemon.backup.folder import dailies, folder_of
from melian.daemon.backup.format import is_backup, manifest_of
from melian.daemon.backup.redaction import ENTER_AGAIN, secrets_in
from melian.daemon.backup.room import shortfall
from melian.daemon.lock import is_held
from melian.daemon.plugins.installed import installed
from melian.sdk import Finding, LoginNeeded
from melian.sdk.secrets import read_secret
from melian.sdk.text import count, decode
from melian.store.inspection import damage, is_newer, reading

_OTHERS = 0o077
_LEAST_FREE = 100e6


def permissions(home: Home) -> list[Finding]:
    if not home.root.exists():
        return [Finding(f"{home.root} will be made, for you alone, at the first start.")]
    held = secrets_in(home, installed())
    unused = None if home.database.exists() else home.root  # the first start closes it
    files = [home.socket, *home.secrets.glob("*"), *(home.root / path for path in held.files.values())]
    found = [
        Finding(f"Others may use {path}.", f"chmod {mode} {shlex.quote(str(path))}", optional=path == unused)
        for path, mode in ({home.root: 700, home.secrets: 700} | dict.fromkeys(files, 600)).items()
        if _is_open(path)
    ]
    if held.literal and _is_open(home.config):
        text = f"config.toml is not private, and has secrets written in it: {', '.join(held.literal)}."
        cure = f'chmod 600 {shlex.quote(str(home.config))}, or name each secret as "env:NAME" or "file:PATH".'
        found.append(Finding(text, cure, optional=not _is_open(home.config.resolve().parent)))
    return found or [Finding("The home, the socket and the secrets are yours alone.")]


def secrets(home: Home) -> Iterator[Finding]:
    """Whether one that cannot be read here is a fault is for its model or plugin to say: a daemon may have it."""
    held = secrets_in(home, installed())
    for key, reference in held.references.items():
        try:
            read_secret(reference)
        except LoginNeeded as error:
            if ENTER_AGAIN in reference:
                yield Finding(f"{key} was left out of the backup.", "Enter it with `melian setup` or in config.toml.")
            else:
                yield Finding(f"{key} cannot be read from here.", str(error), optional=True)
    if home.config.exists() and re.search(f"(?<!env:){ENTER_AGAIN}", decode(home.config.read_bytes())):
        yield Finding("An address or argument lost its secret in the backup.", f"Replace {ENTER_AGAIN} in config.toml.")


def database(home: Home) -> list[Finding]:
    if lost := lost_store(home, settings_of(home), thorough=False):
        return [Finding(lost.fact, lost.cure)]
    if not home.database.exists() or not home.database.stat().st_size:
        return [Finding("It will be made at the first start.")]
    with reading(home.database) as db:
        if fault := damage(db):
            cure = f"{RECOVER} puts the last good copy back, and keeps the present files aside."
            return [Finding(f"{home.database} is damaged: {fault}.", cure)]
        if is_newer(db):
            return [Finding(f"{home.database} was written by a newer Melian.", "Upgrade Melian.")]
    return [Finding(f"It is intact ({home.database.stat().st_size / 1e6:,.1f} MB).")]


def disk(home: Home) -> list[Finding]:
    free = shutil.disk_usage(next(path for path in (home.root, *home.root.parents) if path.exists())).free
    needed = _LEAST_FREE + 3 * (home.database.stat().st_size if home.database.exists() else 0)
    cure = f"Free some space: an upgrade or a backup needs {needed / 1e6:,.0f} MB." if free < needed else ""
    return [Finding(f"{free / 1e9:,.1f} GB is free.", cure)]


def backup(home: Home, config: Config) -> list[Finding]:
    folder = folder_of(home, config.backup)
    if not config.backup.daily:
        return [Finding("The daily backup is off.", "Set backup.daily to true, or run `melian backup FILE`.", True)]
    if config.backup.folder and not folder.parent.is_dir():
        return [Finding(f"{folder.parent} is missing.", "Plug its disk in, or change backup.folder.")]
    if not (made := dailies(folder)):
        return [Finding("There is no daily backup yet.", "The first is made once the home is a day old.", True)]
    when, path = made[0]
    if not is_backup(path):
        return [Finding(f"The latest, {path}, is damaged.", "Delete it, and a new one will be made.")]
    if (age := datetime.now(UTC) - when) > 2 * DAY:
        cure = "One is made only while Melian runs. If it is running, `melian logs` says why it fails."
        return [Finding(f"The latest is {count(age.days, 'day')} old.", cure, optional=not is_held(home))]
    if (manifest := manifest_of(path)) and (left_out := shortfall(manifest)):
        return [Finding(f"The latest, {path}, {left_out}", MAKE_ROOM, optional=True)]
    return [Finding(f"The latest is {path}.")]


def service(home: Home) -> list[Finding]:
    if not (manager := manager_for(home)).file.exists():
        return []
    return warnings(home, manager.given()) or [Finding(f"It is installed, as {manager.file}.")]


def _is_open(path: Path) -> bool:
    try:
        return bool(path.stat().st_mode & _OTHERS)
    except (OSError, ValueError):
        return False
