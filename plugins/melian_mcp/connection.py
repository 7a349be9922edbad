"""Keeps one server connected and its tools in the registry, and makes calls to it."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, suppress
from fnmatch import fnmatchcase
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from melian.sdk import (
    Context,
    Effect,
    Finding,
    LoginNeeded,
    MelianError,
    OutcomeUnknown,
    RetryLater,
    ToolError,
    ToolResult,
)
from melian.sdk.retrying import Backoff, pause
from melian.sdk.text import count, decode, shorten
from melian_mcp import catalogue, results, transports
from melian_mcp.secrets import Secrets
from melian_mcp.settings import Server

_FIRST_CHECK_SECONDS = 20
_CHECK_SECONDS = 5
_MOST_PAGES = 100
_MOST_TOOLS = 2_000
_SHARE_OF_THE_TIME = 0.95  # a call must be seen to hang before the daemon cuts it off
_BETWEEN_LISTINGS_SECONDS = 0.5


class Connection:
    def __init__(self, ctx: Context, name: str, server: Server) -> None:
        self._ctx, self._name, self._server = ctx, name, server
        self._title, self._table = f"The MCP server {name}", f"[plugins.mcp.servers.{name}]"
        self._make_room = f"Hide the tools that you do not need, or raise plugins.mcp.servers.{name}.tokens."
        self._secrets, self._stderr = Secrets(), bytearray()
        self._mount = ExitStack()  # held while the server is down too, so that a call is told why it failed
        self._listed: list[types.Tool] = []
        self._left_out: list[str] = []
        self._client: Client | None = None
        self._fault = self._last_output = ""
        self._broken = ""
        self._changed, self._tried = asyncio.Event(), asyncio.Event()

    async def keep_connected(self) -> None:
        host, backoff = self._ctx.host, Backoff()
        with self._mount:
            while True:
                began = host.clock.now()
                try:
                    await self._serve()
                except Exception as raised:
                    error = _innermost(raised)
                if (task := asyncio.current_task()) and task.cancelling():  # a fault in closing hid the stop
                    raise asyncio.CancelledError
                wait = backoff.after(error, host.clock.now() - began)
                said = decode(bytes(self._stderr)) or (str(error) if isinstance(error, MCPError) else "")
                self._fault, self._last_output = self._explain(error), self._secrets.hidden(said).strip()[-300:]
                self._tried.set()
                if isinstance(error, LoginNeeded):
                    self._ctx.faults.note(self._title, LoginNeeded(self._fault))
                    await host.report(f"{self._title} has stopped: {self._fault}.")
                    await asyncio.Event().wait()
                cure = f"Check the server, and {self._table}; `melian doctor` has more."
                self._ctx.faults.note(self._title, RetryLater(f"{self._fault}. {cure}"))
                # A network comes and goes, so only a program's first fault is worth a notice.
                if backoff.worth_telling if self._server.url else backoff.failures == 1:
                    again = "I will keep trying; `melian doctor` has more."
                    await host.report(f"{self._title} is not working: {self._fault}. {again}")
                await pause(host.clock, wait)

    async def findings(self) -> list[Finding]:
        table = self._table
        try:
            await asyncio.wait_for(self._tried.wait(), _FIRST_CHECK_SECONDS)
        except TimeoutError:
            return [Finding(f"{self._title} has not started yet.", f"Look again in a minute, or check {table}.")]
        if not self._client:
            said = f" It said: {shorten(self._last_output, 300)}" if self._last_output else ""
            return [Finding(f"{self._title} is not working: {self._fault}.{said}", f"Check the server, and {table}.")]
        try:
            await asyncio.wait_for(self._client.list_tools(), _CHECK_SECONDS)
        except (TimeoutError, MCPError):
            return [Finding(f"{self._title} is not answering.", f"If it is not just busy, check it and {table}.")]
        names = [tool.name for tool in self._listed]
        found = [Finding(f"{self._title} is connected, and lists {count(len(names), 'tool')}.")]
        if self._left_out:
            found.append(Finding(f"There is no room for {shorten(', '.join(self._left_out), 500)}.", self._make_room))
        for label in self._server.tools:
            if not any(name == label or fnmatchcase(name, label) for name in names):
                cure = f"Correct its label in {table}. It has: {shorten(', '.join(names), 500)}"
                found.append(Finding(f"{self._title} has no tool {label}.", cure))
        return found

    async def _serve(self) -> None:
        """One connection, which ends only by raising."""
        self._broken, self._stderr = "", bytearray()
        server = await asyncio.to_thread(self._secrets.fill_in, self._server)
        async with AsyncExitStack() as stack:
            transport = (
                transports.over_http(server)
                if server.url
                else transports.over_stdio(server, self._ctx.host.workspace, self._stderr, self._break_off)
            )
            client = Client(transport, message_handler=self._hear, cache=None, validate_tool_results=False)
            async with asyncio.timeout(server.start_seconds):
                await stack.enter_async_context(client)
            stack.callback(asyncio.create_task(self._listen(client)).cancel)
            stack.callback(setattr, self, "_client", None)
            while not self._broken:
                self._changed.clear()
                async with asyncio.timeout(server.start_seconds):
                    tools = await _all_tools(client)
                self._client = client
                await self._offer(tools)
                self._ctx.faults.clear(self._title)
                self._tried.set()
                await self._changed.wait()
                await asyncio.sleep(0 if self._broken else _BETWEEN_LISTINGS_SECONDS)
            raise RetryLater(self._broken)

    async def _offer(self, tools: list[types.Tool]) -> None:
        if tools != self._listed:
            plugin, self._left_out = catalogue.as_plugin(self._name, self._server, tools, self._call)
            self._mount.close()
            self._listed = []
            self._mount.enter_context(self._ctx.host.mounted(plugin, self._ctx))
            self._listed = tools
            if self._left_out:
                left_out = count(len(self._left_out), "tool")
                await self._ctx.host.report(f"{self._title} is too large: I left out {left_out}. {self._make_room}")

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _listen(self, client: Client) -> None:
        """Since 2026 a server announces changes only to those who subscribe."""
        if (tools := client.server_capabilities.tools) and tools.list_changed:
            with suppress(ListenNotSupportedError, MCPError):
                while True:
                    with suppress(SubscriptionLost):
                        async with client.listen(tools_list_changed=True) as changes:
                            self._changed.set()
                            async for _ in changes:
                                self._changed.set()
                    self._changed.set()  # listing again shows whether it has gone
                    await asyncio.sleep(self._server.start_seconds)

    def _break_off(self, why: str) -> None:
        self._broken = self._broken or why
        self._changed.set()

    async def _call(self, tool: str, args: dict[str, Any]) -> ToolResult:
        if (client := self._client) is None or self._broken:
            raise ToolError(f"{self._title} is not working ({self._broken or self._fault}), so nothing was sent.")
        seconds = self._ctx.host.tool_seconds * _SHARE_OF_THE_TIME
        unsure = ToolError if self._server.label(tool).effect is Effect.READ else OutcomeUnknown
        try:
            async with asyncio.timeout(seconds):
                result = await client.call_tool(tool, args)
        except SessionNotFoundError as error:
            self._break_off("it ended the session")
            raise ToolError(f"{self._title} had ended the session, so nothing was done. Try again soon.") from error
        except (TimeoutError, ConnectionClosedError) as error:
            late = isinstance(error, TimeoutError)
            why = f"it did not answer a call within {seconds:.3g} s" if late else "it went away during a call"
            if client is self._client:
                self._break_off(why)
            raise unsure(f"{self._title} failed: {why}.") from error
        except MCPError as error:
            raise ToolError(self._secrets.hidden(f"{self._title} refused: {error}")) from error
        except Exception as error:
            raise unsure(f"{self._title} gave an answer that could not be read.") from error
        text, files = await asyncio.to_thread(results.unpack, result, self._ctx.host.folders, self._name)
        if result.is_error:
            raise ToolError(self._secrets.hidden(text) or f"{self._title} reported an error, and gave no reason.")
        return ToolResult(self._secrets.hidden(text), files=files)

    def _explain(self, error: BaseException) -> str:
        """Never in the server's own words, since a notice is trusted text."""
        if isinstance(error, MelianError):
            return self._secrets.hidden(str(error)).rstrip(".")
        if self._broken:
            return self._broken
        if isinstance(error, TimeoutError):
            return f"it did not answer within {self._server.start_seconds:g} s (start_seconds)"
        if isinstance(error, httpx2.RequestError):
            return f"it cannot be reached ({type(error).__name__})"
        return f"it does not answer as an MCP server should ({type(error).__name__})"


async def _all_tools(client: Client) -> list[types.Tool]:
    tools, cursor = dict[str, types.Tool](), None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if len(tools) > _MOST_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise RetryLater(f"its list runs past {_MOST_PAGES} pages or {_MOST_TOOLS:,} tools")


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
