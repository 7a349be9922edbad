"""The daemon's process: `python -m melian.serve`, which `melian serve` turns into. It adds the web layer."""

import asyncio
import ctypes
import gc
import importlib
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from melian.config.home import RECOVER, ConfigError, Home
from melian.daemon.readiness import Supervision
from melian.sdk.errors import MelianError

_M_ARENA_MAX = -8
_MOST_THREADS = 32  # Python would allow six on two cores, and a channel that waits for news keeps one


def _share_one_heap() -> None:
    """glibc would give each thread a heap of its own, and each keeps what it has freed."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def _import_leanly() -> None:
    """structlog and httpx load rich and click where installed, for consoles that a daemon lacks. That is 10 MB."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    unwanted = [name for name in ("rich", "click") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unwanted))  # type: ignore[arg-type]
    try:
        for module in ("structlog", "httpx"):
            importlib.import_module(module)
    finally:
        for name in unwanted:
            del sys.modules[name]


async def _serve(home: Home, supervision: Supervision) -> None:
    stopping = asyncio.Event()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)

    from melian.daemon import logs
    from melian.daemon.app import serving
    from melian.sdk.host.clock import Clock
    from melian.web.switch import WebSwitch

    logs.configure(home.logs)
    async with serving(home, Clock(), stopping, WebSwitch):
        gc.freeze()  # what is loaded now stays for good, so the collector need never walk it
        gc.enable()
        print(f"Melian is running (pid {os.getpid()}). Its log is {logs.path(home.logs)}.", file=sys.stderr, flush=True)
        await supervision.alive_until(stopping)


def main() -> int:
    gc.disable()
    _share_one_heap()
    _import_leanly()
    home = Home.from_environment()
    supervision = Supervision(home)
    try:
        home.create()
        os.chdir(home.root)
        os.umask(0o077)
        asyncio.run(_serve(home, supervision))
    except (MelianError, OSError) as error:
        print(error, file=sys.stderr)
        # A service is not started again after these, since only the owner can put them right.
        return supervision.config_error_status if isinstance(error, ConfigError) or RECOVER in str(error) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
