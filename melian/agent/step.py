"""One step: asks the plan's models in turn until one answers, and streams what it says."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from melian.agent.plan import Plan
from melian.agent.profile import Dialogue, Profile, Profiles
from melian.agent.prompt import history
from melian.agent.turn import Emit, StepResult, TurnContext
from melian.config.schema import Backend
from melian.models.messages import Completion, Request, ToolCall, new_call_id
from melian.models.pool import Attempt, Pool
from melian.models.routes import Route
from melian.models.spending.allowance import Allowance
from melian.sdk import RetractChunk, TextChunk

_DID_NOT_FIT = "(Some of what was attached or looked up did not fit in the model's window, so it read only part.)"

Announce = Callable[[Route, frozenset[str]], None]
"""Is told of each model that is asked, and the tools that it is offered."""


def calls_left(context: TurnContext, allowance: Allowance) -> int:
    """A subtask has to leave a model call for each of those above it."""
    return allowance.calls - context.turn.depth


@dataclass(frozen=True)
class Stepper:
    _pool: Pool
    _profiles: Profiles

    async def step(
        self, context: TurnContext, plan: Plan, allowance: Allowance, emit: Emit, announce: Announce
    ) -> StepResult:
        # A model that fails may be followed by one of the other profile, so each profile in the plan is made ready.
        profiles = {route.backend: self._profiles.of(route.backend) for route in plan.routes}
        dialogues: dict[Profile, Dialogue] = {
            each: await each.begin(context, plan) for each in dict.fromkeys(profiles.values())
        }

        sent: list[Request] = []

        def dialogue(backend: Backend) -> Dialogue:
            return dialogues[profiles[backend]]

        def request(left: int, backend: Backend) -> Request:
            sent.append(dialogue(backend).request(backend, left))
            return sent[-1]

        route, announced = plan.routes[0], None
        result = dialogue(route.backend).without_a_call(route)
        while not result:
            build = partial(request, calls_left(context, allowance))
            events = self._pool.stream(plan.routes, build, allowance, purpose="turn", keeping=context.turn.depth)
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Attempt):
                        emit(RetractChunk())
                        if (route := event.route) != announced:
                            announced = route
                            announce(route, frozenset(tool.name for tool in dialogue(route.backend).offered))
                    elif isinstance(event, Completion):
                        completion = event
                    elif dialogue(route.backend).in_words:
                        emit(TextChunk(event))
            result = dialogue(route.backend).take(route, completion)
        # A job with no news stays silent.
        if sent and not result.calls and history.cuts_what_is_new(sent[-1].messages) and "NO_NEWS" not in result.text:
            result = replace(result, notes=[*result.notes, _DID_NOT_FIT])
        return replace(result, calls=_with_unique_ids(result.calls, context))

    async def sample(
        self, context: TurnContext, plan: Plan, allowance: Allowance, options: Sequence[Route]
    ) -> StepResult:
        """Another answer to the same prompt, for a vote or a comparison. Any calls in it are not to be run."""

        def build(backend: Backend) -> Request:
            return self._profiles.of(backend).request(context, plan, backend, None)

        route, completion = await self._pool.answer(options, build, allowance, purpose=context.routing.mode)
        return self._profiles.of(route.backend).result(route, completion)


def _with_unique_ids(calls: Sequence[ToolCall], context: TurnContext) -> list[ToolCall]:
    """Some servers call every call "call_0", and an approval or a result must belong to one alone."""
    taken = {call.id for turn in [*context.earlier, context.turn.root] for call in turn.all_calls}
    unique = []
    for call in calls:
        unique.append(replace(call, id=new_call_id()) if call.id in taken or "/" in call.id else call)
        taken.add(unique[-1].id)
    return unique
