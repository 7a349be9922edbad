"""More than one answer to the same prompt: a vote among one tier's samples, or several models side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from melian.agent.modes.agreement import agree
from melian.agent.modes.voting import Vote, needed_lead
from melian.agent.review.scorer import Scorer
from melian.agent.turn import StepResult, TurnContext
from melian.config.schema import Config
from melian.memory.embedding.embedder import Embedder
from melian.models.ranking.order import Ranking
from melian.models.routes import Route, routes
from melian.sdk import MelianError
from melian.sdk.text import estimate_tokens, shorten

Draw = Callable[[Sequence[Route]], Awaitable[StepResult]]
_ALONE = (
    "There is no other model to compare with. Add one to config.toml. "
    "A cloud model joins a local one only if routing.cloud_fallback is true."
)


@dataclass(frozen=True)
class Panel:
    _scorer: Scorer
    _ranking: Ranking
    _embedder: Embedder
    _config: Callable[[], Config]

    async def conclude(self, context: TurnContext, first: StepResult, draw: Draw) -> StepResult:
        """Tools run once in every mode. Only a model's answer is drawn several times."""
        if first.author != "model" or first.calls or context.routing.mode not in ("vote", "compare"):
            return first
        return await (self.vote if context.routing.mode == "vote" else self.compare)(context, first, draw)

    async def vote(self, context: TurnContext, first: StepResult, draw: Draw, lead: int | None = None) -> StepResult:
        """The winning sample, with the tally as its note."""
        settings, question = self._config().modes, context.turn.text

        async def is_sound(sample: StepResult) -> bool:
            short = not sample.calls and estimate_tokens(sample.text) <= settings.longest_sample_tokens
            return short and bool(sample.text.strip()) and not self._scorer.assess(context, sample).poor

        async def same(one: StepResult, other: StepResult) -> bool:
            return await agree(one.text, other.text, question, self._embedder)

        vote = Vote(lead or needed_lead(question, settings.vote_lead), is_sound, same)
        spare = routes(self._config(), first.route.tier, context.model)
        await vote.hold(lambda: draw([first.route, *(route for route in spare if route != first.route)]), [first])
        if vote.settled:
            await self._scorer.credit_consensus(context, vote.best)
        return replace(vote.best, notes=[vote.tally()])

    async def compare(self, context: TurnContext, first: StepResult, draw: Draw) -> StepResult:
        """The first answer, beside those of the other models that may be asked."""
        others = {
            route.backend.model: route
            for route in routes(self._config(), first.route.tier)
            if route.backend.model != first.route.backend.model and not self._ranking.is_open(route.backend)
        }
        asked = list(others.values())[: self._config().modes.compared_models - 1]
        text = await self.side_by_side(context, [first.route, *asked], draw, first)
        return replace(first, text=text, cut_off=False, notes=[] if asked else [_ALONE], scored=True)

    async def side_by_side(
        self, context: TurnContext, asked: Sequence[Route], draw: Draw, first: StepResult | None = None
    ) -> str:
        """Each model's answer under its name. One that fails is named too, and holds up no other."""

        async def column(route: Route) -> str:
            try:
                answer = first if first and first.route == route else replace(await draw([route]), calls=())
            except MelianError as error:
                return f"**{route.backend.model}** gave no answer. {shorten(str(error), 300)}"
            found = await self._scorer.score(context, answer)
            remark = f"(This answer {found.fault}.)" if found.poor else ""
            return "\n\n".join(filter(None, [f"**{route.backend.model}**", answer.text.strip(), remark]))

        return "\n\n---\n\n".join(await asyncio.gather(*map(column, asked)))
