"""What LiteLLM's list says of a model: its prices and abilities."""

import functools
import importlib.util
import json
import mmap
from pathlib import Path
from typing import Any

from melian.config.schema import Backend
from melian.models.server_facts import facts

_LONGEST_ENTRY = 16_000


def listing(backend: Backend) -> dict[str, Any]:
    """Not for Ollama: the list has its cloud models as free, and its local ones' namesakes at a provider's price."""
    if backend.embedded or facts(backend).ollama:
        return {}
    return _listed(backend.model) or _listed(backend.model.partition("/")[2])


@functools.cache
def _listed(model: str) -> dict[str, Any]:
    """One entry of the list. Importing LiteLLM, or parsing all of it, would cost more memory than the daemon has."""
    spec = importlib.util.find_spec("litellm")
    path = Path(spec.origin if spec and spec.origin else "").with_name("model_prices_and_context_window_backup.json")
    if not path.is_file():
        return {}
    heading = f"{json.dumps(model)}: {{".encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as prices:
        if (found := prices.find(heading)) < 0:
            return {}
        start = found + len(heading) - 1
        text = prices[start : start + _LONGEST_ENTRY].decode(errors="ignore")
    return dict(json.JSONDecoder().raw_decode(text)[0])
