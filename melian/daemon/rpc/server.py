"""The Unix socket. A request names an operation, and the reply to it ends with `done`."""

import asyncio
import errno
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import structlog

from melian.agent.tools.signatures import Signature
from melian.daemon.rpc.peers import is_own_descendant
from melian.daemon.rpc.protocol import LONGEST_LINE, BadRequest, Client, SocketClient
from melian.sdk.errors import MelianError, ToolError

Operation = Callable[..., Awaitable[Any]]
"""Takes the client and the request's fields. It streams its own reply, or returns the data for a `result`."""

MOST_CLIENTS = 200
_LAST_WORDS_SECONDS = 0.2

log = structlog.get_logger()


def checked_arguments(signature: Signature, args: dict[str, Any]) -> dict[str, Any]:
    """A client's arguments as the function takes them. Ones that do not fit are the client's mistake."""
    try:
        checked = signature.check(args)
    except ToolError as error:
        raise BadRequest(str(error)) from error
    if impossible := [name for name, value in checked.items() if isinstance(value, Path) and not _is_possible(value)]:
        raise BadRequest(f"No file can have that {impossible[0]}: it holds a NUL, or is too long. Check what you gave.")
    return checked


def _is_possible(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return error.errno != errno.ENAMETOOLONG
    except ValueError:
        return False
    return True


def explained(error: Exception) -> MelianError:
    """What a client is told. Call it while handling the error, so that a bug's traceback is logged."""
    if isinstance(error, MelianError):
        return error
    log.exception("request_crashed")
    return MelianError(f"Something went wrong inside Melian ({type(error).__name__}). See logs/melian.log.")


class Server:
    def __init__(self, before_each: Callable[[], Awaitable[None]], admit: Callable[[str], Awaitable[None]]) -> None:
        """`admit` raises if the op of that name cannot be done now."""
        self._admit = admit
        self.operations: dict[str, Operation] = {}
        # Not at module level: an operation is a bound method, and would keep its whole daemon alive.
        self._signature_of = cache(Signature)
        self._before_each = before_each
        self._clients: dict[asyncio.Task[Any], Client] = {}

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        path.unlink(missing_ok=True)  # the lock shows that it is stale
        server = await asyncio.start_unix_server(self._serve, path, limit=LONGEST_LINE, backlog=MOST_CLIENTS)
        path.chmod(0o600)
        try:
            yield
        finally:
            server.close()
            path.unlink(missing_ok=True)

    async def hang_up(self) -> None:
        if busy := [task for task, client in self._clients.items() if not client.answered]:
            await asyncio.wait(busy, timeout=_LAST_WORDS_SECONDS)
        for task in self._clients:
            task.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._clients[task] = client = SocketClient(reader, writer)
        try:
            with suppress(ConnectionError, asyncio.CancelledError):  # a client may leave whenever it likes
                if len(self._clients) > MOST_CLIENTS:
                    await client.fail(MelianError(f"{MOST_CLIENTS} clients are connected already. Close some."))
                elif await asyncio.to_thread(is_own_descendant, writer.get_extra_info("socket")):
                    await client.fail(MelianError("A program that Melian started may not use its socket."))
                else:
                    while await self._answer_one(client):
                        pass
        finally:
            del self._clients[task]
            writer.close()

    async def _answer_one(self, client: SocketClient) -> bool:
        try:
            if (request := await client.read()) is None:
                return False
            await self._before_each()
            data = await self.perform(client, request.pop("op"), request)
            if not client.answered:
                await client.send({"type": "result", "data": data})
                await client.send({"type": "done"})
        except ConnectionError:
            raise
        except Exception as error:
            fault = explained(error)
            if not client.answered:
                await client.fail(fault)
        return True

    async def perform(self, client: Client, op: str, fields: dict[str, Any]) -> Any:
        if (operation := self.operations.get(op)) is None:
            raise BadRequest(f"There is no such op. There are: {', '.join(self.operations)}.")
        await self._admit(op)
        return await operation(client, **checked_arguments(self._signature_of(operation), fields))
