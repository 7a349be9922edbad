"""Folders for a backup or a restore that is under way. Each is locked, so one that a kill left can be told apart."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

PARTIAL = ".melian-partial-"
_STALE_SECONDS = 3_600


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A private folder that no backup takes in."""
    with ExitStack() as stack:
        while True:
            folder = Path(mkdtemp(prefix=PARTIAL, dir=parent))
            with suppress(OSError):  # some network disks have no locks
                stack.enter_context(_locked(folder, fcntl.LOCK_EX))
            if folder.exists():  # or it was swept before it could be locked
                break
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def sweep(*parents: Path) -> None:
    """Remove those that nobody is using. Where there are no locks, their age has to tell."""
    for parent in parents:
        with suppress(OSError):
            for folder in parent.glob(f"{PARTIAL}*"):
                try:
                    with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(folder, ignore_errors=True)
                except (BlockingIOError, FileNotFoundError):
                    continue
                except OSError:
                    if folder.stat().st_mtime < time.time() - _STALE_SECONDS:
                        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
