"""Turns a provider's HTTP error into a cause and a cure."""

import json
import re
from collections.abc import Mapping

from melian.models.messages import ModelError
from melian.sdk.network.client import retry_after
from melian.sdk.text import shorten

_DELAY_IN_A_BODY = re.compile(r"retry(?:Delay\W{1,8}| in )(\d{1,5}(?:\.\d+)?)s", re.I)  # Gemini's
_TAG = re.compile(r"<[^<>]*>")
_QUOTED_MESSAGE = re.compile(r'"message": ?"((?:[^"\\]|\\++.)++)"')  # LiteLLM quotes the whole body, as bytes


class Rejected(ModelError):
    """The request was refused as it stood. `body` may tell how to mend it, and is never shown."""

    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


def model_error(status: int, body: str, headers: Mapping[str, str], key: str | None) -> ModelError:
    error = _explained(status, body, headers, key)
    return Rejected(str(error), status, body) if status in (400, 404, 405, 422, 501) else error


def _explained(status: int, body: str, headers: Mapping[str, str], key: str | None) -> ModelError:
    said = shorten(_message(body.replace(key, "***") if key else body), 300)
    what = f"it answered {status} ({said})" if said else f"it answered {status}"
    if status in (401, 403) or "API_KEY_INVALID" in body:  # the body may quote part of the key
        return ModelError(f"it refused the key ({status}). Check api_key in config.toml, or run `melian setup`")
    if status == 402 or "insufficient_quota" in body or "credit balance" in body:
        return ModelError(f"{what}. The account needs credit")
    if status in (408, 409, 429) or status >= 500:
        wait, asked = retry_after(headers), _DELAY_IN_A_BODY.findall(body)
        return ModelError(what, passing=True, retry_after=max(map(float, asked)) if wait is None and asked else wait)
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
        quoted = _QUOTED_MESSAGE.search(body)
        return quoted[1].replace("\\n", " ").replace("\\", "") if quoted else _TAG.sub(" ", body)
    found = found[0] if isinstance(found, list) and found else found
    for key in ("error", "message", "detail"):
        found = found.get(key, found) if isinstance(found, dict) else found
    return str(found)
