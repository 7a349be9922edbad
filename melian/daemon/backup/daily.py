"""A backup once a day. A child process makes it, so the daemon pays for neither its memory nor its time."""

import asyncio
import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog

from melian.config.home import Home
from melian.config.schema import Backup, Config
from melian.daemon.backup.folder import NAME, dailies, folder_of
from melian.daemon.backup.scratch import sweep
from melian.daemon.plugins.host import DaemonHost
from melian.sdk import Address, MelianError
from melian.store import reports

DAY = timedelta(days=1)
MAKE_ROOM = "Raise most_mb in the [backup] settings, or move what is large out of the home."
_RETRY = timedelta(hours=1)
_MOST_SECONDS = 3_600

log = structlog.get_logger()


@dataclass
class DailyBackup:
    _home: Home
    _host: DaemonHost
    _config: Callable[[], Config]
    _failed: tuple[datetime, Backup] | None = None
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while one is being made, so that nothing erased meanwhile can end up in it."""

    async def back_up_daily(self) -> None:
        clock = self._host.clock
        await asyncio.to_thread(sweep, folder_of(self._home, self._config().backup), self._home.root)
        while True:
            settings = self._config().backup
            due = await self._due(settings) if settings.daily else None
            if due and due <= clock.now():
                await self._attempt(settings)
            else:
                await clock.sleep_until(due, self.wake)

    async def make_one(self) -> Path:
        """For whoever holds `busy`. No earlier one is deleted."""
        now, settings = self._host.clock.now(), self._config().backup
        folder = folder_of(self._home, settings)
        await asyncio.to_thread(folder.mkdir, mode=0o700, exist_ok=True)  # not its parents: a disk may be unplugged
        await asyncio.to_thread(sweep, folder, self._home.root)
        left_out = await self._make(target := folder / now.strftime(NAME), now, settings)
        await self._host.db.look()
        await self._tell_of(left_out)
        return target

    async def _due(self, settings: Backup) -> datetime:
        now = self._host.clock.now()
        if self._failed and self._failed[1] == settings:
            return self._failed[0] + _RETRY
        made = await asyncio.to_thread(dailies, folder_of(self._home, settings))
        if past := [when for when, _ in made if when <= now]:  # the clock may have been wrong
            return past[0] + DAY
        born = await self._host.db.run(reports.first_use)
        return min(datetime.fromtimestamp(born, UTC), now) + DAY if born else now

    async def _attempt(self, settings: Backup) -> None:
        now = self._host.clock.now()
        try:
            async with self.busy:
                await asyncio.to_thread(_rotate, await self.make_one(), settings)
        except (MelianError, OSError) as error:
            log.warning("backup_failed", error=str(error))
            if not self._failed:
                await self._host.report(f"The daily backup failed. {str(error).rstrip('.')}. I will try every hour.")
            self._failed = now, settings
        else:
            log.info("backup_made")
            self._failed = None

    async def _tell_of(self, left_out: str) -> None:
        """Once for the same files. It is marked, since a file's name may be anyone's words."""
        if not left_out:
            return
        text, key = f"The daily backup {left_out} {MAKE_ROOM}", hashlib.sha256(left_out.encode()).hexdigest()[:16]
        for channel in {Address().channel, self._config().user.notify} & set(self._host.channels):
            await self._host.deliver(text, key=f"fault:backup:{key}:{channel}", to=Address(channel), marked=True)

    async def _make(self, target: Path, now: datetime, settings: Backup) -> str:
        """Returns what was left out, in words."""
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "melian.daemon.backup"),
            *(self._home.root, target, now.isoformat(), str(settings.most_mb * 1e6)),
            stdin=asyncio.subprocess.PIPE,  # it ends when this closes, as at a kill
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        assert child.stdout
        try:
            async with asyncio.timeout(_MOST_SECONDS):
                said = await child.stdout.read()
                await child.wait()
        except TimeoutError:
            said = b"It took over an hour."
        finally:
            if child.returncode is None:
                child.terminate()
            await child.wait()
        if child.returncode:
            raise MelianError(said.decode(errors="replace").strip() or "`melian backup FILE` shows why.")
        return said.decode(errors="replace").splitlines()[-1]  # a plugin may print as it loads


def _rotate(newest: Path, settings: Backup) -> None:
    older, size = [path for _, path in dailies(newest.parent) if path != newest], newest.stat().st_size
    for place, path in enumerate(older, start=2):
        size += path.stat().st_size
        if place > settings.keep or size > settings.most_mb * 1e6:
            path.unlink()
