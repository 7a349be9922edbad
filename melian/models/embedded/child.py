"""The daemon's side of a worker process: one JSON line each way, and a pipe whose closing ends the worker."""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from melian.sdk.errors import MelianError, RetryLater

_LARGEST_LOG_BYTES = 256_000

# What a worker inherits, by the start of the name. Providers' keys are not among them.
_ALWAYS = ("HOME", "PATH", "TMPDIR", "LANG", "LC_", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_", "XDG_")
_INHERITED = {
    "serve": (*_ALWAYS, "GGML_", "CUDA_", "HIP_", "HSA_", "ROCR_", "VK_"),
    "fetch": (*_ALWAYS, "HF_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
}


@dataclass(frozen=True)
class Endpoint:
    api_base: str
    api_key: str = field(repr=False)
    model: Path
    prefixes: set[str] = field(default_factory=set)
    """Those that this server has read since it started."""


async def ask(child: Process, request: Mapping[str, object]) -> str | None:
    """The worker's answer, or None if it ended without one. Its errors are raised here."""
    assert child.stdin and child.stdout
    child.stdin.write(json.dumps(request).encode() + b"\n")
    if not (line := await child.stdout.readline()):
        return None
    reply = json.loads(line)
    if "error" in reply:
        raise (RetryLater if reply["passing"] else MelianError)(reply["error"])
    return str(reply["answer"])


@asynccontextmanager
async def spawn(job: str, log_file: Path) -> AsyncIterator[Process]:
    """A worker that is killed and reaped on the way out. It keeps nothing that a gentler end would save."""
    environment = {name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED[job])}
    environment["OMP_WAIT_POLICY"] = "PASSIVE"  # threads that spin are several times slower on a busy machine
    command = (sys.executable, "-P", "-m", "melian.models.embedded.worker", job)
    try:
        with _open_log(log_file) as log:
            # Its own session, so that Ctrl-C reaches the daemon alone.
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=log, env=environment, start_new_session=True
            )
    except OSError as error:
        raise MelianError(f"Cannot start the local model: {error}. Put that right, then try again.") from error
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)  # Process.kill may reap it behind the back of asyncio's watcher
        try:
            await process.wait()
        except asyncio.CancelledError:
            await process.wait()
            raise


def _open_log(path: Path) -> BinaryIO:
    """A worker writes only while it gets ready, so looking at the size at each start is enough to bound it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    log = path.open("ab")
    if log.tell() > _LARGEST_LOG_BYTES:
        log.truncate(0)
    return log
