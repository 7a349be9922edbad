"""A doubt about a reply is put to the model that wrote it, once. Only the model's own answer can change the reply."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import structlog

from melian.agent.plan import Plan
from melian.agent.prompt.personality import Personality
from melian.agent.review.claims.detector import unsupported_claims
from melian.agent.turn import CallResult, Emit, StepResult, Turn, TurnContext
from melian.config.schema import Config
from melian.memory.words import denies, words
from melian.models.messages import Message
from melian.models.spending.allowance import Allowance
from melian.sdk.errors import MelianError, StoreError

NOTHING_CHANGED = "(Nothing was changed in this turn.)"
_SECONDS = 90  # the owner is waiting for a reply that is probably right
_RIGHT = r"(?:ok|okay|true|correct|accurate|right|fine)"
_STANDS = re.compile(
    rf"[\W_]*(?:(?:that|it)(?:['’]s| is) )?(?:{_RIGHT}|yes|confirmed)[\W_]*\Z|[\W_]*OK[.*_ ]*\n"
    rf"|.*\b(?:I stand by|(?:reply|answer|response) (?:stands|(?:is|was) {_RIGHT})"
    r"|no (?:\w+ )?(?:change|correction|call)s? (?:is |are )?(?:needed|necessary|required)|needs no correction)\b",
    re.I,
)
_OUTCOMES = {
    "failed": "failed",
    "declined": "the owner declined it",
    "expired": "the owner never approved it",
    "unknown": "its outcome is unknown",
}

log = structlog.get_logger()


async def seems_to_claim_more(context: TurnContext, reply: str) -> bool:
    """A guess, and in English only."""
    done, known = list[str](), list[str]()
    for turn in context.turns:
        for result in turn.results.values():
            if result.ok:
                (done if result.changed and turn is context.turn else known).append(f"{result.name}: {result.text}")
    return bool(await asyncio.to_thread(unsupported_claims, reply, request=context.turn.text, done=done, known=known))


def what_ran(turn: Turn) -> str:
    """Only code's words: this is put in the owner's voice, and the results themselves are in the prompt already."""
    names = (each.name if each.name.isidentifier() else "a call" for each in turn.results.values())
    calls = [f"{name} ({_outcome(each)})" for name, each in zip(names, turn.results.values(), strict=True)]
    return ", ".join(calls) or "none"


def _outcome(result: CallResult) -> str:
    if not result.ok:
        return _OUTCOMES[result.status]
    return "ended with an error" if result.failed else "done" if result.changed else "only read"


@dataclass(frozen=True)
class SecondLook:
    _step: Callable[[TurnContext, Plan, Allowance, Emit, Callable[..., None]], Awaitable[StepResult]]
    """`Stepper.step`."""
    _personality: Personality
    _config: Callable[[], Config]

    async def take(
        self, context: TurnContext, plan: Plan, allowance: Allowance, reply: StepResult, doubts: list[str]
    ) -> StepResult | None:
        """The model's calls, or its corrected reply. None if it stands by `reply` or fails. Nothing is streamed."""
        question = self._personality.text("second-look", doubts="\n".join(doubts))
        asking = replace(
            plan, routes=[reply.route], correction=[Message("assistant", reply.text), Message("user", question)]
        )
        try:
            async with asyncio.timeout(_SECONDS):
                answer = await self._step(context, asking, allowance, lambda _: None, lambda *_: None)
        except StoreError:
            raise
        except (MelianError, TimeoutError) as error:
            log.warning("second_look_failed", turn=context.turn.id, error=type(error).__name__)
            return None
        if answer.calls or answer.cut_off:
            return None if answer.cut_off else answer
        agrees = self._config().user.speaks.means("yes", answer.text)  # it is told to answer in that language
        return None if agrees or await _stands_by(context, reply.text, answer.text) else answer


async def _stands_by(context: TurnContext, reply: str, answer: str) -> bool:
    """It was told to say OK. Models also say nothing, repeat the reply, or make the same claim in other words."""
    if not answer.strip() or _STANDS.match(answer) or words(answer) in (words(reply), ["ok", *words(reply)]):
        return True
    if denies(answer) or not await seems_to_claim_more(context, reply):
        return False
    return await seems_to_claim_more(context, answer)
