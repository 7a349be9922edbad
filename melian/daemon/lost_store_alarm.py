"""Tells the owner's channels that the database is lost. They need one to send with, so they get a passing one."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import structlog

from melian.agent.tools.registry import CORE, Registry
from melian.config.home import DATA, Home
from melian.config.loading import LiveConfig
from melian.daemon.plugins.host import DaemonHost
from melian.daemon.plugins.installed import installed
from melian.daemon.plugins.manager import Plugins
from melian.sdk import MelianError, Outgoing, RetryLater
from melian.sdk.retrying import Backoff, pause
from melian.store.database import Store
from melian.store.guard import StoreLost
from melian.store.migrations import migrate

_SECONDS_AT_A_START = 30

log = structlog.get_logger()


class Spare(Protocol):
    """A daemon that has not been started."""

    store: Store
    registry: Registry
    plugins: Plugins
    config: LiveConfig
    host: DaemonHost


async def raise_alarm(home: Home, lost: StoreLost, make_spare: Callable[[], Spare], *, patient: bool) -> None:
    """Once for each loss. Nothing is received meanwhile, so what the owner writes stays with its server."""
    if home.alarm.exists():
        return
    text = f"{lost.fact} No reminder will come, and no message be answered, until that is put right.\n\n{lost.cure}"
    with suppress(OSError, MelianError), TemporaryDirectory() as folder:
        spare = make_spare()
        spare.store.path = Path(folder) / home.database.name
        try:
            async with asyncio.timeout(None if patient else _SECONDS_AT_A_START):
                await _tell_all(spare, text)
        except TimeoutError:
            log.warning("alarm_not_sent")
        finally:
            await spare.plugins.stop()
            await spare.store.close()
        home.alarm.touch()


async def _tell_all(spare: Spare, text: str) -> None:
    config, plugins = spare.config(), installed()
    if not (channels := [name for name in config.plugins if name in plugins and plugins[name].open_channel]):
        return
    tables = {name: config.plugins[name] if name in channels else {"enabled": False} for name in spare.plugins.health()}
    await migrate(spare.store, CORE, DATA / "migrations")
    spare.plugins.only_checking = True
    await spare.plugins.apply(config.model_copy(update={"plugins": tables}), spare.host)
    await asyncio.gather(*(_tell(spare, name, text) for name in channels))


async def _tell(spare: Spare, name: str, text: str) -> None:
    message, backoff = Outgoing(secrets.token_hex(12), "", text, unprompted=True), Backoff()
    await spare.plugins.tried(name)
    while spare.plugins.health()[name].state in ("running", "retrying"):
        try:
            if not (context := spare.registry.running.get(name)):
                raise RetryLater("It is not connected.")
            open_channel = spare.registry.plugins[name].open_channel
            if (channel := open_channel and open_channel(context)) and not await channel.was_sent(message):
                await channel.send(message)
            return
        except Exception as error:
            log.warning("alarm_failed", channel=name, error=type(error).__name__)
            if not isinstance(error, RetryLater):
                return
            await pause(spare.host.clock, backoff.after(error))
