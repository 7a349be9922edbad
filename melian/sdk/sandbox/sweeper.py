"""A program that waits for its input to close, then kills the processes whose environment holds the given mark.

Any further arguments are folders to remove after that.
It stands in for a PID namespace where there is none. Its input closes when the daemon dies, too.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

MARK = "MELIAN_RUN"
_MOST_ROUNDS = 50


def _marked(mark: bytes) -> list[int]:
    if sys.platform == "linux":
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                found += [int(path.name)] if mark in (path / "environ").read_bytes() else []
        return found
    else:  # noqa: RET505 (mypy reads the platform only from an if and its else)
        listing = subprocess.run(["/bin/ps", "-xEww", "-o", "pid=,command="], capture_output=True, check=False).stdout
        return [int(line.split()[0]) for line in listing.splitlines() if mark in line and line.split()[0].isdigit()]


def _sweep(token: str) -> None:
    for _ in range(_MOST_ROUNDS):  # one may fork while another is being killed
        if not (marked := _marked(f"{MARK}={token}".encode())):
            return
        for pid in marked:
            with suppress(OSError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _sweep(sys.argv[1])
    for folder in sys.argv[2:]:
        shutil.rmtree(folder, ignore_errors=True)
