"""Chooses a backend's provider: the embedded model, Ollama, an OpenAI-compatible server, or LiteLLM."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any

from melian.config.schema import EMBEDDED_PREFIX, Backend, Config
from melian.models.embedded import EmbeddedServer, prefixes
from melian.models.messages import Message, ModelError, Request
from melian.models.providers import litellm_bridge
from melian.models.providers.dialect.negotiator import Negotiator
from melian.models.providers.openai_compatible import OpenAICompatible, base_url
from melian.models.providers.servers import ollama
from melian.models.providers.servers.survey import Survey
from melian.models.server_facts import facts
from melian.sdk.errors import MelianError
from melian.sdk.host.clock import Clock
from melian.sdk.secrets import read_secret

EMBEDDED_CONTEXT_TOKENS = 4_096


class Transports:
    def __init__(self, clock: Clock, config: Callable[[], Config], logs: Path) -> None:
        self._clock = clock
        self._config = config
        self._logs = logs
        self._compatible = OpenAICompatible()
        self._embedded: dict[tuple[str, int, float], EmbeddedServer] = {}
        self._fetching: asyncio.Future[tuple[Path | BaseException]] | None = None
        self.negotiator = Negotiator()
        self.survey = Survey(self._compatible, _key, config)
        self.before_loading: list[Callable[[], Awaitable[None]]] = []

    async def prepare(self, backend: Backend) -> None:
        """Do what is slow only once, such as loading a model, so that it is not mistaken for a stall."""
        if backend.embedded:
            for make_room in self.before_loading:
                await make_room()
            try:
                await self._server(backend).start()
            except MelianError as error:
                raise ModelError(str(error).rstrip(".")) from error
        elif not (base_url(backend) or facts(backend).ollama):
            await litellm_bridge.load()

    async def chunks(self, backend: Backend, request: Request) -> AsyncGenerator[list[Any]]:
        """Those that arrive together come together, so that a fast model does not cost a step for each word."""
        if backend.embedded and request.standing:
            await self.read_opening(backend, request.messages[: request.standing])
        if facts(backend).ollama:
            request = self.negotiator.fitted(backend, ollama.with_an_effort(backend, request))
            source = ollama.chunks(self._compatible, backend, await _key(backend), request)
        else:
            request = self.negotiator.fitted(backend, request)
            source = self.negotiator.chunks(backend, request, partial(self._send, backend))
        try:
            async with aclosing(source) as arrivals:
                async for chunks in arrivals:
                    yield chunks
        except ModelError as error:
            if overflow := self.survey.overflowed(backend, request, error):
                raise overflow from error
            raise

    async def _send(self, backend: Backend, path: str, body: dict[str, Any]) -> AsyncGenerator[list[Any]]:
        async with AsyncExitStack() as stack:
            if backend.embedded:
                endpoint = await stack.enter_async_context(self._server(backend).serving())
                source = self._compatible.chunks(endpoint.api_base, endpoint.api_key, path, body)
            elif base := base_url(backend):
                name = (backend.model.partition("/")[2] or backend.model).removeprefix("responses/")
                source = self._compatible.chunks(base, await _key(backend), path, body | {"model": name})
            else:
                source = litellm_bridge.chunks(backend, await _key(backend), body)
            async for chunks in await stack.enter_async_context(aclosing(source)):
                yield chunks

    async def read_opening(self, embedded: Backend, messages: Sequence[Message]) -> None:
        async with self._server(embedded).serving() as endpoint:
            await prefixes.load(endpoint, [message.wire() for message in messages])

    async def fetch(self, embedded: Backend) -> None:
        """It goes on if its caller is cancelled, since a download that is broken off starts from the beginning."""
        if not self._fetching or self._fetching.done():
            self._fetching = asyncio.gather(self._server(embedded).fetch(), return_exceptions=True)
        if isinstance(outcome := (await asyncio.shield(self._fetching))[0], BaseException):
            raise outcome

    async def unload(self, embedded: Backend) -> None:
        await self._server(embedded).stop()

    async def close(self) -> None:
        if self._fetching and self._fetching.cancel():
            await asyncio.gather(self._fetching, return_exceptions=True)
        await self._compatible.close()
        for server in self._embedded.values():
            await server.stop()

    def _server(self, backend: Backend) -> EmbeddedServer:
        name = backend.model.removeprefix(EMBEDDED_PREFIX)
        context, idle = backend.context_tokens or EMBEDDED_CONTEXT_TOKENS, self._config().embedded.idle_minutes * 60
        if (name, context, idle) not in self._embedded:
            self._embedded[name, context, idle] = EmbeddedServer(
                name, clock=self._clock, log_file=self._logs / "embedded.log", context_tokens=context, idle_seconds=idle
            )
        return self._embedded[name, context, idle]


async def _key(backend: Backend) -> str | None:
    if backend.api_key is None:
        return None
    try:
        reference = backend.api_key.get_secret_value()
        may_block = reference.startswith(("keyring:", "file:"))
        return await asyncio.to_thread(read_secret, reference) if may_block else read_secret(reference)
    except MelianError as error:
        raise ModelError(str(error).rstrip(".")) from error
