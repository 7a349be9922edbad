"""The daily backup's process: HOME TARGET TIME MOST_BYTES. It prints what went wrong or was left out."""

import os
import signal
import sys
import threading
from datetime import datetime
from pathlib import Path

from melian.config.home import Home
from melian.daemon.backup.room import shortfall
from melian.daemon.backup.writing import back_up
from melian.sdk.errors import MelianError


def _end_with_the_daemon() -> None:
    """The next daemon would not know of this one, and might erase words that it is still copying."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it clears up after itself
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    os.nice(10)
    root, target, time, most_bytes = sys.argv[1:]
    try:
        manifest = back_up(Home(Path(root)), Path(target), datetime.fromisoformat(time), float(most_bytes))
        print("\n" + shortfall(manifest))
    except (MelianError, OSError) as error:
        print(error)
        sys.exit(1)
