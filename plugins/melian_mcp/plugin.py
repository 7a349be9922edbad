"""The tools of MCP servers. With no server in the settings, nothing more is imported."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from typing import Any

from melian.sdk import Context, Finding, Plugin, needing_extra
from melian_mcp.settings import Settings

plugin = Plugin("mcp", summary="Connects to MCP servers", settings=Settings)


@plugin.setup
async def prepare(ctx: Context) -> AsyncIterator[list[Any]]:
    if servers := {name: server for name, server in ctx.settings.servers.items() if not server.disabled}:
        with needing_extra("mcp"):
            link = await asyncio.to_thread(importlib.import_module, "melian_mcp.link")
    yield [link.Link(ctx, name, server) for name, server in servers.items()]


@plugin.background
async def keep_connected(ctx: Context) -> None:
    async with asyncio.TaskGroup() as group:
        for link in ctx.state:
            group.create_task(link.keep_up())


@plugin.check
async def servers_answer(ctx: Context) -> list[Finding]:
    return [each for found in await asyncio.gather(*(link.findings() for link in ctx.state)) for each in found]
