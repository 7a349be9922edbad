"""Turns a provider's HTTP error into a cause and a cure."""

import json
import re
from collections.abc import Mapping

from melian.models.messages import ModelError
from melian.sdk.network.client import retry_after
from melian.sdk.text import shorten


def model_error(status: int, body: str, headers: Mapping[str, str], key: str | None) -> ModelError:
    said = shorten(_message(body.replace(key, "***") if key else body), 300)
    what = f"it answered {status} ({said})" if said else f"it answered {status}"
    if status in (401, 403):  # the body may quote part of the key
        return ModelError(f"it refused the key ({status}). Check api_key in config.toml, or run `melian setup`")
    if status == 402 or "insufficient_quota" in body or "credit balance" in body:
        return ModelError(f"{what}. The account needs credit")
    if status in (408, 409, 429) or status >= 500:
        return ModelError(what, passing=True, retry_after=retry_after(headers))
    if re.search(r"context (length|size|window)|context_length|too long", body, re.I):
        return ModelError(f"{what}. Set this model's context_tokens in config.toml to its window")
    if re.search(r"not support (tools|function)|tool choice requires|--jinja", body, re.I):
        return ModelError(f'{what}. Set profile = "compact" for this model, or choose one that can call tools')
    if status == 404 or 300 <= status < 400:
        return ModelError(f"{what}. Check the model's name, and api_base, which usually ends in /v1")
    return ModelError(what)


def _message(body: str) -> str:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", body)
    found = found[0] if isinstance(found, list) and found else found
    for key in ("error", "message", "detail"):
        found = found.get(key, found) if isinstance(found, dict) else found
    return str(found)
