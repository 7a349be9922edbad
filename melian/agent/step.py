"""One consultation of a model: choose the tier and the tools, ask, and stream what it says."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial

from melian.agent import compact, history, limits, phrasing
from melian.agent.errands import Errands
from melian.agent.personality import Personality
from melian.agent.prompt import Prompts, Recollection
from melian.agent.selection import Offer, Selector
from melian.agent.transcript import Transcript
from melian.agent.turns import Author, Scene
from melian.agent.worklist import Errand
from melian.config.schema import Backend, Config, Tier
from melian.memory.words import asks_for_information
from melian.models import complexity
from melian.models.allowance import Allowance
from melian.models.messages import Completion, Message, Request, ToolCall, new_call_id
from melian.models.pool import Attempt, Pool
from melian.models.routes import Route, choices, routes, sees
from melian.models.samples import Sample, Samples
from melian.sdk.chunks import CitationChunk, RetractChunk, RouteChunk, RouterChunk, TextChunk

_LONGEST_PLAIN_ANSWER = 40  # words


@dataclass(frozen=True)
class Said:
    """What a step came to."""

    text: str
    calls: Sequence[ToolCall]
    author: Author
    route: Route
    cut_off: bool = False
    note: str = ""
    """What code has to add, such as a vote's tally."""
    citations: Sequence[CitationChunk] = ()
    scored: bool = False


@dataclass(frozen=True)
class Plan:
    routes: list[Route]
    score: float
    reason: str
    offer: Offer
    recollection: Recollection


@dataclass
class Progress:
    """What a turn's steps share while it runs. None of it needs to survive a restart."""

    allowance: Allowance
    keeping: int = 0
    """Model calls that a subtask has to leave for those above it."""
    plan: Plan | None = None
    route: Route | None = None
    """Who spoke last."""
    correction: list[Message] = field(default_factory=list)
    claim_was_challenged: bool = False
    rewrites: Counter[object] = field(default_factory=Counter)
    """How many each of the plugins' checks has asked for."""

    @property
    def calls_left(self) -> int:
        return self.allowance.calls - self.keeping


