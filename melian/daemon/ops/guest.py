"""What `melian mcp` asks on behalf of another program. That program is a guest, and is told only how its turn ended."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from melian.agent.tools.registry import CORE, Registry, Tool
from melian.config.schema import Config
from melian.daemon.ops.general import Name
from melian.daemon.plugins.host import placed
from melian.daemon.rpc.protocol import BadRequest, Client, NotFound
from melian.daemon.rpc.server import Operation, checked_arguments
from melian.daemon.turns.admission import Incoming
from melian.daemon.turns.inbox import LONGEST_MESSAGE, Inbox
from melian.models.messages import ToolCall, new_call_id
from melian.sdk import Address, Effect, Host, MelianError, Row, ToolResultChunk
from melian.sdk.text import tidy
from melian.store.messages import load_chunks

# These are for all guests together, since a program can open as many sessions as it likes.
MOST_UNFINISHED = 20
MOST_THAT_MAY_ASK = 5
MOST_QUESTIONS_AN_HOUR = 10
_LOAD = """
    SELECT (SELECT count(*) FROM turns WHERE state != 'done' AND origin = 'guest'),
           (SELECT count(*) FROM approvals CROSS JOIN turns ON turns.id = turn WHERE origin = 'guest' AND time > ?)"""


def exposed(registry: Registry, config: Config) -> dict[str, Tool]:
    """The core's own tools are never among them: they would show the owner's results, and every other tool."""
    wanted = {name.casefold() for name in config.tools.expose}
    return {tool.name: tool for tool in registry.available() if tool.plugin != CORE and _names(tool) & wanted}


def unmatched(registry: Registry, config: Config) -> list[str]:
    """The names in `tools.expose` that expose nothing."""
    matched = {name for tool in exposed(registry, config).values() for name in _names(tool)}
    return [name for name in config.tools.expose if name.casefold() not in matched]


def _names(tool: Tool) -> set[str]:
    return {tool.name.casefold(), tool.plugin.casefold()}


@dataclass(frozen=True, eq=False)
class GuestOperations:
    host: Host
    inbox: Inbox
    registry: Registry
    config: Callable[[], Config]
    _admitting: asyncio.Lock = field(default_factory=asyncio.Lock)

    def by_name(self) -> dict[str, Operation]:
        operations: list[Operation] = [
            *(self.guest_tools, self.guest_ask, self.guest_call, self.guest_outcome, self.guest_cancel)
        ]
        return {operation.__name__: operation for operation in operations}

    async def guest_tools(self, client: Client) -> dict[str, Any]:
        tools = exposed(self.registry, self.config()).values()
        return {
            "tools": [tool.wire()["function"] | {"reads": self._only_reads(tool)} for tool in tools],
            "unmatched": unmatched(self.registry, self.config()),
        }

    async def guest_ask(self, client: Client, session: Name, text: str) -> str:
        """Returns a ticket for `guest_outcome`."""
        if not (text := tidy(text)):
            raise BadRequest("The message is empty.")
        return await self._accept(text, session, self._only_reads())

    async def guest_call(self, client: Client, name: str, args: dict[str, Any]) -> str:
        """Each call has a conversation of its own, so that a long one holds up no other."""
        if (tool := exposed(self.registry, self.config()).get(name)) is None:
            raise NotFound(f"There is no tool {name} for you. The owner chooses them with `expose` under [tools].")
        if len(json.dumps(args, ensure_ascii=False)) > LONGEST_MESSAGE:
            raise BadRequest(f"A call's arguments may have {LONGEST_MESSAGE:,} characters at most.")
        checked_arguments(tool.signature, args)
        call = ToolCall(new_call_id(), name, args)
        return await self._accept(name, call.id, self._only_reads(tool), call)

    async def guest_outcome(
        self, client: Client, ticket: str, seconds: Annotated[float, Field(ge=0, le=60)] = 0
    ) -> dict[str, str]:
        """`state` is "working", "asked" (the owner has a question), "done" or "failed"."""
        turn = (await self._turn(ticket))["id"]
        with suppress(TimeoutError):
            await asyncio.wait_for(self.inbox.outcome(turn), seconds)
        if (row := await self._turn(ticket))["state"] != "done":
            return {"state": "asked" if row["state"] == "waiting" else "working", "text": ""}
        for chunk in load_chunks(row["answer"]):  # a call's reply would be its receipt, which is cut short
            if isinstance(chunk, ToolResultChunk) and chunk.id == row["call"]:
                return {"state": "done" if chunk.ok else "failed", "text": chunk.result}
        outcome = await self.inbox.outcome(turn)
        state = "failed" if outcome.error or row["call"] else "done"
        return {"state": state, "text": f"{outcome.text}\n\n{outcome.error}".strip()}

    async def guest_cancel(self, client: Client, ticket: str) -> None:
        await self.inbox.cancel(_key(ticket))

    def _only_reads(self, tool: Tool | None = None) -> bool:
        """A message, or a tool that puts models to work, can lead to any exposed tool."""
        tools = [tool] if tool and not tool.declared.slow else exposed(self.registry, self.config()).values()
        return all(each.declared.effect is Effect.READ and not each.declared.refine for each in tools)

    async def _accept(self, text: str, session: str, only_reads: bool, call: ToolCall | None = None) -> str:
        ticket, notify = secrets.token_hex(16), self.config().user.notify
        to = placed(Address(notify) if notify in self.registry.plugins else Address())
        async with self._admitting:
            unfinished, questions = (await self.host.db.rows(_LOAD, (self.host.clock.now().timestamp() - 3600,)))[0]
            if unfinished >= (MOST_UNFINISHED if only_reads else MOST_THAT_MAY_ASK):
                raise MelianError(f"{unfinished} requests are running or waiting for the owner. Let one finish first.")
            if not only_reads and questions >= MOST_QUESTIONS_AN_HOUR:
                raise MelianError(f"The owner has been asked {questions} times within an hour. Try again later.")
            await self.inbox.accept(Incoming(_key(ticket), text, to, "guest", f"mcp:{session}", marked=True, call=call))
        return ticket

    async def _turn(self, ticket: str) -> Row:
        row = await self.host.db.row(
            """SELECT id, state, answer, (SELECT json_extract(tool_calls, '$[0].id') FROM messages
               WHERE turn = turns.id AND author = 'guest') AS call FROM turns WHERE key = ? AND origin = 'guest'""",
            (_key(ticket.strip()),),
        )
        if row is None:
            raise NotFound("There is no such ticket. Give it exactly as you got it.")
        return row


def _key(ticket: str) -> str:
    return f"guest:{ticket}"
