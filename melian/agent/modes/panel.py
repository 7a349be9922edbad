"""More than one answer to the same prompt: a vote among one tier's samples, or several models side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from melian.agent.modes.agreement import agree
from melian.agent.modes.voting import Vote, needed_lead
from melian.agent.review.receipts import NOT_DONE
from melian.agent.review.reviewer import Reviewer
from melian.agent.step import StepResult
from melian.agent.turn import TurnContext
from melian.config.schema import Config
from melian.memory.embedding.embedder import Embedder
from melian.models.ranking.order import Ranking
from melian.models.routes import Route, routes
from melian.sdk.errors import MelianError
from melian.sdk.text import estimate_tokens, shorten

Draw = Callable[[Sequence[Route]], Awaitable[StepResult]]
_ALONE = (
    "There is no other model to compare with. Add one to config.toml. "
    "A cloud model joins a local one only if routing.cloud_fallback is true."
)


class Panel:
    def __init__(self, reviewer: Reviewer, ranking: Ranking, embedder: Embedder, config: Callable[[], Config]) -> None:
        self._reviewer = reviewer
        self._ranking = ranking
        self._embedder = embedder
        self._config = config

    async def vote(self, context: TurnContext, first: StepResult, draw: Draw) -> StepResult:
        """The winning sample, with the tally as its note."""
        settings, question = self._config().modes, context.turn.text

        async def is_sound(sample: StepResult) -> bool:
            short = not sample.calls and estimate_tokens(sample.text) <= settings.longest_sample_tokens
            return short and bool(sample.text.strip()) and not (await self._reviewer.assess(context, sample)).poor

        async def same(one: StepResult, other: StepResult) -> bool:
            return await agree(one.text, other.text, question, self._embedder)

        vote = Vote(needed_lead(question, settings.vote_lead), is_sound, same)
        spare = routes(self._config(), first.route.tier, context.model)
        await vote.hold(lambda: draw([first.route, *(route for route in spare if route != first.route)]), [first])
        if vote.settled:
            await self._reviewer.credit_consensus(context, vote.best)
        return replace(vote.best, note=vote.tally())

    async def compare(self, context: TurnContext, first: StepResult, draw: Draw) -> StepResult:
        """Each model's answer under its name. One that fails is named too, and holds up no other."""
        others = {
            route.backend.model: route
            for route in routes(self._config(), first.route.tier)
            if route.backend.model != first.route.backend.model and not self._ranking.is_open(route.backend)
        }
        asked = list(others.values())[: self._config().modes.compared_models - 1]

        async def column(route: Route, said: StepResult | None = None) -> str:
            try:
                said = said or replace(await draw([route]), calls=())
            except MelianError as error:
                return f"**{route.backend.model}** gave no answer. {shorten(str(error), 300)}"
            found = await self._reviewer.score(context, said)
            remark = NOT_DONE if found.false_claims else f"(This answer {found.fault}.)" if found.poor else ""
            return "\n\n".join(filter(None, [f"**{route.backend.model}**", said.text.strip(), remark]))

        columns = await asyncio.gather(column(first.route, first), *map(column, asked))
        return StepResult(
            "\n\n---\n\n".join(columns), (), "model", first.route, note="" if asked else _ALONE, scored=True
        )
