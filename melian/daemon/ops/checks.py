"""What `melian doctor` learns from inside a daemon."""

import asyncio
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from melian.daemon.ops.operation import operation
from melian.daemon.plugins.exposure import unmatched
from melian.daemon.rpc.protocol import Client
from melian.daemon.wiring import Daemon
from melian.memory.embedding.embedder import Embedder
from melian.memory.embedding.onnx import NO_RUNTIME
from melian.sdk import Context, Finding
from melian.sdk.plugin import Check
from melian.sdk.retrying import in_words
from melian.sdk.text import count

Found = list[tuple[str, Finding]]
NOT_FETCHED = "the embedder is fetched when Melian first starts"


@operation
async def checks(
    daemon: Daemon, client: Client, seconds: Annotated[float, Field(gt=0, le=3_600)] = 30
) -> list[dict[str, Any]]:
    return await run_checks(daemon, seconds)


async def run_checks(daemon: Daemon, seconds: float) -> list[dict[str, Any]]:
    parts = [_embedder(daemon.memory.embedder), *(_plugin(daemon, name, seconds) for name in daemon.plugins.health())]
    founds = [*await asyncio.gather(*parts), _exposed(daemon)]  # last, once every plugin has had its try
    return [{"part": part, **asdict(each)} for found in founds for part, each in found]


def _exposed(daemon: Daemon) -> Found:
    cure = "Correct or remove it. `melian tools list` has the names."
    return [
        ("config", Finding(f"tools.expose has {name}, which is no running tool or plugin to expose.", cure))
        for name in unmatched(daemon.registry, daemon.config())
    ]


async def _embedder(embedder: Embedder) -> Found:
    await embedder.settled()
    if await embedder.embed_all(["A sentence to try."]):
        return [("embedder", Finding(f"{embedder.model} works."))]
    problem = embedder.problem or "it is still being fetched"
    if problem.startswith(NO_RUNTIME):
        cure = 'Set memory.embedder to "multilingual", which does without it, or install Melian with Python 3.13.'
        return [("embedder", Finding(f"Search is by words only: {NO_RUNTIME}.", cure, optional=True))]
    cure = 'Set memory.embedder to "onnx", and let Melian reach huggingface.co once, for 23 MB.'
    harmless = not embedder.problem or problem in ("it is turned off", NOT_FETCHED)
    return [("embedder", Finding(f"Search is by words only: {problem}.", cure, optional=harmless))]


async def _plugin(daemon: Daemon, name: str, seconds: float) -> Found:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await daemon.plugins.tried(name)
    health, again = daemon.plugins.health()[name], f"Put that right, or set plugins.{name}.enabled to false."
    if health.state in ("not set up", "off") and name not in daemon.registry.running:
        findings = [Finding(f"It is {health.state}.", health.detail, optional=True)]
    elif health.state == "not installed":
        findings = [Finding("It is not installed.", health.detail)]
    elif (context := daemon.registry.running.get(name)) is None:
        findings = [Finding(f"It is not running ({health.state}). {health.detail}".strip(), again)]
    else:
        each = (_check(check, context, seconds, again) for check in daemon.registry.plugins[name].checks)
        findings = [finding for found in await asyncio.gather(*each) for finding in found]
    return [(name, finding) for finding in findings or [Finding("It starts.")]]


async def _check(check: Check, context: Context, seconds: float, cure: str) -> list[Finding]:
    try:
        async with asyncio.timeout(seconds):
            return [Finding(each.text, each.cure, each.optional) for each in await check(context)]
    except TimeoutError:
        waited = count(round(seconds), "second")
        return [Finding(f"Its check did not end within {waited}.", "See that its server or device can be reached.")]
    except (Exception, SystemExit) as error:
        return [Finding(f"Its check failed: {in_words(error).rstrip('.')}.", cure)]
