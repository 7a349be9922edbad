"""The stages of review. Each takes a `Candidate`, and gives `Accept` or `Retry`. List a new one in agent/wiring.py."""

from dataclasses import replace

from melian.agent.hooks import Hooks
from melian.agent.review import receipts
from melian.agent.review.reviewer import Accept, Candidate, Retry
from melian.models.routes import routes

_MOST_REWRITES = 2


async def retry_a_poor_answer(candidate: Candidate) -> Accept | Retry:
    """A poor light answer goes to the heavy tier, and a false claim is put to the model. Each happens once."""
    quality = candidate.quality
    if not quality.poor:
        return Accept(candidate.result)
    escalating = candidate.may_retry("poor") and _can_escalate(candidate)
    correcting = quality.false_claims and candidate.result.model_can_rewrite and candidate.may_retry("false claim")
    escalation = f"the light answer {quality.fault}" if escalating else ""
    if correcting:
        demand = candidate.personality.text("false-claim", claim=" ".join(quality.false_claims))
        return Retry(["false claim"], demand, escalation)
    return Retry(["poor"], escalation=escalation) if escalating else Accept(candidate.result)


async def run_plugins_checks(hooks: Hooks, candidate: Candidate) -> Accept | Retry:
    """Every `@plugin.reply_check`, and the check of personality/style.md."""
    mended, demands = await hooks.check(candidate.context, candidate.result, candidate.plan.offer.tools)
    allowed = {check: demand for check, demand in demands.items() if candidate.may_retry(check, _MOST_REWRITES)}
    return Retry(allowed, "\n".join(allowed.values())) if allowed else Accept(mended)


async def note_what_code_knows(candidate: Candidate) -> Accept:
    """What the owner must hear, whatever the model wrote."""
    result, turn = candidate.result, candidate.context.turn
    if not candidate.is_an_answer:
        return Accept(result)
    notes = [
        receipts.NOT_DONE if candidate.quality.false_claims and result.author == "model" else "",
        "(The model's token limit cut this reply short.)" if result.cut_off else "",
        receipts.doubts(turn),
        candidate.plan.offer.hint,
        "" if result.text.strip() else receipts.in_place_of_silence(turn),
    ]
    return Accept(replace(result, notes=[*notes, *result.notes]))


def _can_escalate(candidate: Candidate) -> bool:
    config, context, route = candidate.config, candidate.context, candidate.result.route
    if not config.routing.escalate or route.tier != "light" or context.routing.escalated:
        return False
    heavier = routes(config, "heavy", context.model)[0]
    return heavier.tier != "light" and heavier.backend != route.backend
