"""Carries httpx's requests to a model on the owner's own network, over plain HTTP.

httpx's own transport takes each of a stream's small pieces through several layers, which costs more than all the rest
of a turn. This one hands over whatever has arrived in one piece. TLS and proxies stay with httpx.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager

import h11
import httpx

_CONNECT_SECONDS = 10
_KEPT_SECONDS = 4  # servers commonly close an idle connection after 5
_READ_BYTES = 65_536


class NearbyTransport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._idle: dict[bytes, _Wire] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        place = request.url.netloc
        wire = self._take(place) or await _Wire.open(request.url)
        try:
            head = await wire.send(request)
        except BaseException:
            wire.close()
            raise
        body = _Body(wire, lambda: self._put_back(place, wire))
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=body)

    async def aclose(self) -> None:
        while self._idle:
            self._idle.popitem()[1].close()

    def _take(self, place: bytes) -> "_Wire | None":
        if (wire := self._idle.pop(place, None)) and not wire.is_fresh():
            wire.close()
            return None
        return wire

    def _put_back(self, place: bytes, wire: "_Wire") -> None:
        if place not in self._idle and wire.make_ready():
            self._idle[place] = wire
        else:
            wire.close()


class _Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._http = reader, writer, h11.Connection(h11.CLIENT)
        self._idle_since = 0.0

    @classmethod
    async def open(cls, url: httpx.URL) -> "_Wire":
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return cls(*await asyncio.open_connection(url.host, url.port or 80, happy_eyeballs_delay=0.25))
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error

    async def send(self, request: httpx.Request) -> h11.Response:
        with _as_httpx_errors():
            head = h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)
            events = head, h11.Data(request.content), h11.EndOfMessage()
            self._writer.write(b"".join(self._http.send(event) or b"" for event in events))
            while not isinstance(event := self._http.next_event(), h11.Response):
                if event is h11.NEED_DATA:
                    await self._receive()
            return event

    async def blocks(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            while True:
                pieces = []
                while isinstance(event := self._http.next_event(), h11.Data):
                    pieces.append(event.data)
                yield b"".join(pieces)
                if event is not h11.NEED_DATA:
                    return
                await self._receive()

    def make_ready(self) -> bool:
        """Whether it can carry another request."""
        if ready := self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            self._idle_since = time.monotonic()
        return ready

    def is_fresh(self) -> bool:
        closed = self._reader.at_eof() or self._writer.is_closing()
        return not closed and time.monotonic() - self._idle_since < _KEPT_SECONDS

    def close(self) -> None:
        self._writer.transport.abort()

    async def _receive(self) -> None:
        self._http.receive_data(await self._reader.read(_READ_BYTES))


class _Body(httpx.AsyncByteStream):
    def __init__(self, wire: _Wire, release: Callable[[], None]) -> None:
        self._wire, self._release = wire, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._wire.blocks()

    async def aclose(self) -> None:
        self._release()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except h11.ProtocolError as error:
        raise httpx.RemoteProtocolError(str(error)) from error
    except OSError as error:
        raise httpx.ReadError(str(error)) from error
