"""Speaks MCP to another program, and passes on its requests through the socket's guest operations alone."""

import secrets
import time
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from melian.cli import client
from melian.sdk.errors import MelianError

ASK, COLLECT = "ask_melian", "collect_outcome"
_OWN = {
    ASK: ("text", "Ask Melian, a personal assistant. It remembers this session, and can use the tools listed here."),
    COLLECT: ("ticket", "Wait for the outcome of a request that returned a ticket."),
}
_UNFINISHED = {
    "working": "Melian is still working on this.",
    "asked": "Melian has asked its owner to approve this. Only they can answer.",
}
_PROGRESS_SECONDS = 5


def serve(wait: float) -> None:
    guest = _Guest(wait)
    server = Server("melian", version=version("melian"), on_list_tools=guest.list_tools, on_call_tool=guest.call_tool)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


class _Guest:
    def __init__(self, wait: float) -> None:
        self._wait = wait
        self._session = secrets.token_hex(8)

    async def list_tools(self, ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=description,
                input_schema={"type": "object", "properties": {field: {"type": "string"}}, "required": [field]},
            )
            for name, (field, description) in _OWN.items()
        ]
        tools += [
            types.Tool(
                name=tool["name"],
                description=tool["description"],
                input_schema=tool["parameters"],
                annotations=types.ToolAnnotations(read_only_hint=tool["reads"]),
            )
            for tool in (await _request("guest_tools"))["tools"]
            if tool["name"] not in _OWN
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, args = params.name, params.arguments or {}
        try:
            if name in _OWN and not isinstance(args.get(_OWN[name][0]), str):
                raise MelianError(f"Wrong arguments for {name}: it needs {_OWN[name][0]}, a string.")
            if name == COLLECT:
                return await self._collect(ctx, args["ticket"])
            if name == ASK:
                ticket = await _request("guest_ask", session=self._session, text=args["text"])
            else:
                ticket = await _request("guest_call", name=name, args=args)
            try:
                return await self._collect(ctx, ticket)
            except anyio.get_cancelled_exc_class():  # without the ticket, nobody could learn how it ended
                with anyio.CancelScope(shield=True):
                    await _request("guest_cancel", ticket=ticket)
                raise
        except (MelianError, OSError) as error:
            return _result(str(error), failed=True)

    async def _collect(self, ctx: ServerRequestContext[Any], ticket: str) -> types.CallToolResult:
        began = time.monotonic()
        while True:
            seconds = min(max(began + self._wait - time.monotonic(), 0), _PROGRESS_SECONDS)
            try:
                outcome = await _request("guest_outcome", ticket=ticket, seconds=seconds, abandon=True)
            except client.Disconnected:
                return _unfinished("Melian has stopped, and will take this up again when it starts.", ticket)
            if (state := outcome["state"]) not in _UNFINISHED:
                return _result(outcome["text"], failed=state == "failed")
            if (waited := time.monotonic() - began) >= self._wait:
                return _unfinished(_UNFINISHED[state], ticket)
            await ctx.session.report_progress(waited, message=_UNFINISHED[state])


async def _request(op: str, abandon: bool = False, **fields: Any) -> Any:
    return await anyio.to_thread.run_sync(partial(client.request, op, **fields), abandon_on_cancel=abandon)


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


def _unfinished(why: str, ticket: str) -> types.CallToolResult:
    return _result(f'{why} Do not send it again: call {COLLECT} with the ticket "{ticket}".')
