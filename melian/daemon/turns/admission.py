"""What a message means as it arrives: a repeat, a command, an answer, or the rest of a burst. One transaction."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from melian.agent.forced_modes import FORCING
from melian.agent.safety.answers import read_answer
from melian.agent.transcript import insert_entry
from melian.agent.turn import Author, Entry, TurnOrigin
from melian.models.messages import Message, ToolCall
from melian.sdk.context import Address
from melian.sdk.host.database import Connection, Row

SLASH_COMMAND = re.compile(r"/([a-z]+)(?:\s+(.*))?", re.I | re.S)
SHORT_MESSAGE = 300  # characters
_BURST_SECONDS = 10
_CLOCKS_DIFFER_SECONDS = 5


@dataclass(frozen=True)
class Incoming:
    key: str
    """Makes it safe to send again."""
    text: str
    address: Address
    origin: TurnOrigin = "owner"
    conversation: str = ""
    """For a turn that runs apart from where it reports."""
    attached: str = ""
    images: Sequence[str] = ()
    marked: bool = False
    call: ToolCall | None = None
    sent: float | None = None
    """When the owner wrote it, on a channel where that may be long before it arrives."""
    part_of_a_burst: bool = False
    answers: str | None = None
    files: Sequence[str] = ()
    """The paths of what was attached, for showing beside the message."""


def admit(db: Connection, incoming: Incoming, now: float) -> tuple[Row, int | None]:
    """The message's turn, and the id of an earlier one that it has taken in."""
    if known := db.execute("SELECT * FROM turns WHERE key = ?", (incoming.key,)).fetchone():
        return known, None
    if incoming.origin == "owner":
        incoming = _as_meant(db, incoming)
    earlier = _start_of_burst(db, incoming) if incoming.origin == "owner" and incoming.part_of_a_burst else None
    if earlier:
        db.execute("UPDATE turns SET origin = 'merged', state = 'done' WHERE id = ?", (earlier["id"],))
        attached = "\n\n".join(filter(None, (earlier["attached"], incoming.attached)))
        images = [*json.loads(earlier["images"]), *incoming.images]
        incoming = replace(incoming, text=f"{earlier['text']}\n{incoming.text}", attached=attached, images=images)
    row = insert_turn(db, incoming, now, "queued")
    if incoming.call:
        caller: Author = "guest" if incoming.origin == "guest" else "owner"
        insert_entry(db, row["id"], Entry(Message("assistant", "", [incoming.call]), caller, incoming.marked), now)
    return row, earlier["id"] if earlier else None


def insert_turn(db: Connection, incoming: Incoming, now: float, state: str) -> Row:
    to = incoming.address
    rows: list[Row] = db.execute(
        """INSERT INTO turns (key, conversation, channel, reply_to, origin, text, attached, images, marked, sent, time,
           state, files) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *""",
        (
            *(incoming.key, incoming.conversation or to.conversation, to.channel, to.conversation),
            *(incoming.origin, incoming.text, incoming.attached, json.dumps(list(incoming.images))),
            *(incoming.marked, incoming.sent or now, now, state, json.dumps(list(incoming.files))),
        ),
    ).fetchall()
    return rows[0]


def _as_meant(db: Connection, incoming: Incoming) -> Incoming:
    """Commands and answers to approvals are for code to read. A plain "yes" is tied to its question here and now,
    and only if it was written after that question was shown."""
    last_shown = db.execute(
        "DELETE FROM last_shown WHERE channel = ? AND conversation = ? RETURNING approval, time",
        (incoming.address.channel, incoming.address.conversation),
    ).fetchall()
    seen = [
        row["approval"] for row in last_shown if row["time"] - _CLOCKS_DIFFER_SECONDS <= (incoming.sent or row["time"])
    ]
    seen = seen if incoming.answers is None else [incoming.answers]
    answer = read_answer(incoming.text)
    if answer and (code := answer.code or next(iter(seen), None)):
        return replace(incoming, origin="command", text=str(replace(answer, code=code)))
    return replace(incoming, origin="command") if is_command(incoming.text) else incoming


def is_command(text: str) -> bool:
    return bool(SLASH_COMMAND.fullmatch(text)) and not FORCING.fullmatch(text)


def _start_of_burst(db: Connection, incoming: Incoming) -> Row | None:
    """The message just before, if it is still unanswered and nothing has been done about it."""
    row: Row | None = db.execute(
        """SELECT * FROM turns WHERE id = (SELECT max(id) FROM turns WHERE conversation = ?1 AND origin != 'notice')
           AND origin = 'owner' AND state = 'queued' AND abs(?2 - sent) <= ?3 AND length(text) <= ?4
           AND NOT EXISTS (SELECT 1 FROM messages WHERE turn = turns.id)
           AND NOT EXISTS (SELECT 1 FROM approvals WHERE turn = turns.id)""",
        (incoming.address.conversation, incoming.sent, _BURST_SECONDS, 4 * SHORT_MESSAGE),
    ).fetchone()
    return row
