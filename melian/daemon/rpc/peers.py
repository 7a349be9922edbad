"""Who is at the other end of the socket. Whoever reaches it is the owner, so what Melian itself started may not."""

import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS
_DEEPEST = 100


def is_own_descendant(connection: socket.socket) -> bool:
    """May block briefly."""
    pid = _peer(connection)
    parents = None if sys.platform == "linux" else _all_parents()
    for _ in range(_DEEPEST):
        pid = _parent(pid) if parents is None else parents.get(pid, 0)
        if pid == os.getpid() or pid <= 1:
            break
    return pid == os.getpid() != 1  # as the first process of a container, it is everyone's parent


def _peer(connection: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    else:  # noqa: RET505 (mypy reads the platform only from an if and its else)
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def _parent(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except OSError:
        return 0


def _all_parents() -> dict[int, int]:
    listing = subprocess.run(["/bin/ps", "-axo", "pid=,ppid="], capture_output=True, text=True, check=False).stdout
    return {int(pid): int(parent) for pid, parent in map(str.split, listing.splitlines())}
