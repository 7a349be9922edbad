"""Has a model make one image, through LiteLLM and within the day's budget."""

import asyncio
import base64
import time

from melian.config.schema import Backend
from melian.models.messages import ModelError
from melian.models.providers import litellm_bridge
from melian.models.providers.http_errors import model_error
from melian.models.routes import is_local
from melian.models.spending.budget import Budget
from melian.sdk.host.drawing import ImageModel
from melian.sdk.secrets import read_secret
from melian.sdk.text import estimate_tokens
from melian.store.model_use import Usage

_ASSUMED_USD = 0.25  # on the high side, for a price that nobody has stated
_SECONDS = 240


async def draw(budget: Budget, model: ImageModel, prompt: str, size: str) -> bytes | str:
    key = await asyncio.to_thread(read_secret, model.api_key.get_secret_value()) if model.api_key else None
    stated = model.usd_per_image
    expected = 0.0 if is_local(Backend(model=model.model, api_base=model.api_base)) else _ASSUMED_USD
    cost, tokens, ok = expected if stated is None else stated, estimate_tokens(prompt), False
    litellm = await litellm_bridge.load()
    with budget.reserve(await budget.today(), tokens, cost):
        started = time.monotonic()
        try:
            reply = await litellm.aimage_generation(
                prompt=prompt,
                model=model.model,
                size=size or None,
                api_base=model.api_base,
                api_key=key or (None if model.ambient_credentials else litellm_bridge.NO_KEY),
                timeout=_SECONDS,
                max_retries=0,
            )
            ok = True
            if stated is None:
                cost = reply._hidden_params.get("response_cost") or expected
        except Exception as error:  # LiteLLM lets many classes through
            status = getattr(error, "status_code", None) or 500
            cost = cost if status == 408 else 0.0  # one that was not waited for may still be billed
            raise ModelError(f"{model.model} failed: {model_error(status, str(error), {}, key)}.") from None
        finally:
            usage = Usage(None, "image", "image", model.model, tokens * ok, 0, cost, time.monotonic() - started, ok)
            await asyncio.shield(budget.record(usage))
    for image in reply.data or []:
        if image.b64_json or image.url:
            return base64.b64decode(image.b64_json) if image.b64_json else str(image.url)
    raise ModelError(f"{model.model} gave no image. It may have declined, so try other words.")
