"""The loop that answers a message: a reflex, or a model and its tools, until there is a reply or a limit."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from melian.agent.execution.executor import Executor
from melian.agent.hooks import Hooks, hold_from
from melian.agent.modes.mode import Modes
from melian.agent.reflexes.matching import match_reflex
from melian.agent.review import receipts
from melian.agent.review.reviewer import Reviewer
from melian.agent.routing.decide import Router
from melian.agent.safety.gate import Gate
from melian.agent.safety.links import defused, defusing
from melian.agent.safety.privacy import holds_private_text
from melian.agent.step import Progress, Stepper, StepResult
from melian.agent.stream_buffer import StreamBuffer
from melian.agent.tools.registry import Registry
from melian.agent.transcript import Transcript
from melian.agent.turn import Author, Entry, TurnContext
from melian.config.schema import Config
from melian.models.messages import Message, ToolCall
from melian.models.routes import routes
from melian.models.spending.allowance import Allowance, OutOfCalls, OutOfTime
from melian.sdk.chunks import ApprovalChunk, RouterChunk, TextChunk


@dataclass(frozen=True)
class AgentLoop:
    _registry: Registry
    _judge: Router
    _hooks: Hooks
    _stepper: Stepper
    _modes: Modes
    _reviewer: Reviewer
    _gate: Gate
    _executor: Executor
    _transcript: Transcript
    _config: Callable[[], Config]

    def run(self, context: TurnContext) -> AsyncGenerator[RouterChunk]:
        """Start or resume a turn. It ends with `context.reply` set, or else waiting for an approval."""
        return defusing(self._start(context), context)

    async def explain(self, context: TurnContext) -> dict[str, Any]:
        """How a turn would be handled, with no model call and no effect."""
        if not (reflex := await self._reflex(context)):
            context.routing = await self._judge.judge(context, None)
            await self._hooks.brief(context)
        plan = await self._stepper.plan(context, Progress(Allowance.of(None, 0, 0)))
        route, by_code = plan.routes[0], reflex or context.routing.mode == "status"
        tools = [] if by_code else plan.offer.shortlist if route.backend.compact else plan.offer.tools
        return {
            "reflex": reflex and reflex.name,
            "mode": context.routing.mode,
            "intent": "tools" if reflex else context.routing.kind,
            "tier": route.tier,
            "score": plan.score,
            "tools": [tool.name for tool in tools],
            "model": None if by_code else route.backend.model,
            "args": reflex and reflex.args,
        }

    async def wind_up(self, context: TurnContext, why: str) -> str:
        """End a turn early, and say what was and was not done."""
        await self._executor.abandon(context)
        return self._reply(context, f"{why}\n\n{receipts.account(context.turn)}", "code")

    async def _start(self, context: TurnContext) -> AsyncGenerator[RouterChunk]:
        turn = context.turn
        allowance = Allowance.of(
            turn.id, self._seconds(context), self._config().router.max_model_calls - context.calls_made
        )
        if late := await self._gate.confirm_if_late(context):
            yield TextChunk(self._reply(context, late, "code")) if isinstance(late, str) else late.chunk()
            return
        if not turn.entries and (reflex := await self._reflex(context)):
            await self._transcript.add(turn, Entry(Message("assistant", "", [reflex]), "reflex", marked=False))
        elif not any(step.author in ("reflex", "owner", "guest") for step in turn.steps):
            context.routing = context.routing if context.routing.model else await self._judge.judge(context, allowance)
            if context.routing.mode == "status":
                route, report = await self._modes.status(context)
                yield route
                yield TextChunk(self._reply(context, report, "code"))
                return
            if (lookups := await self._hooks.brief(context)) and not turn.entries:
                await self._transcript.add(turn, _step(context, Message("assistant", "", lookups), "briefing"))
        async with aclosing(self._loop(context, allowance)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _loop(self, context: TurnContext, allowance: Allowance) -> AsyncGenerator[RouterChunk]:
        """The executor comes back here for a subtask."""
        turn, progress, buffer = context.turn, Progress(allowance, keeping=context.turn.depth), StreamBuffer()
        while True:
            async with aclosing(self._executor.run(context, allowance, self._loop)) as chunks:
                async for chunk in chunks:
                    yield chunk
                    if isinstance(chunk, ApprovalChunk):
                        return
            if text := await self._ending(context, progress):
                for chunk in buffer.settle(text):
                    yield chunk
                return

            buffer.hold_from = hold_from(context)
            try:
                async with aclosing(self._modes.step(context, progress)) as events:
                    async for event in events:
                        if isinstance(event, StepResult):
                            said = await self._reviewer.review(context, progress, event)
                        else:
                            for chunk in buffer.relay(event):
                                yield chunk
            except (OutOfTime, OutOfCalls):
                said = None

            last = [*buffer.settle(said.text), *buffer.settle(said.note), *said.citations] if said else buffer.retract()
            for chunk in last:
                yield chunk
            if said and said.calls:
                await self._transcript.add(
                    turn, _step(context, Message("assistant", said.text, said.calls), said.author)
                )
            elif said:
                self._reply(context, f"{said.text}\n\n{said.note}", said.author)
                return

    async def _ending(self, context: TurnContext, progress: Progress) -> str | None:
        """The reply, if the turn needs no further model call or may have none."""
        turn, limits = context.turn, self._config().router
        if not turn.open_calls and (text := receipts.reply_without_a_model(turn)):
            return self._reply(context, text, "code", marked=any(entry.marked for entry in turn.entries))
        reasons = {
            f"at the limit of {self._seconds(context):g} seconds": progress.allowance.seconds() <= 0,
            "because I was repeating a call to no effect": receipts.going_in_circles(turn),
            f"at the limit of {limits.max_steps} steps": len(turn.steps) >= limits.max_steps,
            f"at the limit of {limits.max_model_calls} model calls": progress.calls_left <= 0,
        }
        why = next((reason for reason, holds in reasons.items() if holds), None)
        return why and await self.wind_up(context, f"I stopped before finishing, {why}.")

    async def _reflex(self, context: TurnContext) -> ToolCall | None:
        turn = context.turn
        if not self._config().routing.reflexes or turn.origin != "owner" or turn.attached or turn.marked or turn.forced:
            return None
        return await match_reflex(self._registry.running_reflexes(), turn.text, context.caller())

    def _seconds(self, context: TurnContext) -> float:
        config = self._config()
        embedded = routes(config, "light", context.model)[0].backend.embedded
        return config.router.embedded_turn_seconds if embedded else config.router.turn_seconds

    def _reply(self, context: TurnContext, text: str, author: Author, marked: bool | None = None) -> str:
        message = Message("assistant", defused(text.strip(), context))
        private = holds_private_text(context) or context.routing.mode == "status"
        context.reply = Entry(message, author, context.marked if marked is None else marked, private=private)
        return text.strip()


def _step(context: TurnContext, message: Message, author: Author) -> Entry:
    return Entry(message, author, context.marked, private=holds_private_text(context))
