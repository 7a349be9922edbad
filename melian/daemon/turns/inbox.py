"""The one way in. A message is committed before anything is done about it, and is answered once."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable

from melian.agent.transcript import insert_entry
from melian.agent.turn import Entry
from melian.daemon.delivery import outbox
from melian.daemon.delivery.outbox import Outbox, load_chunks
from melian.daemon.turns.admission import Incoming, admit, insert_turn
from melian.daemon.turns.lanes import Lanes, Run
from melian.memory import recall
from melian.models.messages import Message
from melian.sdk.chunks import DoneChunk, ErrorChunk, RouterChunk, TextChunk, final_text
from melian.sdk.context import Address, Outcome
from melian.sdk.errors import MelianError, RetryLater
from melian.sdk.host.clock import Clock
from melian.sdk.host.database import Connection, Row
from melian.store.database import Store

LONGEST_MESSAGE = 200_000  # characters
MOST_UNANSWERED = 1_000
_CROWDED_SECONDS = 30
_PAUSE_FOR_MORE_SECONDS = 0.5
_WAITS_ITS_TURN = re.compile(r"/(new|model)\b", re.I)


class Inbox:
    def __init__(self, store: Store, lanes: Lanes, outbox: Outbox, clock: Clock, expect: Callable[[str], None]) -> None:
        self._store = store
        self._lanes = lanes
        self._outbox = outbox
        self._clock = clock
        self._expect = expect

    async def accept(self, incoming: Incoming) -> int:
        if len(incoming.text) > LONGEST_MESSAGE:
            raise MelianError(
                f"A message may have {LONGEST_MESSAGE:,} characters at most. Attach it as a file instead."
            )
        if len(self._lanes.live) >= MOST_UNANSWERED and incoming.text.lower() != "/stop":
            crowded = f"{MOST_UNANSWERED:,} messages are waiting already. Send it again later, or /stop."
            raise RetryLater(crowded, after=_CROWDED_SECONDS)
        if incoming.origin == "owner":
            self._expect(incoming.text)
        row, taken_in = await self._store.transaction(lambda db: admit(db, incoming, self._clock.now().timestamp()))
        if taken_in in self._lanes.live:
            self._lanes.live[taken_in].stop()
        if row["state"] == "queued":
            self._enqueue(row).pause = _PAUSE_FOR_MORE_SECONDS * incoming.part_of_a_burst
        return int(row["id"])

    async def notify(self, text: str, *, key: str, to: Address, marked: bool = False, urgent: bool = False) -> None:
        """Tell the owner something unasked. It joins the conversation, so that "snooze that" has a meaning."""
        now = self._clock.now().timestamp()

        def notify(db: Connection) -> None:
            if not db.execute("SELECT 1 FROM turns WHERE key = ?", (key,)).fetchone():
                turn = insert_turn(db, Incoming(key, "", to, "notice"), now, "done")["id"]
                insert_entry(db, turn, Entry(Message("assistant", text), "code", marked), now)
                recall.record(db, turn, to.conversation, recall.MELIAN, text, marked, now)
                outbox.put(db, turn, to, [TextChunk(text)], urgent=urgent, marked=marked, now=now)

        await self._store.transaction(notify)
        self._outbox.wake()

    async def resume(self, turn: int | None = None) -> None:
        """Queue a turn that can go on again or, after a restart, all of them."""
        for row in await self._store.rows(
            "SELECT * FROM turns WHERE state != 'done' AND state = 'queued' AND id = coalesce(?, id) ORDER BY id",
            (turn,),
        ):
            self._enqueue(row)

    async def unfinished(self, conversation: str, before: int) -> list[Row]:
        return await self._store.rows(
            """SELECT * FROM turns WHERE state != 'done' AND ?1 IN (conversation, reply_to) AND id < ?2
               AND origin != 'command' ORDER BY id""",
            (conversation, before),
        )

    async def stop(self, turns: list[Row]) -> list[str]:
        """End these turns, whether running, queued or waiting, and return what each says for itself."""
        runs = [self._enqueue(row) for row in turns]
        for run in runs:
            run.stop()
        return [final_text([chunk async for chunk in run.follow()]) for run in runs]

    async def drop(self, turns: list[int]) -> None:
        """Stop these turns without waiting for them, which a tool in the same conversation could not do."""
        for turn in turns:
            self._enqueue((await self._store.rows("SELECT * FROM turns WHERE id = ?", (turn,)))[0]).stop()

    async def cancel(self, key: str) -> None:
        """Stop one message, or the turn that it set going again."""
        await self.stop(
            await self._store.rows(
                """SELECT * FROM turns WHERE state != 'done' AND (key = ?1 OR id IN (
                       SELECT turn FROM approvals WHERE answered_by = (SELECT id FROM turns WHERE key = ?1)))""",
                (key,),
            )
        )

    async def relay(self, turn: int, where: Address, send: Callable[[RouterChunk], Awaitable[None]]) -> None:
        """Stream a turn's answer to a client: as it happens, or as it was. An answer to an approval streams on
        into the turn that was waiting for it."""
        with self._outbox.streaming(turn):
            relayed, done = [turn], await self._relay(turn, send)
            if resumed := await self._store.run(resumed_here_by, turn):
                relayed, done = [turn, resumed], await self._relay(resumed, send)
            for each in relayed:  # before `done`, or a quick "yes" would find no question shown
                await self._outbox.shown(each, where)
            await send(done)

    async def outcome(self, turn: int) -> Outcome:
        while True:
            settling = self._lanes.next_settling()
            rows = await self._store.rows(
                """SELECT answer, marked OR EXISTS (SELECT 1 FROM messages WHERE turn = turns.id AND marked) AS marked
                   FROM turns WHERE id = ? AND state = 'done'""",
                (turn,),
            )
            if rows:
                chunks = load_chunks(rows[0]["answer"])
                errors = [chunk.message for chunk in chunks if isinstance(chunk, ErrorChunk)]
                return Outcome(final_text(chunks), bool(rows[0]["marked"]), " ".join(errors))
            await settling.wait()

    async def _relay(self, turn: int, send: Callable[[RouterChunk], Awaitable[None]]) -> DoneChunk:
        async for chunk in self._chunks(turn):
            if isinstance(chunk, DoneChunk):
                return chunk
            await send(chunk)
        return DoneChunk()

    async def _chunks(self, turn: int) -> AsyncIterator[RouterChunk]:
        if run := self._lanes.live.get(turn):
            async for chunk in run.follow():
                yield chunk
        else:
            for chunk in load_chunks((await self._store.rows("SELECT answer FROM turns WHERE id = ?", (turn,)))[0][0]):
                yield chunk

    def _enqueue(self, row: Row) -> Run:
        passes_the_queue = row["origin"] == "command" and not _WAITS_ITS_TURN.match(row["text"])
        return self._lanes.enqueue(row["id"], None if passes_the_queue else row["conversation"])


def resumed_here_by(db: Connection, answer: int) -> int | None:
    """The turn that this answer to an approval sets going again, if it reports on the channel of the answer."""
    row = db.execute(
        """SELECT waiting.id FROM approvals JOIN turns AS waiting ON waiting.id = turn
           JOIN turns AS answer ON answer.id = answered_by
           WHERE answered_by = ? AND waiting.origin = 'owner' AND waiting.channel = answer.channel""",
        (answer,),
    ).fetchone()
    return int(row["id"]) if row else None
