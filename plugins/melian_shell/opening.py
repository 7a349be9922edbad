"""Opens a path that has been checked, following no link: a command may have put one in its way since."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from melian.sdk import ToolError
from melian.sdk.text import decode_lines

LONGEST_LINE = 100_000
_PASSING_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_REASONS = {
    errno.ENOENT: "there is no such file or folder. list_directory shows what there is",
    errno.ENOTDIR: "a file stands where a folder should be",
    errno.ELOOP: "it has just been changed into a link",
}


@contextmanager
def explained(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = _REASONS.get(error.errno or 0) or (error.strerror or "").lower() or error
        raise ToolError(f"Cannot {verb} {path}: {reason}.") from error


@contextmanager
def folder_at(real: Path, *, create: bool = False) -> Iterator[int]:
    folder = os.open("/", _PASSING_THROUGH)
    try:
        for name in real.parts[1:]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            folder, outer = os.open(name, _PASSING_THROUGH, dir_fd=folder), folder
            os.close(outer)
        folder, outer = os.open(".", os.O_RDONLY, dir_fd=folder), folder
        os.close(outer)
        yield folder
    finally:
        os.close(folder)


def file_in(folder: int, name: str) -> io.FileIO:
    """Only an ordinary file: a pipe would wait for ever, and merely opening a device can set it off."""
    _require_ordinary(os.stat(name or ".", dir_fd=folder, follow_symlinks=False))
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        _require_ordinary(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return io.FileIO(descriptor)


def lines_of(file: io.FileIO) -> Iterator[tuple[int, str]]:
    """Numbered lines from the start. A very long one comes in pieces that share its number."""
    file.seek(0)
    with open(file.fileno(), "rb", closefd=False) as buffered:
        number = 1
        for piece in decode_lines(buffered, LONGEST_LINE):
            yield number, piece
            number += piece.endswith("\n")


def head_of(file: io.FileIO) -> bytes:
    return os.pread(file.fileno(), 8_192, 0)


def _require_ordinary(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise OSError("it is a folder, which list_directory shows")
    if not stat.S_ISREG(status.st_mode):
        raise OSError("it is a pipe, a socket, a device or a link, and not an ordinary file")
