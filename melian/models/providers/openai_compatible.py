"""OpenAI-compatible servers, through httpx alone."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from melian.config.schema import Backend
from melian.models.messages import ModelError
from melian.models.providers.http_errors import model_error
from melian.sdk.network.client import is_untrusted, open_client

_ADDRESSES = {
    "openai": "https://api.openai.com/v1",
    "deepseek": "https://api.deepseek.com",
    "moonshot": "https://api.moonshot.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
_PROVIDERS = (*_ADDRESSES, "openai_like", "hosted_vllm", "litellm_proxy", "lm_studio", "llamafile")
"""The prefixes of model names that are served here. Add one that speaks this API."""
_END = {"choices": [{"finish_reason": "stop"}]}
_LONGEST_EVENT = 4_000_000
_ERROR_BYTES = 4_096


def base_url(backend: Backend) -> str | None:
    """None for a backend that is left to LiteLLM."""
    provider, slash, _ = backend.model.partition("/")
    if backend.through_litellm or (slash and provider not in _PROVIDERS):
        return None
    if backend.ambient_credentials and provider in _ADDRESSES and provider != "openai":
        return None
    return backend.api_base or _ADDRESSES.get(provider)


def authorization(key: str | None) -> dict[str, str]:
    if key and not (key.isascii() and key.isprintable()):
        raise ModelError("its api_key holds a character that no key has. Paste it again")
    return {"Authorization": f"Bearer {key}"} if key else {}


class OpenAICompatible:
    def __init__(self) -> None:
        self._clients: dict[tuple[str, str], httpx.AsyncClient] = {}

    async def chunks(self, base: str, key: str | None, path: str, body: dict[str, Any]) -> AsyncGenerator[list[Any]]:
        client, headers = await self.client(base), authorization(key)
        try:
            async with client.stream("POST", f"{base}/{path}", json=body, headers=headers) as response:
                if not response.is_success:
                    said = (await anext(response.aiter_bytes(_ERROR_BYTES), b"")).decode(errors="replace")
                    raise model_error(response.status_code, said, response.headers, key)
                async for chunks in _events(response):
                    yield chunks
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            place = httpx.URL(base).netloc.decode()
            if is_untrusted(error):
                raise ModelError(f"the certificate of {place} is not trusted. Point SSL_CERT_FILE at its CA") from error
            why = f"nothing answers at {place}. Check that it is running, and api_base"
            raise ModelError(why, passing=True) from error
        except httpx.HTTPError as error:
            raise ModelError(f"the connection broke ({type(error).__name__})", passing=True) from error

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def client(self, base: str) -> httpx.AsyncClient:
        """One for each host, whatever the port, since the embedded model has a new port at each start."""
        parts = urlsplit(base)
        host = parts.scheme, parts.hostname or ""
        return self._clients.get(host) or self._clients.setdefault(host, await open_client(base))


async def _events(response: httpx.Response) -> AsyncIterator[list[Any]]:
    """Server-sent events, JSON lines, or one JSON body from a server that ignores `stream`."""
    unread = b""
    async for lines in _lines(response):
        chunks: list[Any] = []
        for line in lines:
            if line.startswith((b":", b"event:", b"id:", b"retry:")):
                continue
            data = line.removeprefix(b"\xef\xbb\xbf").removeprefix(b"data:").strip()
            if data == b"[DONE]":
                chunks.append(_END)
                continue  # reading to the end lets the connection be used again
            unread += data
            if unread.endswith(b"}") and len(unread) <= _LONGEST_EVENT:
                with suppress(ValueError, RecursionError):
                    chunks.append(json.loads(unread.decode(errors="replace"), strict=False))
                    unread = b""
        if chunks:
            yield chunks
        if len(unread) > _LONGEST_EVENT:
            break
    if unread:
        raise ModelError("its reply was not a chat completion. Check api_base", passing=unread.startswith(b"{"))


async def _lines(response: httpx.Response) -> AsyncIterator[list[bytes]]:
    """httpx's own splits at U+2028 and the like, which JSON strings may hold."""
    rest = b""
    async for block in response.aiter_bytes():
        *lines, rest = (rest + block).split(b"\n")
        yield lines
        if len(rest) > _LONGEST_EVENT:
            break
    yield [rest]
