"""The loop that answers a message: a reflex, or a model and its tools, until there is a reply or a limit."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from melian.agent import receipts, reflexes
from melian.agent.advisers import Advisers, hold_from
from melian.agent.executor import Executor
from melian.agent.gate import Gate
from melian.agent.judgement import Judge
from melian.agent.links import defused, defusing
from melian.agent.modes import Modes
from melian.agent.privacy import holds_private_text
from melian.agent.registry import Registry
from melian.agent.review import Reviewer
from melian.agent.step import Progress, Said, Stepper
from melian.agent.transcript import Transcript
from melian.agent.turns import Author, Entry, Scene
from melian.agent.voice import Voice
from melian.config.schema import Config
from melian.models.allowance import Allowance, OutOfCalls, OutOfTime
from melian.models.messages import Message, ToolCall
from melian.models.routes import routes
from melian.sdk.chunks import ApprovalChunk, RouterChunk, TextChunk


@dataclass(frozen=True)
class Router:
    _registry: Registry
    _judge: Judge
    _advisers: Advisers
    _stepper: Stepper
    _modes: Modes
    _reviewer: Reviewer
    _gate: Gate
    _executor: Executor
    _transcript: Transcript
    _config: Callable[[], Config]

    def run(self, scene: Scene) -> AsyncGenerator[RouterChunk]:
        """Start or resume a turn. It ends with `scene.reply` set, or else waiting for an approval."""
        return defusing(self._start(scene), scene)

    async def explain(self, scene: Scene) -> dict[str, Any]:
        """How a turn would be handled, with no model call and no effect."""
        if not (reflex := await self._reflex(scene)):
            scene.routing = await self._judge.judge(scene, None)
            await self._advisers.brief(scene)
        plan = await self._stepper.plan(scene, Progress(Allowance.of(None, 0, 0)))
        route, by_code = plan.routes[0], reflex or scene.routing.mode == "status"
        tools = [] if by_code else plan.offer.shortlist if route.backend.compact else plan.offer.tools
        return {
            "reflex": reflex and reflex.name,
            "mode": scene.routing.mode,
            "intent": "tools" if reflex else scene.routing.kind,
            "tier": route.tier,
            "score": plan.score,
            "tools": [tool.name for tool in tools],
            "model": None if by_code else route.backend.model,
            "args": reflex and reflex.args,
        }

    async def wind_up(self, scene: Scene, why: str) -> str:
        """End a turn early, and say what was and was not done."""
        await self._executor.abandon(scene)
        return self._reply(scene, f"{why}\n\n{receipts.account(scene.turn)}", "code")

    async def _start(self, scene: Scene) -> AsyncGenerator[RouterChunk]:
        turn = scene.turn
        allowance = Allowance.of(
            turn.id, self._seconds(scene), self._config().router.max_model_calls - scene.calls_made
        )
        if late := await self._gate.confirm_if_late(scene):
            yield TextChunk(self._reply(scene, late, "code")) if isinstance(late, str) else late.chunk()
            return
        if not turn.entries and (reflex := await self._reflex(scene)):
            await self._transcript.add(turn, Entry(Message("assistant", "", [reflex]), "reflex", marked=False))
        elif not any(step.author in ("reflex", "owner", "guest") for step in turn.steps):
            scene.routing = scene.routing if scene.routing.model else await self._judge.judge(scene, allowance)
            if scene.routing.mode == "status":
                route, report = await self._modes.status(scene)
                yield route
                yield TextChunk(self._reply(scene, report, "code"))
                return
            if (lookups := await self._advisers.brief(scene)) and not turn.entries:
                await self._transcript.add(turn, _step(scene, Message("assistant", "", lookups), "briefing"))
        async with aclosing(self._loop(scene, allowance)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _loop(self, scene: Scene, allowance: Allowance) -> AsyncGenerator[RouterChunk]:
        """The executor comes back here for a subtask."""
        turn, progress, voice = scene.turn, Progress(allowance, keeping=scene.turn.depth), Voice()
        while True:
            async with aclosing(self._executor.run(scene, allowance, self._loop)) as chunks:
                async for chunk in chunks:
                    yield chunk
                    if isinstance(chunk, ApprovalChunk):
                        return
            if text := await self._ending(scene, progress):
                for chunk in voice.settle(text):
                    yield chunk
                return

            voice.hold_from = hold_from(scene)
            try:
                async with aclosing(self._modes.step(scene, progress)) as events:
                    async for event in events:
                        if isinstance(event, Said):
                            said = await self._reviewer.review(scene, progress, event)
                        else:
                            for chunk in voice.relay(event):
                                yield chunk
            except (OutOfTime, OutOfCalls):
                said = None

            last = [*voice.settle(said.text), *voice.settle(said.note), *said.citations] if said else voice.retract()
            for chunk in last:
                yield chunk
            if said and said.calls:
                await self._transcript.add(turn, _step(scene, Message("assistant", said.text, said.calls), said.author))
            elif said:
                self._reply(scene, f"{said.text}\n\n{said.note}", said.author)
                return

    async def _ending(self, scene: Scene, progress: Progress) -> str | None:
        """The reply, if the turn needs no further model call or may have none."""
        turn, limits = scene.turn, self._config().router
        if not turn.open_calls and (text := receipts.reply_without_a_model(turn)):
            return self._reply(scene, text, "code", marked=any(entry.marked for entry in turn.entries))
        reasons = {
            f"at the limit of {self._seconds(scene):g} seconds": progress.allowance.seconds() <= 0,
            "because I was repeating a call to no effect": receipts.going_in_circles(turn),
            f"at the limit of {limits.max_steps} steps": len(turn.steps) >= limits.max_steps,
            f"at the limit of {limits.max_model_calls} model calls": progress.calls_left <= 0,
        }
        why = next((reason for reason, holds in reasons.items() if holds), None)
        return why and await self.wind_up(scene, f"I stopped before finishing, {why}.")

    async def _reflex(self, scene: Scene) -> ToolCall | None:
        turn = scene.turn
        if not self._config().routing.reflexes or turn.origin != "owner" or turn.attached or turn.marked or turn.forced:
            return None
        return await reflexes.match(self._registry, turn.text, scene.caller())

    def _seconds(self, scene: Scene) -> float:
        config = self._config()
        embedded = routes(config, "light", scene.model)[0].backend.embedded
        return config.router.embedded_turn_seconds if embedded else config.router.turn_seconds

    def _reply(self, scene: Scene, text: str, author: Author, marked: bool | None = None) -> str:
        message = Message("assistant", defused(text.strip(), scene))
        private = holds_private_text(scene) or scene.routing.mode == "status"
        scene.reply = Entry(message, author, scene.marked if marked is None else marked, private=private)
        return text.strip()


def _step(scene: Scene, message: Message, author: Author) -> Entry:
    return Entry(message, author, scene.marked, private=holds_private_text(scene))
