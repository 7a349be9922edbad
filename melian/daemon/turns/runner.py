"""Takes one turn from the inbox to the outbox, whatever happens on the way."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from datetime import timedelta

import structlog

from melian.agent.loop import AgentLoop
from melian.agent.transcript import Transcript, insert_entry, save_routing
from melian.agent.turn import TurnContext
from melian.daemon.delivery import outbox
from melian.daemon.delivery.outbox import dump_chunks, load_chunks
from melian.daemon.turns.lanes import Run
from melian.daemon.turns.slash_commands import Commands
from melian.memory import recall
from melian.memory.embedding.embedder import Embedder
from melian.models.meter import Meter
from melian.models.spending.budget import Budget
from melian.sdk.chunks import ApprovalChunk, DoneChunk, ErrorChunk, RetractChunk, RouterChunk, TextChunk, final_text
from melian.sdk.errors import MelianError
from melian.sdk.host.clock import Clock
from melian.sdk.host.database import Connection
from melian.sdk.retrying import pause
from melian.store.database import Store, StoreError

_MOST_STARTS = 8
_RETRY = timedelta(seconds=30)
# The owner gets these turns' questions. Their replies go to whatever started them.
_ASKERS = {"job": "A scheduled job", "guest": "Another program, through MCP,"}
_BUG = "Something went wrong inside Melian ({}). Your message is saved; logs/melian.log has the details."

log = structlog.get_logger()


class Runner:
    def __init__(
        self,
        store: Store,
        transcript: Transcript,
        router: AgentLoop,
        commands: Commands,
        budget: Budget,
        embedder: Embedder,
        meter: Meter,
        clock: Clock,
        settled: Callable[[TurnContext], None],
    ) -> None:
        self._store = store
        self._transcript = transcript
        self._router = router
        self._commands = commands
        self._budget = budget
        self._embedder = embedder
        self._meter = meter
        self._clock = clock
        self._settled = settled

    async def __call__(self, run: Run) -> None:
        first = True
        while True:
            try:
                if await self._take(run, count_start=first):
                    return
            except StoreError as error:
                log.error("turn_not_saved", turn=run.turn, error=str(error))
                if self._store.lost:
                    run.break_off(str(error))
                    return
                run.break_off(f"{error} Your message is saved, and will be answered once that is put right.")
                await pause(self._clock, _RETRY)
            except Exception as error:  # it stays in the inbox, for the next start
                log.exception("turn_not_settled", turn=run.turn)
                run.publish(ErrorChunk(_BUG.format(type(error).__name__)), DoneChunk())
                return
            first = False

    async def _take(self, run: Run, *, count_start: bool) -> bool:
        """False if the turn must go round again, because its question was answered before it began to wait."""

        def begin(db: Connection) -> tuple[TurnContext | str, int]:
            row = db.execute("SELECT state, starts, answer FROM turns WHERE id = ?", (run.turn,)).fetchone()
            if row["state"] == "done" or (row["state"] == "waiting" and not run.stopped):
                return row["answer"], 0
            db.execute("UPDATE turns SET starts = starts + ? WHERE id = ?", (count_start, run.turn))
            return self._transcript.open(db, run.turn), row["starts"]

        context, starts = await self._store.transaction(begin, flush=False)
        if isinstance(context, str):
            run.publish(*load_chunks(context))
            return True
        started = time.monotonic()
        ending = await self._work(run, context, starts)
        spent = await self._budget.of_turn(run.turn)
        ending.append(DoneChunk({key: spent[key] for key in ("calls", "input_tokens", "output_tokens")}, spent["cost"]))
        answer, now = _condensed([*run.chunks, *ending]), self._clock.now().timestamp()
        if not await self._store.transaction(lambda db: _settle(db, context, answer, run.stopped, now)):
            return False
        log.info("turn", turn=run.turn, origin=context.turn.origin, calls=spent["calls"], stopped=run.stopped)
        facts = {"origin": context.turn.origin, "channel": context.turn.address.channel}
        failed = any(isinstance(chunk, ErrorChunk) for chunk in ending)
        self._meter.record("turn", run.turn, time.monotonic() - started, ok=not failed, **facts)
        run.publish(*ending)
        self._settled(context)
        return True

    async def _work(self, run: Run, context: TurnContext, starts: int) -> list[RouterChunk]:
        """Run the turn, and return its last chunks. Those are held back until they have been committed."""
        ending: list[RouterChunk] = []
        failure: BaseException | None = None
        if starts >= _MOST_STARTS:
            failure = MelianError(f"Melian stopped {starts} times while answering this, so it has given up on it.")
        elif not run.stopped:
            run.task = asyncio.create_task(self._stream(run, context, ending))
            (failure,) = await asyncio.gather(run.task, return_exceptions=True)
        if isinstance(failure, StoreError):
            raise failure
        if not failure and (context.reply or not run.stopped):
            return ending
        gap = "\n\n" if final_text(run.chunks) else ""
        if run.stopped or isinstance(failure, asyncio.CancelledError):
            return [TextChunk(gap + await self._router.cut_short(context, "Stopped."))]
        if not isinstance(failure, MelianError):
            log.error("turn_crashed", turn=run.turn, exc_info=failure)
        why = str(failure) if isinstance(failure, MelianError) else _BUG.format(type(failure).__name__)
        account = await self._router.cut_short(context, "I could not finish this.")
        return [*([TextChunk(gap + account)] if context.turn.steps else []), ErrorChunk(why)]

    async def _stream(self, run: Run, context: TurnContext, ending: list[RouterChunk]) -> None:
        if context.turn.origin == "command":
            ending += await self._commands.run(context.turn)
            return
        await asyncio.sleep(run.pause)
        await self._embedder.settled()
        if question := await self._router.run(context, run.publish):
            ending.append(question.chunk())


def _settle(db: Connection, context: TurnContext, answer: Sequence[RouterChunk], stopped: bool, now: float) -> bool:
    """The reply, the end of the turn and its place in the outbox, all in one commit."""
    turn = context.turn
    if db.execute("SELECT 1 FROM turns WHERE id = ? AND origin = 'merged'", (turn.id,)).fetchone():
        return True
    questions = [chunk for chunk in answer if isinstance(chunk, ApprovalChunk)]
    if not questions:
        db.execute("UPDATE approvals SET state = 'stopped' WHERE turn = ? AND state = 'pending'", (turn.id,))
    elif (
        stopped or not db.execute("SELECT 1 FROM approvals WHERE turn = ? AND state = 'pending'", (turn.id,)).fetchone()
    ):
        return False
    db.execute(
        "UPDATE turns SET state = ?, starts = 0, answer = ?, plugins = ? WHERE id = ?",
        ("waiting" if questions else "done", dump_chunks(answer), json.dumps(sorted(turn.plugins)), turn.id),
    )
    if questions:
        sql = "UPDATE approvals SET led_up = ? WHERE turn = ? AND state = 'pending' AND led_up = '[]'"
        db.execute(sql, (dump_chunks(answer), turn.id))
    save_routing(db, context)
    if context.reply:
        insert_entry(db, turn.id, context.reply, now)
    if turn.origin == "owner":
        if not db.execute("SELECT 1 FROM entries WHERE turn = ?", (turn.id,)).fetchone():
            recall.record(db, turn.id, turn.conversation, recall.OWNER, turn.text, turn.marked, turn.time.timestamp())
        if context.reply:
            reply = context.reply
            recall.record(db, turn.id, turn.conversation, recall.MELIAN, reply.message.content, reply.marked, now)
    if turn.origin in _ASKERS and questions:
        outbox.put(
            db,
            turn.id,
            turn.address,
            [TextChunk(f"{_ASKERS[turn.origin]} asks:"), *questions],
            urgent=False,
            marked=context.marked,
            now=now,
        )
    elif turn.origin not in _ASKERS and not stopped and len(answer) > 1:
        awaited = not any(result.status == "expired" for result in turn.results.values())
        outbox.put(db, turn.id, turn.address, answer, urgent=awaited, marked=context.marked, now=now)
    return True


def _condensed(chunks: Sequence[RouterChunk]) -> list[RouterChunk]:
    """Without what was retracted, and with each run of text as one chunk."""
    kept: list[RouterChunk] = []
    for chunk in chunks:
        if isinstance(chunk, RetractChunk):
            kept = [earlier for earlier in kept if not isinstance(earlier, TextChunk)]
        elif isinstance(chunk, TextChunk) and kept and isinstance(kept[-1], TextChunk):
            kept[-1] = TextChunk(kept[-1].content + chunk.content)
        else:
            kept.append(chunk)
    return kept
