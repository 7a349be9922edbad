"""For scripts/install: exits with 0 if this Python is `usable`, or `complete`. Any Python may be the one to run it."""

import platform
import sys
import sysconfig


def newest_complete(system: str, machine: str, release: str) -> "tuple[int, int]":
    """The newest Python with wheels of every library. scripts/check_wheels.py holds this to the lock file."""
    older_mac = system == "darwin" and (machine == "x86_64" or int(release.split(".")[0]) < 23)
    return (3, 13) if older_mac else (3, 14)


if __name__ == "__main__":
    complete = newest_complete(sys.platform, platform.machine(), platform.release())
    newest = complete if sys.argv[1] == "complete" else (3, 15)
    ordinary = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    __import__("ssl")  # one that was built without it can download nothing
    sys.exit(not (ordinary and (3, 11) <= sys.version_info[:2] <= newest))
