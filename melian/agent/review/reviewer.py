"""Scores what a model said, hands out its melons, and decides whether it has to be said again."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from melian.agent.hooks import Hooks
from melian.agent.prompt.memory_notes import passed_over
from melian.agent.prompt.personality import Personality
from melian.agent.review import quality, receipts
from melian.agent.review.claims.detector import unsupported_claims
from melian.agent.review.quality import Quality
from melian.agent.step import Progress, StepResult
from melian.agent.tools.registry import Registry
from melian.agent.turn import TurnContext
from melian.config.schema import Config
from melian.memory.embedding.embedder import Embedder
from melian.models.messages import Message, ToolCall
from melian.models.ranking.melons import Melons
from melian.models.routes import routes
from melian.models.samples import Samples
from melian.sdk.errors import ToolError

# One clause only, so that no claim can ride along after it.
_SAYS_IT_DID_NOT = re.compile(
    r"(?:(?:ok|okay|all right),? )?(?:I|it) \w+(?:n['’]t| not) (?:(?!\b(?:but|and)\b)[^,;])*", re.I
)


class Reviewer:
    def __init__(
        self,
        registry: Registry,
        hooks: Hooks,
        melons: Melons,
        samples: Samples,
        embedder: Embedder,
        personality: Personality,
        config: Callable[[], Config],
    ) -> None:
        self._registry = registry
        self._hooks = hooks
        self._melons = melons
        self._samples = samples
        self._embedder = embedder
        self._personality = personality
        self._config = config

    async def review(self, context: TurnContext, progress: Progress, said: StepResult) -> StepResult | None:
        """As the owner may see it, with code's own remarks in its note. None if it has to be said again."""
        found, progress.correction = Quality(1.0) if said.scored else await self.score(context, said), []
        if self._wants_another(context, progress, said, found):
            return None
        if said.route.backend.compact and found.poor and found.fault != quality.CUT_OFF:
            plain = receipts.in_place_of_a_poor_answer(context.turn)
            said, found = StepResult(plain, (), "code", said.route), Quality(found.score)
        if (checked := await self._hooks.check(context, progress, said)) is None or checked.calls:
            return checked
        recalled = progress.plan.recollection.relevant if progress.plan and said.route.backend.compact else []
        remarks = [
            passed_over(recalled, context.turn.text, checked.text, self._config().user.zone),
            receipts.NOT_DONE if found.false_claims else "",
            "(The model's token limit cut this reply short.)" if said.cut_off else "",
            receipts.doubts(context.turn),
            progress.plan.offer.hint if progress.plan else "",
            "" if checked.text.strip() else receipts.in_place_of_silence(context.turn),
            said.note,
        ]
        return replace(checked, note="\n\n".join(dict.fromkeys(filter(None, remarks))))

    async def assess(self, context: TurnContext, said: StepResult) -> Quality:
        if said.calls:
            malformed = sum(map(self._is_malformed, said.calls))
            return quality.score("", malformed_calls=malformed) if malformed else Quality(1.0)
        done, known = receipts.evidence(context)
        judge = partial(unsupported_claims, said.text, request=context.turn.text, done=done, known=known)
        claims = await self._embedder.with_default_model(lambda encode: judge(encode=encode))
        if receipts.was_declined(context.turn):  # "I didn't send it" is the truth, and must not be argued with
            claims = [claim for claim in claims if not _SAYS_IT_DID_NOT.fullmatch(claim)]
        return quality.score(said.text, cut_off=said.cut_off, false_claims=claims, acted=bool(done))

    async def score(self, context: TurnContext, said: StepResult) -> Quality:
        """Assess it, and hand out its melons. Sound calls are only on the way to an answer, and earn none."""
        found = await self.assess(context, said)
        if found.poor or not said.calls:
            await self._melons.note_answer(said.route.backend.model, context.routing.kind, found.score)
            self._samples.score(said.route.backend, found.score)
        return found

    async def credit_consensus(self, context: TurnContext, said: StepResult) -> None:
        await self._melons.give(said.route.backend.model, context.routing.kind, 1)

    def _wants_another(self, context: TurnContext, progress: Progress, said: StepResult, found: Quality) -> bool:
        """A poor light answer goes to the heavy tier, and a false claim is put to the model. Each happens once."""
        if not found.poor or progress.calls_left <= 0:
            return False
        escalating = self._can_escalate(context, said)
        if escalating:
            routing = context.routing
            routing.start_from, routing.escalated, routing.reason = "heavy", True, f"the light answer {found.fault}"
        correcting = bool(found.false_claims) and not (progress.claim_was_challenged or said.route.backend.compact)
        if correcting:
            progress.claim_was_challenged = True
            demand = self._personality.text("false-claim", claim=" ".join(found.false_claims))
            progress.correction = [Message("assistant", said.text), Message("user", demand)]
        return escalating or correcting

    def _can_escalate(self, context: TurnContext, said: StepResult) -> bool:
        config = self._config()
        heavier = routes(config, "heavy", context.model)[0]
        wanted = config.routing.escalate and said.route.tier == "light" and not context.routing.escalated
        return wanted and heavier.tier != "light" and heavier.backend != said.route.backend

    def _is_malformed(self, call: ToolCall) -> bool:
        try:
            self._registry.tools[call.name].signature.check(call.args)
        except (KeyError, ToolError):
            return True
        return bool(call.fault)
