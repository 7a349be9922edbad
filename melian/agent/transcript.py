"""Stores turns and reads them back. Nothing here ever shortens what was said."""

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from melian.agent.forced_modes import forced
from melian.agent.turn import CallResult, Entry, Routing, Turn, TurnContext
from melian.config.schema import Config
from melian.models.messages import Message, ToolCall
from melian.sdk.chunks import Source
from melian.sdk.context import Address
from melian.sdk.host.clock import Clock
from melian.sdk.host.database import Connection, Row
from melian.store import model_use
from melian.store.database import Store

_MOST_TURNS_IN_CONTEXT = 200  # reached only while summarising keeps failing
_SPOKEN = "origin IN ('owner', 'job', 'notice')"


class Transcript:
    def __init__(
        self, store: Store, clock: Clock, config: Callable[[], Config], exposed: Callable[[], Collection[str]] = tuple
    ) -> None:
        self._exposed = exposed
        self._store = store
        self._clock = clock
        self._config = config

    def open(self, db: Connection, turn_id: int) -> TurnContext:
        """The context for a turn that is starting or resuming."""
        context = self._surroundings(db, load_turns(db, "id = ?", turn_id)[0])
        return _resumed(db, context) if context.turn.entries else context

    def _surroundings(self, db: Connection, turn: Turn) -> TurnContext:
        """After a long silence the context is a clean one."""
        if turn.origin == "guest":
            own = "conversation = ? AND id < ? AND origin = 'guest' AND state != 'queued'"
            earlier = load_turns(db, own, turn.conversation, turn.id)
            return TurnContext(turn, earlier, only_tools=self._exposed())
        if turn.origin not in ("owner", "job"):
            return TurnContext(turn)
        if turn.origin == "job":  # its last run shows what is news
            before = f"id = (SELECT max(id) FROM turns WHERE conversation = ? AND id < ? AND {_SPOKEN})"
            last = load_turns(db, before, turn.conversation, turn.id)
            # A mark that was only inherited is not handed on, or it would never clear.
            return TurnContext(turn, [run for run in last if run.read_untrusted_text or not run.holds_marked_text])
        now = self._clock.now().timestamp()
        silent_since = now - self._config().router.clean_after_hours * 3600
        db.execute("INSERT OR IGNORE INTO conversations (id) VALUES (?)", (turn.conversation,))
        db.execute(
            """UPDATE conversations SET summary = '', context_from = coalesce(
                   (SELECT min(id) FROM turns WHERE conversation = ?1 AND id >= context_from AND time >= ?2), ?3)
               WHERE id = ?1 AND active_at < ?2""",
            (turn.conversation, silent_since, turn.id),
        )
        conversation = db.execute(
            "UPDATE conversations SET active_at = ?, last_turn = max(last_turn, ?) WHERE id = ? RETURNING *",
            (now, turn.id, turn.conversation),
        ).fetchall()[0]
        earlier = [other for other in context_of(db, conversation) if other.id != turn.id]
        return TurnContext(turn, earlier, conversation["summary"], conversation["model"])

    async def add(self, turn_id: int, entry: Entry) -> None:
        """Only a change in the world is worth waiting for the disk."""
        now, flush = self._clock.now().timestamp(), bool(entry.result and entry.result.changed)
        await self._store.transaction(insert_entry, turn_id, entry, now, flush=flush)

    async def entries(self, turn_id: int) -> list[Entry]:
        return (await self._store.run(load_turns, "id = ?", turn_id))[0].entries

    async def start_afresh(self, conversation: str, turn_id: int) -> None:
        await self._store.execute(
            "UPDATE conversations SET context_from = ?, summary = '' WHERE id = ?", (turn_id, conversation)
        )

    async def chosen_model(self, conversation: str) -> str:
        row = await self._store.row("SELECT model FROM conversations WHERE id = ?", (conversation,))
        return str(row["model"]) if row else ""

    async def choose_model(self, conversation: str, choice: str) -> None:
        await self._store.execute(
            "INSERT INTO conversations (id, model) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET model = ?2",
            (conversation, choice),
        )

    async def history(self, conversation: str) -> list[dict[str, Any]]:
        """What the owner and Melian said to each other, in order."""
        rows = await self._store.rows(
            f"""SELECT 'user' AS role, text AS content, time, id AS turn, 0 AS place FROM turns
                WHERE conversation = ?1 AND {_SPOKEN} AND text != ''
                UNION ALL
                SELECT role, content, messages.time, turn, messages.id FROM messages JOIN turns ON turns.id = turn
                WHERE conversation = ?1 AND {_SPOKEN} AND role = 'assistant' AND content != '' AND within = ''
                ORDER BY turn, place""",
            (conversation,),
        )
        zone = self._config().user.zone
        return [
            {
                "role": row["role"],
                "content": row["content"],
                "time": datetime.fromtimestamp(row["time"], zone).isoformat(timespec="seconds"),
            }
            for row in rows
        ]


