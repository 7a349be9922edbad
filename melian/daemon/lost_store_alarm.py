"""Tells the owner's channels that the database is lost. They need one to send with, so they get a passing one."""

import asyncio
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from melian.config.home import Home
from melian.daemon.plugins.installed import installed
from melian.daemon.wiring import Daemon
from melian.sdk import Clock, MelianError, Outgoing, RetryLater
from melian.sdk.retrying import Backoff, pause
from melian.store.guarding.guard import StoreLost

_SECONDS_AT_A_START = 30

log = structlog.get_logger()


async def raise_alarm(home: Home, clock: Clock, lost: StoreLost, *, patient: bool) -> None:
    """Once for each loss. Nothing is received meanwhile, so what the owner writes stays with its server."""
    log.error("store_lost", error=lost.fact)
    if home.alarm.exists():
        return
    text = f"{lost.fact} No reminder will come, and no message be answered, until that is put right.\n\n{lost.cure}"
    with suppress(OSError, MelianError), TemporaryDirectory() as folder:
        spare, database = Daemon(home, clock, asyncio.Event()), Path(folder) / home.database.name
        try:
            async with spare.only_checking(database), asyncio.timeout(None if patient else _SECONDS_AT_A_START):
                await _tell_all(spare, text)
        except TimeoutError:
            log.warning("alarm_not_sent")
        home.alarm.touch()


async def _tell_all(spare: Daemon, text: str) -> None:
    config, plugins = spare.config(), installed()
    if not (channels := [name for name in config.plugins if name in plugins and plugins[name].open_channel]):
        return
    tables = {name: config.plugins[name] if name in channels else {"enabled": False} for name in spare.plugins.health()}
    await spare.plugins.apply(config.model_copy(update={"plugins": tables}), spare.host)
    await asyncio.gather(*(_tell(spare, name, text) for name in channels))


async def _tell(spare: Daemon, name: str, text: str) -> None:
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