@dataclass(frozen=True)
class Stepper:
    _pool: Pool
    _selector: Selector
    _prompts: Prompts
    _errands: Errands
    _transcript: Transcript
    _samples: Samples
    _personality: Personality
    _config: Callable[[], Config]

    async def plan(self, scene: Scene, progress: Progress) -> Plan:
        """Everything that is decided before a model is called."""
        config, turn, routing = self._config(), scene.turn, scene.routing
        offer = await self._selector.offer(scene)
        recollection = await self._prompts.recollect(scene, progress.plan.recollection if progress.plan else None)
        prompt = [self._prompts.system(scene, recollection, compact=False)]
        scene.personalised |= self._personality.is_rewritten
        prompt += [message for earlier in scene.earlier[-3:] for message in history.finished(earlier)]
        prompt += [Message("user", turn.text), *history.work(turn)]
        score, signs = complexity.score(turn.text, prompt, tools_active=bool(turn.steps))
        tier: Tier = routing.start_from or ("heavy" if score >= config.routing.threshold else "light")
        reason = "your choice" if scene.model in choices(config) else routing.reason or ", ".join(signs)
        routing.kind = "tools" if routing.kind == "quick" and (turn.steps or turn.plugins) else routing.kind
        options = self._pool.ranking.ranked(routes(config, tier, scene.model), routing.kind)
        if progress.route in options and progress.route.tier == options[0].tier:  # it has this prompt cached
            options.sort(key=lambda route: route != progress.route)
        if turn.images and not sees(options[0].backend) and any(sees(route.backend) for route in options):
            options, reason = sorted(options, key=lambda route: not sees(route.backend)), "it can see images"
        return Plan(options, score, reason or "a simple request", offer, recollection)

    async def step(self, scene: Scene, progress: Progress) -> AsyncGenerator[RouterChunk | Said]:
        """Chunks, and then one `Said`. A compact model is asked for each errand's tool, or else for words."""
        progress.plan = plan = await self.plan(scene, progress)
        begun = progress.correction or any(step.author != "briefing" for step in scene.turn.steps)
        afresh = not begun and any(each.backend.compact for each in plan.routes)
        work = await self._errands.read(scene, plan.offer) if afresh else None
        route, announced = plan.routes[0], None
        while not (work and work.settled and route.backend.compact):
            errand = work.waiting if work else None
            build = partial(self._request, scene, progress, plan, errand, progress.calls_left)
            asking = self._pool.stream(plan.routes, build, progress.allowance, purpose="turn", keeping=progress.keeping)
            async with aclosing(asking) as events:
                async for event in events:
                    if isinstance(event, Attempt):
                        yield RetractChunk()
                        progress.route = route = event.route
                        if route != announced:
                            announced = route
                            yield _announced(scene, plan, route, errand)
                        in_words = not (route.backend.compact and work and (errand or work.settled))
                    elif isinstance(event, Completion):
                        completion = event
                    elif in_words:
                        yield TextChunk(event)
            if route.backend.compact and (errand or _has_one_answer(scene, completion)):
                self._samples.keep(route.backend, Sample(scene.turn.text, build(route.backend), completion.text))
            if in_words:
                calls = _with_unique_ids(completion.calls, scene)
                yield Said(completion.text, calls, "model", route, completion.cut_off)
                return
            if work and errand:
                sound = work.take(errand, completion)
                if not (work.waiting or work.settled) and phrasing.is_an_errand(scene.turn.text):
                    yield Said("", (), "model", route)  # a poor answer, which goes up a tier or is replaced
                    return
                self._samples.score(route.backend, float(sound))
        calls, leftover = work.outcome()
        if leftover.tool or (calls and leftover.remark):
            await self._transcript.add(scene.turn, leftover.entry(scene.marked))
        yield Said("" if calls else leftover.remark, calls, "compact" if calls else "code", route, scored=True)

    async def again(self, scene: Scene, progress: Progress, options: Sequence[Route]) -> Said:
        """Another answer to the prompt of the last step. Any calls in it are not to be run."""
        assert progress.plan
        build = partial(self._request, scene, progress, progress.plan, None, None)
        route, completion = await self._pool.answer(options, build, progress.allowance, purpose=scene.routing.mode)
        return Said(completion.text, completion.calls, "model", route, completion.cut_off)

    def _request(
        self,
        scene: Scene,
        progress: Progress,
        plan: Plan,
        errand: Errand | None,
        calls_left: int | None,
        backend: Backend,
    ) -> Request:
        """`calls_left` counts this one, and is None for a sample that may only answer."""
        if backend.compact and errand:
            return compact.choice_request(self._personality.text("compact-tools"), errand.text, errand.shortlist)
        config, voting = self._config(), scene.routing.mode == "vote"
        remarks = [self._personality.text("vote")] if voting else []
        remarks += limits.running_low(scene.turn, plan.offer.tools, calls_left, config) if calls_left else []
        request = self._prompts.request(scene, plan.recollection, plan.offer, backend, progress.correction, remarks)
        temperature = config.modes.vote_temperature if voting else request.temperature
        return replace(request, temperature=temperature, must_answer=calls_left in (None, 1))


def _announced(scene: Scene, plan: Plan, route: Route, errand: Errand | None) -> RouteChunk:
    """Also notes in the turn's routing who was asked."""
    routing, fell_back = scene.routing, route != plan.routes[0]
    routing.tier, routing.model, routing.fell_back = route.tier, route.backend.model, routing.fell_back or fell_back
    offered = plan.offer.tools if not route.backend.compact else errand.shortlist if errand else ()
    routing.offered |= {tool.name for tool in offered}
    reason = "the one before it could not answer" if fell_back else plan.reason
    return RouteChunk(route.tier, route.backend.model, plan.score, routing.mode, reason)


def _has_one_answer(scene: Scene, completion: Completion) -> bool:
    """Two models never chat alike, so only a question's answers can be compared."""
    return asks_for_information(scene.turn.text) and len(completion.text.split()) <= _LONGEST_PLAIN_ANSWER


def _with_unique_ids(calls: Sequence[ToolCall], scene: Scene) -> list[ToolCall]:
    """Some servers call every call "call_0", and an approval or a result must belong to one alone."""
    taken = {call.id for turn in [*scene.earlier, scene.turn.root] for call in turn.all_calls}
    unique = []
    for call in calls:
        unique.append(replace(call, id=new_call_id()) if call.id in taken or "/" in call.id else call)
        taken.add(unique[-1].id)
    return unique
