"""What a client can ask of the daemon, memory apart. docs/socket.md lists these."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from melian.agent.forced_modes import forced
from melian.agent.loop import AgentLoop
from melian.agent.safety.answers import read_answer
from melian.agent.safety.approvals import Approvals
from melian.agent.tools.registry import Registry
from melian.agent.tools.signatures import Signature
from melian.agent.turn import Turn, TurnContext
from melian.config.schema import EMBEDDED_PREFIX, Config
from melian.daemon.delivery.outbox import Delivery, Listener, Outbox
from melian.daemon.rpc.protocol import BadRequest, Client, NotFound
from melian.daemon.rpc.server import Operation, checked_arguments
from melian.daemon.status import Status, describe
from melian.daemon.turns.admission import Incoming, is_command
from melian.daemon.turns.attachments import Attached, Attachments
from melian.daemon.turns.inbox import Inbox
from melian.memory.embedding.embedder import Embedder
from melian.models import embedded
from melian.models.messages import ToolCall, new_call_id
from melian.models.routes import routes
from melian.sdk import Address, Clock, MelianError
from melian.sdk.chunks import chunk_to_dict
from melian.sdk.text import tidy
from melian.store import reports
from melian.store.approvals import all_rules, remove_rule
from melian.store.database import Store, StoreError

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
MAIN = Address().conversation
KEY_PREFIX = "socket:"


@dataclass(eq=False)
class _Reading:
    """A message whose attachments are being read. It is no turn yet, so the inbox cannot stop it."""

    key: str
    to: Address
    task: asyncio.Task[Attached]
    stopped: bool = False

    def stop(self) -> None:
        self.stopped = True
        self.task.cancel()


@dataclass(frozen=True, eq=False)
class Operations:
    inbox: Inbox
    outbox: Outbox
    router: AgentLoop
    registry: Registry
    store: Store
    pending: Approvals
    attachments: Attachments
    embedder: Embedder
    report: Status
    clock: Clock
    config: Callable[[], Config]
    stopping: asyncio.Event
    restart: Callable[[str], Awaitable[None]]
    _readings: set[_Reading] = field(default_factory=set)

    def by_name(self) -> dict[str, Operation]:
        operations: list[Operation] = [
            *(
                self.ask,
                self.cancel,
                self.listen,
                self.history,
                self.explain,
                self.to_fetch,
                self.status,
                self.stop,
                self.restart_plugin,
            ),
            *(self.tools, self.call, self.command, self.approvals, self.answer, self.rules, self.revoke),
        ]
        return {operation.__name__: operation for operation in operations}

    async def ask(
        self, client: Client, text: str, conversation: Name = MAIN, id: Name | None = None, attach: Sequence[str] = ()
    ) -> None:
        if not (text := tidy(text)):
            raise BadRequest("The message is empty.")
        key, to = new_key(id), Address(conversation=conversation)
        for reading in self._readings:
            if text.lower() == "/stop" and reading.to == to:
                reading.stop()
        attached = await self._read(attach, key, to) if attach else Attached()
        incoming = Incoming(key, text, to, attached=attached.text, images=attached.images, files=attach)
        await self._converse(client, incoming)

    async def cancel(self, client: Client, id: Name) -> None:
        for reading in self._readings:
            if reading.key == new_key(id):
                reading.stop()
        await self.inbox.cancel(new_key(id))

    async def listen(
        self, client: Client, conversation: Name = MAIN, stay: bool = True, seen: Name | None = None
    ) -> None:
        """Sends what is waiting but for `seen`, then `listening`, and with `stay` all that comes later."""

        async def send(delivery: Delivery) -> None:
            await client.send(delivery.message(self.config().user.zone))

        here = Address(conversation=conversation)
        if seen:
            await self.outbox.confirm(seen, here)
        with self.outbox.listening(Listener(here, send)):
            await self.outbox.flush()
            await client.send({"type": "listening"})
            if stay:
                await client.gone()

    async def history(self, client: Client, conversation: Name = MAIN) -> list[dict[str, Any]]:
        rows, zone = await self.store.run(reports.history, conversation), self.config().user.zone
        return [
            dict(row) | {"time": datetime.fromtimestamp(row["time"], zone).isoformat(timespec="seconds")}
            for row in rows
        ]

    async def explain(self, client: Client, text: str, all: bool = False) -> dict[str, Any]:
        await self.embedder.settled()
        kind, request = forced(text.strip())
        turn = Turn(0, "", Address(), "owner", request, self.clock.now(), forced=kind)
        return await self.router.explain(TurnContext(turn, as_if_all_were_set_up=all))

    async def to_fetch(self, client: Client, text: str | None = None) -> str | None:
        """The embedded model that must be downloaded before this message, or any, can be answered."""
        backend = routes(self.config(), "light")[0].backend
        if not backend.embedded or embedded.find(name := backend.model.removeprefix(EMBEDDED_PREFIX)):
            return None
        if text is not None and (is_command(text.strip()) or not (await self.explain(client, text))["model"]):
            return None
        return name

    async def status(self, client: Client) -> dict[str, Any]:
        status = await self.report()
        return status | {"text": describe(status)}

    async def stop(self, client: Client) -> None:
        self.stopping.set()

    async def restart_plugin(self, client: Client, name: str) -> None:
        await self.restart(name)

    async def tools(self, client: Client, all: bool = False) -> list[dict[str, Any]]:
        return [
            {
                "name": tool.name,
                "plugin": tool.plugin,
                "effect": tool.declared.effect,
                "description": tool.signature.description,
                "parameters": tool.signature.schema,
            }
            for tool in self.registry.available(all)
        ]

    async def call(self, client: Client, name: str, args: dict[str, Any], id: Name | None = None) -> None:
        """The owner runs one tool, which counts as approving it."""
        if name not in self.registry.tools:
            raise NotFound(f"There is no tool {name}. `melian tools list` shows them.")
        checked_arguments(self.registry.tools[name].signature, args)
        call = ToolCall(new_call_id(), name, args)
        await self._converse(client, Incoming(new_key(id), name, Address(), "tool", f"tool:{name}", call=call))

    async def command(
        self, client: Client, plugin: str, name: str, args: dict[str, Any], progress: bool = False
    ) -> dict[str, Any]:
        async def tell(share: float, subject: str) -> None:
            await client.send({"type": "progress", "share": share, "subject": subject})

        if plugin not in self.registry.plugins or name not in self.registry.plugins[plugin].commands:
            raise BadRequest(
                f"The running daemon has no command `{plugin} {name}`. If it is new, run `melian stop` first."
            )
        if plugin not in self.registry.running:
            raise MelianError(f"The {plugin} plugin is not running: {self.registry.down.get(plugin, 'it is starting')}")
        function = self.registry.plugins[plugin].commands[name]
        context = replace(self.registry.running[plugin], progress=tell) if progress else self.registry.running[plugin]
        listing = await function(context, **checked_arguments(Signature(function), args))
        self.outbox.wake()  # for `watch`, since a command may pause its plugin
        return {"rows": listing.rows, "text": listing.text}

    async def approvals(self, client: Client) -> list[dict[str, Any]]:
        chunks = [chunk_to_dict(approval.chunk()) for approval in await self.pending.pending()]
        return [{key: value for key, value in chunk.items() if key != "type"} for chunk in chunks]

    async def answer(
        self,
        client: Client,
        code: str,
        answer: Literal["yes", "no", "always"],
        only: Sequence[Annotated[int, Field(ge=1, le=99)]] = (),
        conversation: Name = MAIN,
    ) -> None:
        read = read_answer(" ".join([answer, code, *map(str, only)]))
        if read is None or read.code is None:
            raise MelianError(f"No approval has the code {code}. `melian approvals list` shows those that are waiting.")
        await self._converse(client, Incoming(new_key(None), str(read), Address(conversation=conversation)))

    async def rules(self, client: Client) -> list[dict[str, Any]]:
        return [dict(row) for row in await self.store.run(all_rules)]

    async def revoke(self, client: Client, rule: int) -> None:
        if not await self.store.transaction(remove_rule, rule):
            raise MelianError(f"There is no rule {rule}. `melian approvals rules` lists them.")

    async def _read(self, paths: Sequence[str], key: str, to: Address) -> Attached:
        self._readings.add(reading := _Reading(key, to, asyncio.create_task(self.attachments.read(paths))))
        try:
            await asyncio.wait([reading.task])
        finally:
            self._readings.discard(reading)
            reading.task.cancel()
        if reading.stopped:
            raise MelianError("Stopped. The message was not sent.")
        return reading.task.result()

    async def _converse(self, client: Client, incoming: Incoming) -> None:
        try:
            turn = await self.inbox.accept(incoming)
        except StoreError as error:
            raise MelianError(f"{error} This message was not taken, so send it again afterwards.") from error
        await self.inbox.relay(turn, incoming.address, client.send_chunk)


def new_key(chosen: str | None) -> str:
    return f"{KEY_PREFIX}{chosen or uuid.uuid4().hex}"
