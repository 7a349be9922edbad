"""Conversations as a screen shows them: listed, a page at a time, and kept up to date."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from melian.agent.safety.links import defuse
from melian.agent.transcript import insert_entry
from melian.agent.turn import Entry
from melian.daemon.delivery.outbox import Delivery, Listener
from melian.daemon.ops.general import KEY_PREFIX, MAIN, Name, Operations, new_key
from melian.daemon.rpc.protocol import BadRequest, Client, NotFound
from melian.daemon.rpc.server import Operation
from melian.daemon.turns.admission import Incoming
from melian.daemon.turns.lanes import Lanes
from melian.models.messages import Message
from melian.sdk import Address, Connection, Folders, Host, Row
from melian.sdk.text import shorten, tidy
from melian.store import turns
from melian.store.database import Store
from melian.store.outbox import take_last_shown

PageSize = Annotated[int, Field(ge=1, le=500)]
NEWEST = 2**62
_LONGEST_TITLE = 80
_NOWHERE = Address(conversation="")  # no message can come from it
_SHOWN = "(origin IN ('owner', 'notice') OR origin = 'command' AND text LIKE '/%')"


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True, eq=False)
class Conversations:
    host: Host
    store: Store
    lanes: Lanes
    basic: Operations
    _unconfirmed: dict[str, asyncio.Event] = field(default_factory=dict)

    def by_name(self) -> dict[str, Operation]:
        operations: list[Operation] = [
            *(self.conversations, self.turns, self.follow),
            *(self.events, self.seen, self.begin_with),
        ]
        return {operation.__name__: operation for operation in operations}

    async def conversations(self, client: Client, before: int = NEWEST, limit: PageSize = 100) -> list[dict[str, Any]]:
        """The latest first. The next page is the one `before` the last row's `turn`."""
        rows = await self.store.rows(
            f"""SELECT conversation, turns.id AS turn, time, channel,
                       (SELECT substr(text, 1, 400) FROM turns AS first WHERE first.conversation = turns.conversation
                        AND origin = 'owner' AND text != '' ORDER BY id LIMIT 1) AS opening
                FROM turns WHERE turns.id < ?2 AND turns.id IN (
                    SELECT (SELECT id FROM turns WHERE conversation = known.id AND {_SHOWN} ORDER BY id DESC LIMIT 1)
                    FROM (SELECT id FROM conversations UNION SELECT ?1) AS known)
                ORDER BY turns.id DESC LIMIT ?3""",
            (MAIN, before, limit),
        )
        return [
            {
                "id": row["conversation"],
                "title": shorten((row["opening"] or "").partition("\n")[0], _LONGEST_TITLE) or row["conversation"],
                "channel": row["channel"],
                "turn": row["turn"],
                "time": local_time(self.host, row["time"]),
            }
            for row in rows
        ]

    async def turns(
        self, client: Client, conversation: Name = MAIN, before: int = NEWEST, limit: PageSize = 30
    ) -> dict[str, Any]:
        """The last turns `before` that one, oldest first, each with the chunks that it was answered with."""
        folders = self.host.folders

        def read(db: Connection) -> dict[str, Any]:
            rows = db.execute(
                f"SELECT * FROM turns WHERE conversation = ? AND id < ? AND {_SHOWN} ORDER BY id DESC LIMIT ?",
                (conversation, before, limit + 1),
            ).fetchall()
            return {"turns": [self._turn(db, row, folders) for row in rows[:limit][::-1]], "more": len(rows) > limit}

        return await self.store.run(read)

    async def follow(self, client: Client, turn: int) -> None:
        """Streams a turn from its start, or from its last question."""
        row = await self.store.row(
            f"SELECT reply_to FROM turns WHERE id = ? AND channel = ? AND {_SHOWN}", (turn, Address().channel)
        )
        if row is None:  # one that came by another channel must be answered there
            raise NotFound(f"No message sent from here has the turn {turn}.")
        await self.basic.inbox.relay(turn, Address(conversation=row["reply_to"]), client.send_chunk)

    async def events(self, client: Client, confirm: bool = False) -> None:
        """Like `listen`, for a screen of many conversations. It also says `changed` as any turn begins or ends.

        With `confirm`, a delivery counts only once it is `seen`: a frozen tab or a dead line takes bytes all the same.
        """

        async def deliver(delivery: Delivery) -> None:
            # It now stands below any question in its conversation, so a plain "yes" no longer means that one.
            await self.store.transaction(take_last_shown, Address(conversation=delivery.conversation), flush=False)
            seen = self._unconfirmed[delivery.id] = asyncio.Event()
            try:
                await client.send(delivery.message(self.host.zone))
                if confirm:
                    await seen.wait()
            except asyncio.CancelledError:
                leaving.cancel()  # the outbox has given up on it, so it must connect again
                raise
            finally:
                del self._unconfirmed[delivery.id]

        outbox, leaving = self.basic.outbox, asyncio.create_task(client.gone())
        try:
            with outbox.waking() as news, self.lanes.waking(news), outbox.listening(Listener(_NOWHERE, deliver)):
                leaving.add_done_callback(lambda _: news.set())
                await client.send({"type": "listening"})
                while await news.wait() and not leaving.done():
                    news.clear()
                    await client.send({"type": "changed"})
        finally:
            leaving.cancel()

    async def seen(self, client: Client, id: Name) -> None:
        if id in self._unconfirmed:
            self._unconfirmed[id].set()
        else:
            await self.basic.outbox.confirm(id, _NOWHERE)

    async def begin_with(
        self, client: Client, conversation: Name, messages: Annotated[Sequence[Said], Field(max_length=2_000)]
    ) -> None:
        """Gives a new conversation a past that was kept elsewhere. Its replies may quote anyone, so they are marked."""
        now, to = self.host.clock.now().timestamp(), Address(conversation=conversation)

        def insert(db: Connection) -> None:
            if db.execute("SELECT 1 FROM turns WHERE conversation = ?", (conversation,)).fetchone():
                raise BadRequest(f"The conversation {conversation} has begun already. Choose a new name.")
            turn = 0
            for message in messages:
                text, own = tidy(message.content), message.role == "user"
                if own or not turn:
                    turn = turns.add(db, Incoming(new_key(None), text if own else "", to), now, "done")["id"]
                if not own:
                    insert_entry(db, turn, Entry(Message("assistant", text), "code", marked=True), now)
            db.execute("INSERT OR REPLACE INTO conversations (id, learned_through) VALUES (?, ?)", (conversation, turn))

        await self.store.transaction(insert)

    def _turn(self, db: Connection, row: Row, folders: Folders) -> dict[str, Any]:
        return {
            "turn": row["id"],
            "id": row["key"].removeprefix(KEY_PREFIX),
            "origin": row["origin"],
            "channel": row["channel"],
            "state": row["state"],
            "time": local_time(self.host, row["time"]),
            "text": row["text"],
            "files": [folders.name(Path(path)) for path in json.loads(row["files"])] or json.loads(row["images"]),
            "chunks": _chunks(db, row),
        }


