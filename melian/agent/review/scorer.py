"""Scores what a model said, and hands out its melons."""

from dataclasses import dataclass

from melian.agent.review import quality
from melian.agent.review.quality import Quality
from melian.agent.tools.registry import Registry
from melian.agent.turn import StepResult, TurnContext
from melian.models.messages import ToolCall
from melian.models.ranking.melons import Melons
from melian.models.samples import Samples
from melian.sdk import ToolError


@dataclass(frozen=True)
class Scorer:
    _registry: Registry
    _melons: Melons
    _samples: Samples

    def assess(self, context: TurnContext, result: StepResult) -> Quality:
        if result.calls:
            malformed = sum(map(self._is_malformed, result.calls))
            return quality.score("", malformed_calls=malformed) if malformed else Quality(1.0)
        results = context.turn.results.values()
        given = "\n".join([context.turn.text, context.turn.attached, *(each.text for each in results)])
        return quality.score(result.text, cut_off=result.cut_off, acted=any(r.changed for r in results), given=given)

    async def score(self, context: TurnContext, result: StepResult) -> Quality:
        """Assess it, and hand out its melons. Sound calls are only on the way to an answer, and earn none."""
        found = self.assess(context, result)
        if found.poor or not result.calls:
            await self._melons.note_answer(result.route.backend.model, context.routing.kind, found.score)
            self._samples.score(result.route.backend, found.score)
        return found

    async def credit_consensus(self, context: TurnContext, result: StepResult) -> None:
        await self._melons.give(result.route.backend.model, context.routing.kind, 1)

    def _is_malformed(self, call: ToolCall) -> bool:
        try:
            self._registry.tools[call.name].signature.check(call.args)
        except (KeyError, ToolError):
            return True
        return bool(call.fault)
