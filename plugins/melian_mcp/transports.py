"""The ways to a server. The SDK's own stdio transport would let a server's children outlive it."""

import asyncio
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import httpx2
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from melian.sdk import LoginNeeded, RetryLater, processes
from melian.sdk.files.folders import expanded
from melian.sdk.network.addresses import is_own_network
from melian.sdk.sandbox import sweeper, swept
from melian_mcp.settings import Server

LONGEST_MESSAGE = 20_000_000  # bytes
_KEPT_OF_STDERR = 2_000
_POLL_SECONDS = 2
_GRACE_SECONDS = 1


@asynccontextmanager
async def over_stdio(
    server: Server, workspace: Path, stderr: bytearray, ended: Callable[[str], None]
) -> AsyncIterator[TransportStreams]:
    """`stderr` keeps the end of what the program writes there, and `ended` is told why it can no longer be used."""
    received, reading = anyio.create_memory_object_stream[SessionMessage | Exception]()
    writing, to_send = anyio.create_memory_object_stream[SessionMessage]()

    async def read(stream: asyncio.StreamReader) -> None:
        try:
            while line := await stream.readline():
                with suppress(ValueError):  # many servers print a banner or a log here
                    message = types.jsonrpc_message_adapter.validate_json(line.decode("utf-8-sig", "replace"))
                    await received.send(SessionMessage(message))
        except ValueError:
            ended(f"it sent a message of over {LONGEST_MESSAGE // 1_000_000} MB")

    async def write(stream: asyncio.StreamWriter) -> None:
        async for each in to_send:
            with suppress(ConnectionError):
                stream.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await stream.drain()

    async def keep_tail(stream: asyncio.StreamReader) -> None:
        while block := await stream.read(65_536):
            stderr[:] = (stderr + block)[-_KEPT_OF_STDERR:]

    async def watch() -> None:
        while child.returncode is None and not pumps[0].done():  # its own children may hold the pipe open
            await asyncio.wait(pumps[:1], timeout=_POLL_SECONDS)
        await exited()
        ended("it closed its output" if child.returncode is None else f"it exited with status {child.returncode}")
        received.close()

    async def exited() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), _GRACE_SECONDS)

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    if not (cwd := workspace / expanded(server.cwd)).is_dir():
        raise RetryLater(f"its cwd, {cwd}, is not a folder")
    async with swept() as mark:
        env = {**get_default_environment(), "LANG": "C.UTF-8", **server.env, sweeper.MARK: mark}
        argv = _argv(server, env.get("PATH"))
        async with processes.started(argv, env=env, cwd=cwd, limit=LONGEST_MESSAGE, **pipes) as child:
            assert child.stdin and child.stdout and child.stderr
            work = (read(child.stdout), write(child.stdin), keep_tail(child.stderr), watch())
            pumps = [asyncio.create_task(each) for each in work]
            try:
                with received, reading, writing, to_send:
                    yield reading, writing
            finally:
                for pump in pumps:
                    pump.cancel()
                await asyncio.gather(*pumps, return_exceptions=True)
                child.stdin.close()
                await exited()


def _argv(server: Server, path: str | None) -> list[str]:
    """People also write the whole command line as the command."""
    is_line = not server.args and not shutil.which(expanded(server.command), path=path)
    words = shlex.split(server.command) if is_line else [server.command, *server.args]
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 (an argument need not be a path)


@asynccontextmanager
async def over_http(server: Server) -> AsyncIterator[TransportStreams]:
    async def check(response: httpx2.Response) -> None:
        """The SDK would pass these on as the server's own answer, though behind a gateway it may have acted."""
        status = response.status_code
        if response.request.method == "POST" or server.type == "sse":
            if status in (401, 403):
                raise LoginNeeded(f"it refused the login (HTTP {status}). Check its headers in config.toml")
            if status in (502, 503, 504):
                raise RetryLater(f"it is not available (HTTP {status})")

    client = httpx2.AsyncClient(  # the SDK takes no other, so `open_client` cannot serve
        verify=await asyncio.to_thread(httpx2.create_ssl_context),
        trust_env=not is_own_network(server.url),
        timeout=httpx2.Timeout(server.start_seconds, read=None),
        headers=server.headers,
        event_hooks={"response": [check]},
    )
    if server.type == "sse":
        async with sse_client(server.url, httpx_client_factory=lambda *_, **__: client) as streams:
            yield streams
    else:
        transport = streamable_http_client(server.url, http_client=client, max_sse_event_size=LONGEST_MESSAGE)
        async with client, transport as streams:
            yield streams
