"""Asks a backend's server what it is, and what window and abilities its model has."""

import asyncio
import json
import math
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx

from melian.config.schema import Backend, Config
from melian.models import server_facts
from melian.models.embedded import machine
from melian.models.messages import ModelError, Request
from melian.models.providers.openai_compatible import OpenAICompatible, authorization, base_url
from melian.models.providers.servers import descriptions, ollama
from melian.models.providers.text.json_objects import mapping
from melian.models.server_facts import OLLAMA_PREFIXES, Facts, facts
from melian.sdk.network.addresses import is_own_network
from melian.sdk.network.client import TooLarge, read_body

_SECONDS = 5
_QUICK_SECONDS = 0.5
_FRESH_SECONDS = 300
_LONGEST_ANSWER = 4_000_000
_ANOTHER_MACHINES_MEMORY = 16 * 2**30
_SELF_HOSTED = ("hosted_vllm/", "lm_studio/", "llamafile/")
_OVERFLOW = re.compile(r"exceeds the (available )?context|maximum context length|context length of only", re.I)


class Survey:
    def __init__(
        self, http: OpenAICompatible, key: Callable[[Backend], Awaitable[str | None]], config: Callable[[], Config]
    ) -> None:
        self._http, self._key, self._config = http, key, config
        self._asked: dict[tuple[Backend, int], float] = {}
        self._locks: dict[Backend, asyncio.Lock] = {}

    async def of_all(self) -> None:
        """Before models are chosen. One that is slow to fail must not hold up every turn, so it is left a while."""
        backends = {backend for tier in self._config().models.by_tier().values() for backend in tier}
        if due := [backend for backend in backends if self._is_due(backend)]:
            await asyncio.gather(*map(self.of, due))

    async def of(self, backend: Backend) -> None:
        """Before a call. What was known stands if the server does not answer."""
        if not (root := _root(backend)):
            return
        async with self._locks.setdefault(backend, asyncio.Lock()):
            if facts(backend).settled and not self._is_due(backend):
                return
            began = time.monotonic()
            try:
                async with asyncio.timeout(min(_SECONDS, backend.stall_seconds or _SECONDS)):
                    server_facts.note(backend, await self._ask(backend, root))
            except (TimeoutError, httpx.HTTPError, ModelError):
                server_facts.note(backend, replace(facts(backend), prompt_tokens=None, settled=False))
            if (known := facts(backend)).ollama and not known.usual_tokens:  # it has to be sent some window
                server_facts.note(backend, replace(known, usual_tokens=self._wanted_tokens()))
            if facts(backend).settled or time.monotonic() - began > _QUICK_SECONDS:
                self._asked[backend, self._wanted_tokens()] = began

    def overflowed(self, backend: Backend, request: Request, error: ModelError) -> ModelError | None:
        """Tokens are only estimated. If the server counts too many, the error that has a shorter prompt built."""
        known = facts(backend)
        if not (known.server and _OVERFLOW.search(str(error))):
            return None
        server_facts.note(backend, replace(known, prompt_tokens=request.tokens() * 2 // 3))
        why = f"this turn does not fit in its window. Send less at a time, or {server_facts.how_to_widen(backend)}"
        return ModelError(why, passing=True, retry_after=0)

    def _is_due(self, backend: Backend) -> bool:
        asked = self._asked.get((backend, self._wanted_tokens()), -math.inf)
        return time.monotonic() - asked > _FRESH_SECONDS and bool(_root(backend))

    def _wanted_tokens(self) -> int:
        """Room for the largest prompt and its reply. It is the same for every call, or Ollama would load anew."""
        return math.ceil(self._config().router.max_context_tokens * 4 / 3 / 1024) * 1024

    async def _ask(self, backend: Backend, root: str) -> Facts:
        name = backend.model.partition("/")[2] or backend.model
        if not (backend.model.startswith(OLLAMA_PREFIXES) or urlsplit(root).port == ollama.PORT):
            # Only GET, until it is known to be Ollama: some servers take any POST for a chat.
            paths = ("props", "api/v0/models", "v1/models", "api/version", "api/tags")
            answers = await asyncio.gather(*(self._json(backend, root, path) for path in paths), return_exceptions=True)
            props, studio, models, version, tags = map(mapping, answers)
            other = descriptions.of_llama_cpp(props) or descriptions.of_lm_studio(studio, name)
            if other := other or descriptions.of_vllm(models, name):
                return other
            if not (isinstance(version.get("version"), str) or isinstance(tags.get("models"), list)):
                if all(isinstance(answer, httpx.HTTPError | ModelError) for answer in answers):
                    raise ModelError("it does not answer")
                return Facts()
        shown = await self._json(backend, root, "api/show", {"model": name})
        if not shown.keys() & {"model_info", "capabilities", "modelfile", "remote_host"}:
            not_pulled = re.match(r"model .* not found", str(shown.get("error")))
            is_ollama = not_pulled or facts(backend).ollama
            return replace(facts(backend), server="Ollama", settled=False) if is_ollama else Facts()
        here = urlsplit(root).hostname in ("localhost", "127.0.0.1", "::1")
        memory = machine.memory_bytes() if here else _ANOTHER_MACHINES_MEMORY
        return descriptions.of_ollama(shown, self._wanted_tokens(), memory)

    async def _json(self, backend: Backend, root: str, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        client, headers = await self._http.client(root), authorization(await self._key(backend))
        async with client.stream("POST" if body else "GET", f"{root}/{path}", json=body, headers=headers) as response:
            try:
                return mapping(json.loads(await read_body(response, _LONGEST_ANSWER)))
            except (ValueError, RecursionError, TooLarge):
                return {}


def _root(backend: Backend) -> str | None:
    """None for a provider, which has nothing of this kind to tell."""
    if backend.model.startswith(OLLAMA_PREFIXES):
        return ollama.root(backend)
    if not (backend.api_base and base_url(backend)):
        return None
    own = is_own_network(backend.api_base) or backend.model.startswith(_SELF_HOSTED)
    return ollama.root(backend) if own or urlsplit(backend.api_base).port == ollama.PORT else None
