"""Puts a step's result through the stages of review. They are in stages.py, and agent/wiring.py has their order."""

from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from melian.agent.plan import Plan
from melian.agent.prompt.personality import Personality
from melian.agent.review.quality import Quality
from melian.agent.review.scorer import Scorer
from melian.agent.turn import StepResult, TurnContext
from melian.config.schema import Config
from melian.models.messages import Message


@dataclass(frozen=True)
class Accept:
    """The result stands, as it was or as this stage has mended it."""

    result: StepResult

    def new_doubts(self, retries: Sequence["Retry"]) -> dict[Hashable, str]:
        """Those that the model has not been asked about in this turn."""
        asked = {reason for retry in retries for reason in retry.reasons}
        return {source: doubt for source, doubt in self.result.doubts.items() if source not in asked}


@dataclass(frozen=True)
class Retry:
    """The result is dropped, and the step is taken again. Ask `Candidate.may_retry` first."""

    reasons: Collection[Hashable]
    """What `may_retry` counts this under."""
    demand: str = ""
    """Tells the model what to put right."""
    escalation: str = ""
    """Why the heavy tier should answer, if it should."""
    rejected: str = ""
    """The text that is dropped. The reviewer fills it in."""

    @property
    def correction(self) -> list[Message]:
        return [Message("assistant", self.rejected), Message("user", self.demand)] if self.demand else []


@dataclass(frozen=True)
class Candidate:
    """What a stage is given. `result` is as the stages before it left it."""

    result: StepResult
    quality: Quality
    """Of what the model first said."""
    context: TurnContext
    plan: Plan
    config: Config
    personality: Personality
    retries: Sequence[Retry]
    """This turn's, so far."""
    calls_left: int

    @property
    def is_an_answer(self) -> bool:
        """Whether it ends the turn, or a subtask (`context.parent`). Otherwise its words only come with calls."""
        return not self.result.calls

    def may_retry(self, reason: Hashable, times: int = 1) -> bool:
        """Whether there is a model call to spare, and the turn has had fewer than `times` retries for `reason`."""
        return self.calls_left > 0 and sum(reason in retry.reasons for retry in self.retries) < times


Stage = Callable[[Candidate], Awaitable[Accept | Retry]]


@dataclass(frozen=True)
class Reviewer:
    _scorer: Scorer
    _stages: Sequence[Stage]
    _personality: Personality
    _config: Callable[[], Config]

    async def review(
        self, context: TurnContext, plan: Plan, result: StepResult, retries: Sequence[Retry], calls_left: int
    ) -> Accept | Retry:
        """The first `Retry`, or else what the last stage accepts."""
        quality = Quality(1.0) if result.scored else await self._scorer.score(context, result)
        for stage in self._stages:
            candidate = Candidate(
                result, quality, context, plan, self._config(), self._personality, retries, calls_left
            )
            if isinstance(verdict := await stage(candidate), Retry):
                return replace(verdict, rejected=result.text)
            result = verdict.result
        return Accept(result)
