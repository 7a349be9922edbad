"""One consultation of a model: choose the tier and the tools, ask, and stream what it says."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial

from melian.agent.compact import phrasing, tool_choice
from melian.agent.compact.errands import Errands
from melian.agent.compact.worklist import Errand
from melian.agent.prompt import history
from melian.agent.prompt.builder import PromptBuilder, Recollection
from melian.agent.prompt.personality import Personality
from melian.agent.selection.selector import Offer, Selector
from melian.agent.tools import limits
from melian.agent.transcript import Transcript
from melian.agent.turn import Author, TurnContext
from melian.config.schema import Backend, Config, Tier
from melian.memory.words import asks_for_information
from melian.models import complexity
from melian.models.messages import Completion, Message, Request, ToolCall, new_call_id
from melian.models.pool import Attempt, Pool
from melian.models.routes import Route, choices, routes, sees
from melian.models.samples import Sample, Samples
from melian.models.spending.allowance import Allowance
from melian.sdk.chunks import CitationChunk, RetractChunk, RouteChunk, RouterChunk, TextChunk

_LONGEST_PLAIN_ANSWER = 40  # words


@dataclass(frozen=True)
class StepResult:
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
    _prompts: PromptBuilder
    _errands: Errands
    _transcript: Transcript
    _samples: Samples
    _personality: Personality
    _config: Callable[[], Config]

    async def plan(self, context: TurnContext, progress: Progress) -> Plan:
        """Everything that is decided before a model is called."""
        config, turn, routing = self._config(), context.turn, context.routing
        offer = await self._selector.offer(context)
        recollection = await self._prompts.recollect(context, progress.plan.recollection if progress.plan else None)
        prompt = [self._prompts.system(context, recollection, compact=False)]
        context.personalised |= self._personality.is_rewritten
        prompt += [message for earlier in context.earlier[-3:] for message in history.finished(earlier)]
        prompt += [Message("user", turn.text), *history.work(turn)]
        score, signs = complexity.score(turn.text, prompt, tools_active=bool(turn.steps))
        tier: Tier = routing.start_from or ("heavy" if score >= config.routing.threshold else "light")
        reason = "your choice" if context.model in choices(config) else routing.reason or ", ".join(signs)
        routing.kind = "tools" if routing.kind == "quick" and (turn.steps or turn.plugins) else routing.kind
        options = self._pool.ranking.ranked(routes(config, tier, context.model), routing.kind)
        if progress.route in options and progress.route.tier == options[0].tier:  # it has this prompt cached
            options.sort(key=lambda route: route != progress.route)
        if turn.images and not sees(options[0].backend) and any(sees(route.backend) for route in options):
            options, reason = sorted(options, key=lambda route: not sees(route.backend)), "it can see images"
        return Plan(options, score, reason or "a simple request", offer, recollection)

    async def step(self, context: TurnContext, progress: Progress) -> AsyncGenerator[RouterChunk | StepResult]:
        """Chunks, and then one `StepResult`. A compact model is asked for each errand's tool, or else for words."""
        progress.plan = plan = await self.plan(context, progress)
        begun = progress.correction or any(step.author != "briefing" for step in context.turn.steps)
        afresh = not begun and any(each.backend.compact for each in plan.routes)
        work = await self._errands.read(context, plan.offer) if afresh else None
        route, announced = plan.routes[0], None
        while not (work and work.settled and route.backend.compact):
            errand = work.waiting if work else None
            build = partial(self._request, context, progress, plan, errand, progress.calls_left)
            asking = self._pool.stream(plan.routes, build, progress.allowance, purpose="turn", keeping=progress.keeping)
            async with aclosing(asking) as events:
                async for event in events:
                    if isinstance(event, Attempt):
                        yield RetractChunk()
                        progress.route = route = event.route
                        if route != announced:
                            announced = route
                            yield _announced(context, plan, route, errand)
                        in_words = not (route.backend.compact and work and (errand or work.settled))
                    elif isinstance(event, Completion):
                        completion = event
                    elif in_words:
                        yield TextChunk(event)
            if route.backend.compact and (errand or _has_one_answer(context, completion)):
                self._samples.keep(route.backend, Sample(context.turn.text, build(route.backend), completion.text))
            if in_words:
                calls = _with_unique_ids(completion.calls, context)
                yield StepResult(completion.text, calls, "model", route, completion.cut_off)
                return
            if work and errand:
                sound = work.take(errand, completion)
                if not (work.waiting or work.settled) and phrasing.is_an_errand(context.turn.text):
                    yield StepResult("", (), "model", route)  # a poor answer, which goes up a tier or is replaced
                    return
                self._samples.score(route.backend, float(sound))
        calls, leftover = work.outcome()
        if leftover.tool or (calls and leftover.remark):
            await self._transcript.add(context.turn, leftover.entry(context.marked))
        yield StepResult("" if calls else leftover.remark, calls, "compact" if calls else "code", route, scored=True)

    async def again(self, context: TurnContext, progress: Progress, options: Sequence[Route]) -> StepResult:
        """Another answer to the prompt of the last step. Any calls in it are not to be run."""
        assert progress.plan
        build = partial(self._request, context, progress, progress.plan, None, None)
        route, completion = await self._pool.answer(options, build, progress.allowance, purpose=context.routing.mode)
        return StepResult(completion.text, completion.calls, "model", route, completion.cut_off)

    def _request(
        self,
        context: TurnContext,
        progress: Progress,
        plan: Plan,
        errand: Errand | None,
        calls_left: int | None,
        backend: Backend,
    ) -> Request:
        """`calls_left` counts this one, and is None for a sample that may only answer."""
        if backend.compact and errand:
            return tool_choice.choice_request(self._personality.text("compact-tools"), errand.text, errand.shortlist)
        config, voting = self._config(), context.routing.mode == "vote"
        remarks = [self._personality.text("vote")] if voting else []
        remarks += limits.running_low(context.turn, plan.offer.tools, calls_left, config) if calls_left else []
        request = self._prompts.request(context, plan.recollection, plan.offer, backend, progress.correction, remarks)
        temperature = config.modes.vote_temperature if voting else request.temperature
        return replace(request, temperature=temperature, must_answer=calls_left in (None, 1))


def _announced(context: TurnContext, plan: Plan, route: Route, errand: Errand | None) -> RouteChunk:
    """Also notes in the turn's routing who was asked."""
    routing, fell_back = context.routing, route != plan.routes[0]
    routing.tier, routing.model, routing.fell_back = route.tier, route.backend.model, routing.fell_back or fell_back
    offered = plan.offer.tools if not route.backend.compact else errand.shortlist if errand else ()
    routing.offered |= {tool.name for tool in offered}
    reason = "the one before it could not answer" if fell_back else plan.reason
    return RouteChunk(route.tier, route.backend.model, plan.score, routing.mode, reason)


def _has_one_answer(context: TurnContext, completion: Completion) -> bool:
    """Two models never chat alike, so only a question's answers can be compared."""
    return asks_for_information(context.turn.text) and len(completion.text.split()) <= _LONGEST_PLAIN_ANSWER


def _with_unique_ids(calls: Sequence[ToolCall], context: TurnContext) -> list[ToolCall]:
    """Some servers call every call "call_0", and an approval or a result must belong to one alone."""
    taken = {call.id for turn in [*context.earlier, context.turn.root] for call in turn.all_calls}
    unique = []
    for call in calls:
        unique.append(replace(call, id=new_call_id()) if call.id in taken or "/" in call.id else call)
        taken.add(unique[-1].id)
    return unique
