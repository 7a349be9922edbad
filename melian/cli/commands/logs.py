"""`melian logs`."""

import json
import os
import textwrap
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated

import typer

from melian.cli.options import AsJson
from melian.cli.output import printable, say
from melian.config.home import Home

_POLL_SECONDS = 0.2


def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as lines are added.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, max=1_000_000)] = 50,
    as_json: AsJson = False,
) -> None:
    """Show the end of the daemon's log."""
    from melian.daemon.logs import path as log_in

    path = log_in(Home.from_environment().logs)
    if not path.exists():
        say("There is no log yet.")
    with suppress(KeyboardInterrupt):
        for line in _lines(path, lines, follow):
            if text := line.decode(errors="replace").strip():
                print(text if as_json else printable(_readable(text)), flush=True)


def _lines(path: Path, last: int, follow: bool) -> Iterator[bytes]:
    ending: deque[bytes] = deque(maxlen=last)
    for older in sorted(path.parent.glob(f"{path.name}.[0-9]"), reverse=True):
        with suppress(FileNotFoundError), older.open("rb") as rotated:
            ending.extend(rotated)
    file = _open(path)
    ending.extend(_whole_lines(file))
    yield from ending
    while follow:
        time.sleep(_POLL_SECONDS)
        latest = _open(path)
        yield from _whole_lines(file)  # after opening the next, so that nothing is lost between the two
        if latest and file and os.path.sameopenfile(latest.fileno(), file.fileno()):
            if os.fstat(file.fileno()).st_size < file.tell():  # emptied
                file.seek(0)
            latest.close()
        elif latest:
            if file:
                file.close()
            file = latest


def _open(path: Path) -> IO[bytes] | None:
    try:
        return path.open("rb")
    except FileNotFoundError:
        return None


def _whole_lines(file: IO[bytes] | None) -> Iterator[bytes]:
    while file and (line := file.readline()):
        if not line.endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)
            return
        yield line


def _readable(line: str) -> str:
    try:
        fields = dict(json.loads(line))
        when = datetime.fromisoformat(fields.pop("timestamp")).astimezone()
        head = f"{when:%Y-%m-%d %H:%M:%S} {fields.pop('level'):<7} {fields.pop('event')}"
    except (ValueError, TypeError, KeyError):
        return line
    trace = textwrap.indent(str(fields.pop("exception", "")), "    ")
    return " ".join([head, *(f"{key}={value}" for key, value in fields.items())]) + (f"\n{trace}" if trace else "")