def context_of(db: Connection, conversation: Row) -> list[Turn]:
    """The turns that are neither summarised nor left behind, and not still in the queue."""
    where = f"conversation = ? AND id >= ? AND state != 'queued' AND {_SPOKEN}"
    return load_turns(db, where, conversation["id"], conversation["context_from"])


def load_turns(db: Connection, where: str, *parameters: object) -> list[Turn]:
    rows = db.execute(f"SELECT * FROM turns WHERE {where} ORDER BY id DESC LIMIT {_MOST_TURNS_IN_CONTEXT}", parameters)
    turns = {row["id"]: _turn(row) for row in reversed(rows.fetchall())}
    for row in db.execute(
        "SELECT * FROM messages WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY id", (json.dumps(list(turns)),)
    ):
        turns[row["turn"]].entries.append(_entry(row))
    return list(turns.values())


def insert_entry(db: Connection, turn_id: int, entry: Entry, now: float) -> None:
    message = entry.message
    calls = json.dumps([asdict(call) for call in message.tool_calls], ensure_ascii=False)
    result = entry.result and json.dumps(asdict(replace(entry.result, text="")), ensure_ascii=False)
    db.execute(
        """INSERT INTO messages (turn, role, content, tool_calls, author, result, marked, time, within, private)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(turn_id, message.role, message.content, calls, entry.author, result),
            *(entry.marked, now, entry.within, entry.private),
        ),
    )


def save_routing(db: Connection, context: TurnContext) -> None:
    """For the turn's own resumption, for a repeated question, and for `melian audit`."""
    if context.routing.model or context.routing.mode == "status":
        offered = json.dumps(sorted(context.routing.offered))
        model_use.save_routing(db, asdict(context.routing) | {"turn": context.turn.id, "offered": offered})


def _resumed(db: Connection, context: TurnContext) -> TurnContext:
    routing = Routing()
    if row := model_use.routing(db, context.turn.id):
        routing = Routing(**{field.name: row[field.name] for field in fields(Routing)})
        routing = replace(routing, offered=frozenset(json.loads(row["offered"])))
    return replace(context, routing=routing, calls_made=model_use.answered_calls(db, context.turn.id))


def _turn(row: Row) -> Turn:
    kind, text = forced(row["text"]) if row["origin"] == "owner" else (None, row["text"])
    return Turn(
        id=row["id"],
        conversation=row["conversation"],
        address=Address(row["channel"], row["reply_to"]),
        origin=row["origin"],
        text=text,
        forced=kind,
        time=datetime.fromtimestamp(row["time"], UTC),
        attached=row["attached"],
        images=json.loads(row["images"]),
        delay=timedelta(seconds=row["time"] - row["sent"]),
        marked=bool(row["marked"]),
        plugins=set(json.loads(row["plugins"])),
    )


def _entry(row: Row) -> Entry:
    result = None
    if stored := json.loads(row["result"] or "null"):
        sources = [Source(**source) for source in stored.get("sources", [])]
        result = CallResult(**stored | {"text": row["content"], "sources": sources})
    calls = [ToolCall(**call) for call in json.loads(row["tool_calls"])]
    message = Message(row["role"], row["content"], calls, result.call_id if result else "")
    return Entry(message, row["author"], bool(row["marked"]), result, row["within"], bool(row["private"]))
