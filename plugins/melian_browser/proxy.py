"""The browser's only way out: a SOCKS5 proxy on loopback that keeps the address rule."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

from melian.sdk import ToolError
from melian.sdk.network.addresses import AddressRule, plain_host

_BLOCK = 65_536
_CONNECT_SECONDS = 8
_MOST_CONNECTIONS = 150
_SOCKS5, _NO_LOGIN, _CONNECT_BY_NAME = b"\5", b"\5\0", b"\5\1\0\3"
_CONNECTED, _REFUSED = b"\5\0\0\1" + bytes(6), b"\5\2\0\1" + bytes(6)


class Proxy:
    def __init__(self, rule: AddressRule, most_bytes: int, note: Callable[[str], None]) -> None:
        self.expected: set[tuple[str, int]] = set()
        """Where pages have asked to go. Nothing else connects, so Chromium cannot call home."""
        self.received = 0
        self.sending = asyncio.Event()
        """Cleared while a request is held, since Chromium may let go of it if its driver dies."""
        self.sending.set()
        self._rule, self._most_bytes, self._note = rule, most_bytes, note
        self._connections: set[asyncio.Task[None]] = set()
        self._closed = False

    async def start(self) -> int:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    def close(self) -> None:
        self._closed = True
        self._server.close()
        for connection in self._connections:
            connection.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._closed or len(self._connections) >= _MOST_CONNECTIONS:
            return writer.close()
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        return connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                target = await self._greet(reader, writer)
            upstream = await self._connect(*target) if target and target in self.expected else None
            writer.write(_CONNECTED if upstream else _REFUSED)
            if not upstream:
                return
            with closing(upstream[1]):
                pumps = [
                    asyncio.create_task(self._pump(reader, upstream[1], outward=True)),
                    asyncio.create_task(self._pump(upstream[0], writer, outward=False)),
                ]
                try:
                    await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for pump in pumps:
                        pump.cancel()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int] | None:
        if await reader.readexactly(1) != _SOCKS5:  # Chromium is told to speak HTTP here for WebSockets alone
            self._note("Blocked a WebSocket.")
            return None
        await reader.readexactly((await reader.readexactly(1))[0])
        writer.write(_NO_LOGIN)
        if await reader.readexactly(4) != _CONNECT_BY_NAME:
            return None
        name = await reader.readexactly((await reader.readexactly(1))[0])
        return plain_host(name.decode()), int.from_bytes(await reader.readexactly(2))

    async def _connect(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter] | None:
        try:
            addresses = await self._rule.resolve(host, port)
        except ToolError as refusal:
            self._note(str(refusal))
            return None
        for address in addresses:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECONDS)
        self._note(f"{host} did not accept a connection on port {port}.")
        return None

    async def _pump(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, *, outward: bool) -> None:
        with suppress(OSError):
            while block := await source.read(_BLOCK):
                if outward:
                    await self.sending.wait()
                else:
                    self.received += len(block)
                    if self.received > self._most_bytes:
                        return self._note(f"Cut off after {self._most_bytes / 1e6:g} MB (plugins.browser.download_mb).")
                sink.write(block)
                await sink.drain()
        return None
