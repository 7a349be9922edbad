"""Every other provider, through LiteLLM. It is large and slow to import, so that happens late and off the loop."""

import asyncio
import copy
import functools
import os
from collections.abc import AsyncGenerator
from typing import Any

from melian.config.schema import Backend
from melian.models.messages import ModelError
from melian.models.providers.http_errors import model_error

NO_KEY = "no-key-was-configured"


async def load() -> Any:
    return await asyncio.to_thread(_litellm)


async def chunks(backend: Backend, key: str | None, body: dict[str, Any]) -> AsyncGenerator[list[Any]]:
    litellm = await load()
    stream, priced = None, (backend.input_usd_per_million, backend.output_usd_per_million) != (None, None)
    try:
        stream = await litellm.acompletion(
            model=backend.model,
            api_base=_address(backend),
            # Given no key, LiteLLM would spend with whichever one it finds in the environment.
            api_key=key or (None if backend.ambient_credentials else NO_KEY),
            max_retries=0,
            **copy.deepcopy(body),  # it edits what it is given
        )
        async for chunk in stream:
            data = chunk.model_dump()
            # When a connection drops, LiteLLM makes up a last chunk that says all went well.
            if not (stream.received_finish_reason or stream.intermittent_finish_reason):
                for choice in data["choices"]:
                    choice["finish_reason"] = None
            if priced and data.get("usage"):
                data["usage"].pop("cost", None)  # it is from LiteLLM's list, and not the provider's word
            yield [data]
    except Exception as error:  # LiteLLM lets many classes through
        if "LLM Provider NOT provided" in str(error):
            raise ModelError(
                'its provider is unknown. Name it as "provider/model", as in "anthropic/claude-haiku-4-5"'
            ) from None
        headers = getattr(error, "litellm_response_headers", None) or {}
        lowered = {name.lower(): value for name, value in headers.items()}
        raise model_error(getattr(error, "status_code", None) or 500, str(error), lowered, key) from None
    finally:
        if stream is not None:
            await stream.aclose()


def _address(backend: Backend) -> str | None:
    """LiteLLM adds /v1 to Anthropic's, though most others are written with it."""
    base = backend.api_base
    return base.removesuffix("/v1") if base and backend.model.startswith("anthropic/") else base


@functools.cache
def _litellm() -> Any:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches prices
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"  # or it fetches those
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # or it reads keys from a .env file
    import litellm

    litellm.suppress_debug_info = True
    litellm.drop_params = True
    litellm.modify_params = True  # Anthropic refuses a history of tool calls when no tools are offered
    return litellm
