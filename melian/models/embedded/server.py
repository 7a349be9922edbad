"""The local model's server: started on first use, stopped when idle, and started again if it died."""

import asyncio
import secrets
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

from melian.models.embedded import prefixes
from melian.models.embedded.child import Endpoint, ask, spawn
from melian.models.embedded.names import find
from melian.sdk.errors import MelianError
from melian.sdk.host.clock import Clock

_LONGEST_LOAD_SECONDS = 600
_LONGEST_HEALTH_CHECK_SECONDS = 2


# How a start came out. The error is a value, because every caller may have been cancelled before it comes.
_Outcome = asyncio.Future[Endpoint | Exception]


class EmbeddedServer:
    def __init__(self, name: str, *, clock: Clock, log_file: Path, context_tokens: int, idle_seconds: float) -> None:
        self._name = name
        self._clock = clock
        self._log_file = log_file
        self._context_tokens = context_tokens
        self._idle = timedelta(seconds=idle_seconds)
        self._current: _Outcome | None = None
        self._lives: dict[_Outcome, asyncio.Task[None]] = {}  # the current server, and any that are being reaped
        self._users = 0
        self._last_used = clock.now()
        self._changed = asyncio.Event()

    @property
    def running(self) -> bool:
        return self._current is not None and self._current.done()

    async def start(self) -> None:
        """Fetch the model if need be, and load it. Cancelling this leaves that going; `stop` ends it."""
        async with self.serving():
            pass

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Endpoint]:
        self._users += 1
        try:
            yield await self._endpoint()
        finally:
            self._users -= 1
            self._last_used = self._clock.now()
            self._changed.set()

    async def stop(self) -> None:
        if self._current:
            self._retire(self._current)
        if self._lives:
            await asyncio.wait(self._lives.values())

    async def _endpoint(self) -> Endpoint:
        if (known := self._current) and known.done():
            endpoint = known.result()
            if isinstance(endpoint, Endpoint) and not await _answers(endpoint):
                self._retire(known)  # it has only just died
        outcome = await asyncio.shield(self._current or self._begin())
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _begin(self) -> _Outcome:
        outcome = self._current = asyncio.get_running_loop().create_future()
        life = self._lives[outcome] = asyncio.create_task(self._live(outcome))
        life.add_done_callback(lambda _: self._lives.pop(outcome))
        return outcome

    def _retire(self, outcome: _Outcome, reason: Exception | None = None) -> None:
        """From here on nobody is given this server. Its task is cancelled once at most, which `spawn` relies on."""
        if self._current is not outcome:
            return
        self._current = None
        if not outcome.done():
            outcome.set_result(reason or MelianError("The local model was stopped while it was starting. Try again."))
        if self._lives[outcome] is not asyncio.current_task():
            self._lives[outcome].cancel()

    async def _live(self, outcome: _Outcome) -> None:
        try:
            model = await self.fetch()
            async with spawn("serve", self._log_file) as child:
                outcome.set_result(await self._load(child, model))
                await self._until_idle_or_dead(child)
                self._retire(outcome)
        except Exception as error:
            self._retire(outcome, error)

    async def fetch(self) -> Path:
        if find_spec("xllamacpp") is None:
            raise MelianError(
                "The built-in model needs xllamacpp, which has no build for this machine. "
                "Choose another model with `melian setup`."
            )
        if ready := find(self._name):
            return ready
        async with spawn("fetch", self._log_file) as child:
            if path := await ask(child, {"name": self._name}):
                return Path(path)
        raise MelianError(f"Fetching local/{self._name} ended unexpectedly. See {self._log_file}, then try again.")

    async def _load(self, child: Process, model: Path) -> Endpoint:
        key = secrets.token_urlsafe(32)
        try:
            async with asyncio.timeout(_LONGEST_LOAD_SECONDS):
                settings = {"model": str(model), "key": key, "context_tokens": self._context_tokens}
                address = await ask(child, settings | {"saved": str(prefixes.folder())})
        except TimeoutError:
            address = None
        if not address:
            raise MelianError(
                f"Could not load the model {model}: it is damaged, of a kind that llama.cpp does not know, or too "
                f"large for this machine ({self._log_file} has the details). Delete it and fetch it again, "
                "or choose a smaller model."
            )
        self._last_used = self._clock.now()
        return Endpoint(f"{address}/v1", key, model)

    async def _until_idle_or_dead(self, child: Process) -> None:
        changed = self._changed = asyncio.Event()
        death = asyncio.create_task(child.wait())
        death.add_done_callback(lambda _: changed.set())
        try:
            while not death.done() and (self._users or self._clock.now() < self._last_used + self._idle):
                await self._clock.sleep_until(None if self._users else self._last_used + self._idle, changed)
        finally:
            death.cancel()


async def _answers(endpoint: Endpoint) -> bool:
    import httpx  # it loads rich, which finding a model does without

    from melian.sdk.network.client import open_client

    try:
        async with await open_client(endpoint.api_base, timeout=_LONGEST_HEALTH_CHECK_SECONDS) as client:
            return (await client.get(httpx.URL(endpoint.api_base).join("/health"))).is_success
    except httpx.TransportError as error:
        return isinstance(error, httpx.TimeoutException)  # busy, and killing it would lose someone's reply
