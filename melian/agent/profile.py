"""A profile is the way that one kind of model is asked. Here is the full one, and compact/profile.py has the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from melian.agent.plan import Plan
from melian.agent.prompt.builder import PromptBuilder
from melian.agent.prompt.personality import Personality
from melian.agent.tools import limits
from melian.agent.tools.registry import Tool
from melian.agent.turn import StepResult, Turn, TurnContext
from melian.config.schema import Backend, Config
from melian.models.messages import Completion, Request
from melian.models.routes import Route, is_compact


@dataclass(frozen=True, eq=False)
class Profile:
    _prompts: PromptBuilder
    _personality: Personality
    _config: Callable[[], Config]

    async def begin(self, context: TurnContext, plan: Plan) -> "Dialogue":
        return Dialogue(self, context, plan)

    async def tools(self, context: TurnContext, plan: Plan) -> Sequence[Tool]:
        """Those that the model gets to choose from."""
        return plan.offer.tools

    def request(self, context: TurnContext, plan: Plan, backend: Backend, calls_left: int | None) -> Request:
        """`calls_left` counts this one, and is None for a sample that may only answer."""
        config, voting = self._config(), context.routing.mode == "vote"
        remarks = [self._personality.text("vote")] if voting else []
        remarks += limits.running_low(context.turn, plan.offer.tools, calls_left, config) if calls_left else []
        request = self._prompts.request(context, plan.recollection, plan.offer, backend, plan.correction, remarks)
        temperature = config.modes.vote_temperature if voting else None
        return replace(request, temperature=temperature, must_answer=calls_left in (None, 1))

    def result(self, route: Route, completion: Completion) -> StepResult:
        text, calls, reasoning = completion.text, completion.calls, completion.reasoning
        return StepResult(text, calls, "model", route, completion.cut_off, reasoning=reasoning)

    def reply_from_results(self, turn: Turn) -> str | None:
        """The reply, if this profile made the last calls and their results need no model to read them."""
        return None


@dataclass
class Dialogue:
    """One step's exchange with a model, which goes on until there is a result. For a full model that is one call."""

    profile: Profile
    context: TurnContext
    plan: Plan

    @property
    def offered(self) -> Sequence[Tool]:
        """In the next request."""
        return self.plan.offer.tools

    @property
    def in_words(self) -> bool:
        """Whether the answer to the next request is for the owner to read."""
        return True

    def without_a_call(self, route: Route) -> StepResult | None:
        return None

    def request(self, backend: Backend, calls_left: int) -> Request:
        return self.profile.request(self.context, self.plan, backend, calls_left)

    def take(self, route: Route, completion: Completion) -> StepResult | None:
        """None if the model has to be asked something more."""
        return self.profile.result(route, completion)


@dataclass(frozen=True)
class Profiles:
    full: Profile
    compact: Profile

    def of(self, backend: Backend) -> Profile:
        return self.compact if is_compact(backend) else self.full

    def reply_from_results(self, turn: Turn) -> str | None:
        return self.full.reply_from_results(turn) or self.compact.reply_from_results(turn)
