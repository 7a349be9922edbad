"""One tiny request, to show that a backend works before it is saved."""

import asyncio
from contextlib import aclosing

from melian.config.home import model_cache
from melian.config.schema import Backend, Config
from melian.models.messages import Message, ModelError, Request
from melian.models.providers.assembler import Assembler
from melian.models.providers.transports import Transports
from melian.sdk.host.clock import Clock

_SECONDS = 120


def try_out(backend: Backend) -> str | None:
    """What went wrong, or None. It leaves nothing in the home, which a restore may yet need empty."""
    return asyncio.run(_try_out(backend, Transports(Clock(), Config, model_cache())))


async def _try_out(backend: Backend, transports: Transports) -> str | None:
    assembler, request = Assembler(), Request([Message("user", "Say OK.")], max_tokens=200)
    try:
        async with asyncio.timeout(_SECONDS), aclosing(transports.chunks(backend, request)) as arrivals:
            async for chunks in arrivals:
                for chunk in chunks:
                    assembler.feed(chunk)
    except ModelError as error:
        return str(error)
    except TimeoutError:
        return f"it did not answer within {_SECONDS} s"
    finally:
        await transports.close()
    return None if assembler.finished else "its reply broke off"
