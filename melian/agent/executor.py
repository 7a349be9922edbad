"""Works through a step's tool calls in order: each is checked, put to the gate, and made or asked about."""

import asyncio
import difflib
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile

import structlog

from melian.agent import limits, subtasks
from melian.agent.calling import Calling, Finished, Outcome, failure, failure_from
from melian.agent.gate import Ask, Checked, Gate, Refuse, Run
from melian.agent.receipts import NOT_RUN
from melian.agent.registry import Registry
from melian.agent.transcript import Transcript
from melian.agent.turns import CallResult, Entry, Scene
from melian.config.schema import Config
from melian.models.allowance import Allowance
from melian.models.messages import Message, ToolCall
from melian.sdk.chunks import ApprovalChunk, RetractChunk, RouterChunk, TextChunk, ToolCallChunk, ToolResultChunk
from melian.sdk.delegation import Subtask
from melian.sdk.errors import ApprovalNeeded, MelianError, ToolError
from melian.sdk.plugin import Effect
from melian.sdk.text import shorten
from melian.store.database import StoreError

Loop = Callable[[Scene, Allowance], AsyncGenerator[RouterChunk]]
_PREPARE_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Executor:
    _registry: Registry
    _gate: Gate
    _calling: Calling
    _transcript: Transcript
    _config: Callable[[], Config]
    _unsaved: dict[tuple[int, str], CallResult] = field(default_factory=dict)
    """Results that a full disk would not take, by turn and call. They are still known when the turn is tried again."""

    async def run(self, scene: Scene, allowance: Allowance, loop: Loop) -> AsyncGenerator[RouterChunk]:
        """Stops at the deadline. An `ApprovalChunk` means that the turn must wait, so the caller stops there."""
        while (calls := scene.turn.open_calls) and allowance.seconds() > 0:
            if any(entry.result and entry.result.ends_turn for entry in scene.turn.own_entries):
                await self.abandon(scene)
                return
            group = list(takewhile(lambda call: self._may_overlap(scene, call), calls)) or calls[:1]
            decisions = [await self._decide(scene, call, group[:place]) for place, call in enumerate(group)]
            if isinstance(decisions[0][1], Ask):
                if question := await self._question(scene, calls):
                    yield question
                continue
            decisions = list(takewhile(lambda each: not isinstance(each[1], Ask), decisions))
            for call in group[: len(decisions)]:
                yield ToolCallChunk(call.id, call.name, call.args)
            outcomes = await asyncio.gather(*(self._finish(scene, *each, allowance) for each in decisions))
            for (checked, _), outcome in zip(decisions, outcomes, strict=True):
                if isinstance(outcome, Finished):
                    for chunk in (await self._record(scene, outcome.result), *outcome.chunks):
                        yield chunk
                elif isinstance(outcome, Subtask) and checked:
                    async with aclosing(self._delegate(scene, checked, outcome, allowance, loop)) as chunks:
                        async for chunk in chunks:
                            yield chunk
                elif isinstance(outcome, ApprovalNeeded) and checked:
                    yield (await self._gate.ask_midway(scene, checked.call, str(outcome))).chunk()

    async def abandon(self, scene: Scene) -> None:
        """Give every open call a result, those of subtasks too, when the turn is ending without them."""
        for entry in sorted(scene.turn.entries, key=lambda entry: -len(entry.within)):
            for call in entry.message.tool_calls:
                if call.id not in scene.turn.results:
                    result = await self._interrupted(scene, call) or failure(call, NOT_RUN)
                    await self._record(scene, result, entry.within)

    def _check(self, scene: Scene, call: ToolCall) -> Checked:
        if call.fault:
            raise ToolError(call.fault)
        if (tool := self._registry.tools.get(call.name)) is None or not scene.may_use(call.name):
            close = difflib.get_close_matches(call.name, filter(scene.may_use, self._registry.tools), n=3)
            raise ToolError(
                f"There is no tool {call.name}." + (f" Did you mean {' or '.join(close)}?" if close else "")
            )
        if (context := self._registry.running.get(tool.plugin)) is None:
            raise ToolError(f"The {tool.plugin} plugin is not running: {self._registry.down.get(tool.plugin)}")
        values = tool.signature.check(call.args)
        context = replace(context, caller=scene.caller())
        return Checked(call, tool, values, tool.effect(context, values), context)

    def _may_overlap(self, scene: Scene, call: ToolCall) -> bool:
        with suppress(Exception):  # reported when the call is decided
            declared = self._registry.tools[call.name].declared
            if (declared.parallel or self._config().router.parallel_reads) and not declared.slow:
                return self._check(scene, call).effect is Effect.READ
        return False

    async def _decide(
        self, scene: Scene, call: ToolCall, ahead: Sequence[ToolCall] = ()
    ) -> tuple[Checked | None, Run | Ask | CallResult]:
        """A result stands for a call that is not to be run."""
        if interrupted := await self._interrupted(scene, call):
            return None, interrupted
        checked = None
        try:
            sound = self._check(scene, call)
            limits.check(scene.turn, sound.tool, self._config(), ahead=sum(each.name == call.name for each in ahead))
            checked = sound
            async with asyncio.timeout(_PREPARE_SECONDS):  # the plugin's preview and scope run here
                decision = await self._gate.decide(scene, checked)
        except StoreError:
            raise
        except Exception as error:
            return None, failure_from(scene, call, error, bool(checked and checked.tool.declared.untrusted))
        if isinstance(decision, Refuse):
            return checked, failure(call, decision.text, status=decision.status)
        return checked, decision

    async def _question(self, scene: Scene, calls: list[ToolCall]) -> ApprovalChunk | ToolResultChunk | None:
        """One question for all of this step's calls that need it, or the failure of one that cannot be described."""
        batch = []
        for call in calls:
            checked, decision = await self._decide(scene, call)
            if checked and isinstance(decision, Ask):
                if decision.already:
                    return decision.already.chunk()
                try:
                    async with asyncio.timeout(_PREPARE_SECONDS):
                        batch.append((await self._gate.describe(checked), decision))
                except Exception as error:
                    return await self._record(scene, failure_from(scene, call, error, checked.tool.declared.untrusted))
        return (await self._gate.ask(scene, batch)).chunk() if batch else None

    async def _interrupted(self, scene: Scene, call: ToolCall) -> CallResult | None:
        """A call that is in the journal and has no result was cut short. It is never run again."""
        if not await self._calling.was_begun(scene, call):
            return None
        if known := self._unsaved.get((scene.turn.id, call.id)):
            return known
        try:
            checked = self._check(scene, call)
        except Exception as error:  # its plugin may be down, and then the outcome is unknown
            log.warning("recovery_failed", name=call.name, error=type(error).__name__)
            checked = None
        return await self._calling.recover(scene, call, checked, "was interrupted")

    async def _finish(
        self, scene: Scene, checked: Checked | None, decision: Run | Ask | CallResult, allowance: Allowance
    ) -> Outcome:
        if isinstance(decision, CallResult):
            return Finished(decision)
        assert checked and isinstance(decision, Run)
        return await self._calling.make(scene, checked, decision, allowance)

    async def _delegate(
        self, scene: Scene, checked: Checked, subtask: Subtask, allowance: Allowance, loop: Loop
    ) -> AsyncGenerator[RouterChunk]:
        """The owner sees a subtask's calls and questions. Its words go only to the model that started it."""
        try:
            inner = subtasks.scene_for(subtask, checked.call.id, scene, self._config())
            async with aclosing(loop(inner, allowance)) as chunks:
                async for chunk in chunks:
                    if not isinstance(chunk, TextChunk | RetractChunk):
                        yield chunk
            result = (await self._calling.succeeded(scene, checked, subtasks.report(inner))).result
        except StoreError:
            raise
        except MelianError as error:
            result = failure(checked.call, str(error))
        yield await self._record(scene, replace(result, delegated=True))

    async def _record(self, scene: Scene, result: CallResult, within: str = "") -> ToolResultChunk:
        log.info("tool", turn=scene.turn.id, name=shorten(result.name, 64), status=result.status)
        message = Message("tool", result.text, tool_call_id=result.call_id)
        self._unsaved[scene.turn.id, result.call_id] = result
        tool = self._registry.tools.get(result.name)
        public = result.public if result.ok else tool is None or tool.declared.public
        marked = result.untrusted or scene.calls_are_marked
        await self._transcript.add(scene.turn, Entry(message, "code", marked, result, within, private=not public))
        del self._unsaved[scene.turn.id, result.call_id]
        receipt = result.receipt if result.changed else ""
        files, choices = list(result.files), list(result.choices)
        return ToolResultChunk(
            result.call_id, result.name, result.text, result.ok, receipt, files, result.failed, choices
        )
