"""Keeps what the model made of a prompt's standing opening on disk, so that it is read once and not at each start."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from melian.config.home import model_cache
from melian.models.embedded.child import Endpoint

_SLOT = 0  # llama.cpp gives a first chat its last slot
_MOST_KEPT = 3  # each is 100 to 300 MB


def folder() -> Path:
    saved = model_cache() / "prefixes"
    with suppress(OSError):  # the model still works, only slower to start
        saved.mkdir(parents=True, exist_ok=True)
    return saved


async def load(endpoint: Endpoint, messages: list[dict[str, Any]]) -> None:
    """It is read and saved by itself, so that no word of the owner's is in the file."""
    import httpx  # it loads rich, which finding a model does without

    from melian.sdk.network.client import open_client

    server, key = endpoint.api_base.removesuffix("/v1"), {"Authorization": f"Bearer {endpoint.api_key}"}
    opening = {"messages": [*messages, {"role": "user", "content": ""}]}
    # Any failure only costs time: the request that follows reads the opening itself, and reports its own faults.
    with suppress(httpx.HTTPError, OSError):
        async with await open_client(server, timeout=None) as client:

            async def post(path: str, body: dict[str, Any]) -> httpx.Response:
                return await client.post(f"{server}/{path}", json=body, headers=key)

            # As the model reads it, since some templates begin with the date.
            prompt = (await post("apply-template", opening)).raise_for_status().text
            source = f"{endpoint.model} {endpoint.model.stat().st_mtime_ns} {version('xllamacpp')} {prompt}"
            if (name := hashlib.sha256(source.encode()).hexdigest()[:32]) in endpoint.prefixes:
                return
            if (await post(f"slots/{_SLOT}?action=restore", {"filename": name})).is_success:
                (folder() / name).touch()
            else:
                (await post("v1/chat/completions", opening | {"max_tokens": 1, "id_slot": _SLOT})).raise_for_status()
                await post(f"slots/{_SLOT}?action=save", {"filename": name})
        endpoint.prefixes.add(name)
        for old in sorted(folder().iterdir(), key=lambda file: -file.stat().st_mtime)[_MOST_KEPT:]:
            old.unlink()
