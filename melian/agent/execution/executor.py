"""Works through a step's tool calls in order: each is checked, put to the gate, and made or asked about."""

import asyncio
import difflib
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile

import structlog

from melian.agent.execution import subtasks
from melian.agent.execution.call import CallMaker, Finished, Outcome, failure, failure_from
from melian.agent.review.receipts import NOT_RUN
from melian.agent.safety.gate import Ask, Checked, Gate, Refuse, Run
from melian.agent.tools import limits
from melian.agent.tools.registry import Registry
from melian.agent.transcript import Transcript
from melian.agent.turn import CallResult, Entry, TurnContext
from melian.config.schema import Config
from melian.models.messages import Message, ToolCall
from melian.models.spending.allowance import Allowance
from melian.sdk.chunks import ApprovalChunk, RetractChunk, RouterChunk, TextChunk, ToolCallChunk, ToolResultChunk
from melian.sdk.errors import ApprovalNeeded, MelianError, ToolError
from melian.sdk.host.delegation import Subtask
from melian.sdk.plugin import Effect
from melian.sdk.text import shorten
from melian.store.database import StoreError

Loop = Callable[[TurnContext, Allowance], AsyncGenerator[RouterChunk]]
_PREPARE_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Executor:
    _registry: Registry
    _gate: Gate
    _calling: CallMaker
    _transcript: Transcript
    _config: Callable[[], Config]
    _unsaved: dict[tuple[int, str], CallResult] = field(default_factory=dict)
    """Results that a full disk would not take, by turn and call. They are still known when the turn is tried again."""

    async def run(self, context: TurnContext, allowance: Allowance, loop: Loop) -> AsyncGenerator[RouterChunk]:
        """Stops at the deadline. An `ApprovalChunk` means that the turn must wait, so the caller stops there."""
        while (calls := context.turn.open_calls) and allowance.seconds() > 0:
            if any(entry.result and entry.result.ends_turn for entry in context.turn.own_entries):
                await self.abandon(context)
                return
            group = list(takewhile(lambda call: self._may_overlap(context, call), calls)) or calls[:1]
            decisions = [await self._decide(context, call, group[:place]) for place, call in enumerate(group)]
            if isinstance(decisions[0][1], Ask):
                if question := await self._question(context, calls):
                    yield question
                continue
            decisions = list(takewhile(lambda each: not isinstance(each[1], Ask), decisions))
            for call in group[: len(decisions)]:
                yield ToolCallChunk(call.id, call.name, call.args)
            outcomes = await asyncio.gather(*(self._finish(context, *each, allowance) for each in decisions))
            for (checked, _), outcome in zip(decisions, outcomes, strict=True):
                if isinstance(outcome, Finished):
                    for chunk in (await self._record(context, outcome.result), *outcome.chunks):
                        yield chunk
                elif isinstance(outcome, Subtask) and checked:
                    async with aclosing(self._delegate(context, checked, outcome, allowance, loop)) as chunks:
                        async for chunk in chunks:
                            yield chunk
                elif isinstance(outcome, ApprovalNeeded) and checked:
                    yield (await self._gate.ask_midway(context, checked.call, str(outcome))).chunk()

    async def abandon(self, context: TurnContext) -> None:
        """Give every open call a result, those of subtasks too, when the turn is ending without them."""
        for entry in sorted(context.turn.entries, key=lambda entry: -len(entry.within)):
            for call in entry.message.tool_calls:
                if call.id not in context.turn.results:
                    result = await self._interrupted(context, call) or failure(call, NOT_RUN)
                    await self._record(context, result, entry.within)

    def _check(self, context: TurnContext, call: ToolCall) -> Checked:
        if call.fault:
            raise ToolError(call.fault)
        if (tool := self._registry.tools.get(call.name)) is None or not context.may_use(call.name):
            close = difflib.get_close_matches(call.name, filter(context.may_use, self._registry.tools), n=3)
            raise ToolError(
                f"There is no tool {call.name}." + (f" Did you mean {' or '.join(close)}?" if close else "")
            )
        if (ctx := self._registry.running.get(tool.plugin)) is None:
            raise ToolError(f"The {tool.plugin} plugin is not running: {self._registry.down.get(tool.plugin)}")
        values = tool.signature.check(call.args)
        ctx = replace(ctx, caller=context.caller())
        return Checked(call, tool, values, tool.effect(ctx, values), ctx)

    def _may_overlap(self, context: TurnContext, call: ToolCall) -> bool:
        with suppress(Exception):  # reported when the call is decided
            declared = self._registry.tools[call.name].declared
            if (declared.parallel or self._config().router.parallel_reads) and not declared.slow:
                return self._check(context, call).effect is Effect.READ
        return False

    async def _decide(
        self, context: TurnContext, call: ToolCall, ahead: Sequence[ToolCall] = ()
    ) -> tuple[Checked | None, Run | Ask | CallResult]:
        """A result stands for a call that is not to be run."""
        if interrupted := await self._interrupted(context, call):
            return None, interrupted
        checked = None
        try:
            sound = self._check(context, call)
            limits.check(context.turn, sound.tool, self._config(), ahead=sum(each.name == call.name for each in ahead))
            checked = sound
            async with asyncio.timeout(_PREPARE_SECONDS):  # the plugin's preview and scope run here
                decision = await self._gate.decide(context, checked)
        except StoreError:
            raise
        except Exception as error:
            return None, failure_from(context, call, error, bool(checked and checked.tool.declared.untrusted))
        if isinstance(decision, Refuse):
            return checked, failure(call, decision.text, status=decision.status)
        return checked, decision

    async def _question(self, context: TurnContext, calls: list[ToolCall]) -> ApprovalChunk | ToolResultChunk | None:
        """One question for all of this step's calls that need it, or the failure of one that cannot be described."""
        batch = []
        for call in calls:
            checked, decision = await self._decide(context, call)
            if checked and isinstance(decision, Ask):
                if decision.already:
                    return decision.already.chunk()
                try:
                    async with asyncio.timeout(_PREPARE_SECONDS):
                        batch.append((await self._gate.describe(checked), decision))
                except Exception as error:
                    return await self._record(
                        context, failure_from(context, call, error, checked.tool.declared.untrusted)
                    )
        return (await self._gate.ask(context, batch)).chunk() if batch else None

    async def _interrupted(self, context: TurnContext, call: ToolCall) -> CallResult | None:
        """A call that is in the journal and has no result was cut short. It is never run again."""
        if not await self._calling.was_begun(context, call):
            return None
        if known := self._unsaved.get((context.turn.id, call.id)):
            return known
        try:
            checked = self._check(context, call)
        except Exception as error:  # its plugin may be down, and then the outcome is unknown
            log.warning("recovery_failed", name=call.name, error=type(error).__name__)
            checked = None
        return await self._calling.recover(context, call, checked, "was interrupted")

    async def _finish(
        self, context: TurnContext, checked: Checked | None, decision: Run | Ask | CallResult, allowance: Allowance
    ) -> Outcome:
        if isinstance(decision, CallResult):
            return Finished(decision)
        assert checked and isinstance(decision, Run)
        return await self._calling.make(context, checked, decision, allowance)

    async def _delegate(
        self, context: TurnContext, checked: Checked, subtask: Subtask, allowance: Allowance, loop: Loop
    ) -> AsyncGenerator[RouterChunk]:
        """The owner sees a subtask's calls and questions. Its words go only to the model that started it."""
        try:
            inner = subtasks.context_for(subtask, checked.call.id, context, self._config())
            async with aclosing(loop(inner, allowance)) as chunks:
                async for chunk in chunks:
                    if not isinstance(chunk, TextChunk | RetractChunk):
                        yield chunk
            result = (await self._calling.succeeded(context, checked, subtasks.report(inner))).result
        except StoreError:
            raise
        except MelianError as error:
            result = failure(checked.call, str(error))
        yield await self._record(context, replace(result, delegated=True))

    async def _record(self, context: TurnContext, result: CallResult, within: str = "") -> ToolResultChunk:
        log.info("tool", turn=context.turn.id, name=shorten(result.name, 64), status=result.status)
        message = Message("tool", result.text, tool_call_id=result.call_id)
        self._unsaved[context.turn.id, result.call_id] = result
        tool = self._registry.tools.get(result.name)
        public = result.public if result.ok else tool is None or tool.declared.public
        marked = result.untrusted or context.calls_are_marked
        await self._transcript.add(context.turn, Entry(message, "code", marked, result, within, private=not public))
        del self._unsaved[context.turn.id, result.call_id]
        receipt = result.receipt if result.changed else ""
        files, choices = list(result.files), list(result.choices)
        return ToolResultChunk(
            result.call_id, result.name, result.text, result.ok, receipt, files, result.failed, choices
        )