def local_time(host: Host, stamp: float) -> str:
    return datetime.fromtimestamp(stamp, host.zone).isoformat(timespec="seconds")


def _chunks(db: Connection, turn: Row) -> list[dict[str, Any]]:
    """What was streamed, through every question. The messages would not do, since their links are not defused."""
    chunks = []
    for asked in db.execute("SELECT * FROM approvals WHERE turn = ? AND state != 'pending' ORDER BY id", (turn["id"],)):
        for chunk in json.loads(asked["led_up"]):
            if chunk["type"] != "done":
                chunks.append(chunk | {"outcome": _outcome(asked)} if chunk["type"] == "approval" else chunk)
    if turn["state"] == "queued":
        return chunks
    if answer := json.loads(turn["answer"]):
        return [*chunks, *answer]
    said = db.execute("SELECT content FROM messages WHERE turn = ? ORDER BY id", (turn["id"],))
    texts = "\n\n".join(row["content"] for row in said)  # a notice, or a reply that was made elsewhere
    return [{"type": "text", "content": texts if turn["origin"] == "notice" else defuse(texts, set(), strict=True)}]


def _outcome(asked: Row) -> str:
    if asked["state"] != "answered":
        return "expired" if asked["state"] == "expired" else "withdrawn"
    approved = len(json.loads(asked["approved"]))
    return "approved" if approved == len(json.loads(asked["items"])) else "partly approved" if approved else "rejected"
