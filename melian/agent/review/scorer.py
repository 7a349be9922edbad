"""Scores what a model said, and hands out its melons."""

import re
from dataclasses import dataclass
from functools import partial

from melian.agent.review import quality, receipts
from melian.agent.review.claims.detector import unsupported_claims
from melian.agent.review.quality import Quality
from melian.agent.tools.registry import Registry
from melian.agent.turn import StepResult, TurnContext
from melian.memory.embedding.embedder import Embedder
from melian.models.messages import ToolCall
from melian.models.ranking.melons import Melons
from melian.models.samples import Samples
from melian.sdk import ToolError

# One clause only, so that no claim can ride along after it.
_SAYS_IT_DID_NOT = re.compile(
    r"(?:(?:ok|okay|all right),? )?(?:I|it) \w+(?:n['’]t| not) (?:(?!\b(?:but|and)\b)[^,;])*", re.I
)


@dataclass(frozen=True)
class Scorer:
    _registry: Registry
    _melons: Melons
    _samples: Samples
    _embedder: Embedder

    async def assess(self, context: TurnContext, result: StepResult) -> Quality:
        if result.calls:
            malformed = sum(map(self._is_malformed, result.calls))
            return quality.score("", malformed_calls=malformed) if malformed else Quality(1.0)
        done, known = receipts.evidence(context)
        judge = partial(unsupported_claims, result.text, request=context.turn.text, done=done, known=known)
        claims = await self._embedder.with_default_model(lambda encode: judge(encode=encode))
        if receipts.was_declined(context.turn):  # "I didn't send it" is the truth, and must not be argued with
            claims = [claim for claim in claims if not _SAYS_IT_DID_NOT.fullmatch(claim)]
        return quality.score(result.text, cut_off=result.cut_off, false_claims=claims, acted=bool(done))

    async def score(self, context: TurnContext, result: StepResult) -> Quality:
        """Assess it, and hand out its melons. Sound calls are only on the way to an answer, and earn none."""
        found = await self.assess(context, result)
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
