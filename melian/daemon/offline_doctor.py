"""The doctor's checks while no daemon runs, as a process of its own. It prints the findings, or why there are none."""

import asyncio
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from melian.config.home import Home
from melian.daemon import lock, logs
from melian.daemon.backup.checking import lost_store
from melian.daemon.ops.checks import NOT_FETCHED, run_checks
from melian.daemon.wiring import Daemon
from melian.memory.embedding.embedder import DEFAULT, OFF, folder_of
from melian.sdk import Clock, MelianError
from melian.sdk.retrying import in_words


async def _inspect(seconds: float, scratch: Path) -> list[dict[str, Any]]:
    """No socket, no channel and no turn, so nothing is sent or answered. An unused home gets no database."""
    home = Home.from_environment()
    home.create()
    os.chdir(home.root)
    logs.configure(scratch)
    with lock.holding(home):
        daemon = Daemon(home, Clock(), asyncio.Event())
        if lost_store(home, daemon.config().backup):
            raise MelianError("its database must be recovered first.")
        database = home.database if home.database.exists() else scratch / home.database.name
        embedder, setting = daemon.memory.embedder, daemon.config().memory.embedder
        async with daemon.only_checking(database):
            can_run = setting != DEFAULT or find_spec("onnxruntime")  # if not, loading says so and fetches nothing
            if can_run and (folder := folder_of(setting)) and not folder.is_dir():
                await embedder.load(OFF)
                embedder.problem = NOT_FETCHED
            elif loaded := await embedder.load(setting):
                embedder.use(*loaded)
            await daemon.plugins.apply(daemon.config(), daemon.host)
            return await run_checks(daemon, seconds)


async def _main(seconds: float) -> None:
    with os.fdopen(os.dup(1), "w") as answer, TemporaryDirectory() as scratch:
        os.dup2(2, 1)  # a plugin may print
        try:
            json.dump(await _inspect(seconds, Path(scratch)), answer)
        except Exception as error:
            json.dump(in_words(error), answer)
    os._exit(0)  # a check's thread may never end


if __name__ == "__main__":
    os.umask(0o077)
    asyncio.run(_main(float(sys.argv[1])))
