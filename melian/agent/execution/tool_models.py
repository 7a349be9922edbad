"""`ctx.models`: the models, as a tool sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from melian.agent.modes.panel import Panel
from melian.agent.prompt.builder import window
from melian.agent.prompt.personality import Personality
from melian.agent.turn import Kind, Routing, StepResult, TurnContext
from melian.config.schema import Backend, Config, Tier
from melian.models.messages import Message, ModelError, Request
from melian.models.pool import Pool
from melian.models.ranking.melons import Melons
from melian.models.routes import Route, routes
from melian.models.spending.allowance import Allowance
from melian.sdk import Depth, ToolError
from melian.sdk.text import shorten


@dataclass(frozen=True)
class ToolModels:
    _pool: Pool
    _panel: Panel
    _melons: Melons
    _personality: Personality
    _config: Callable[[], Config]
    _scene: TurnContext
    _allowance: Allowance

    @property
    def calls_left(self) -> int:
        return max(self._allowance.calls - self._keeping, 0)

    async def ask(self, prompt: str, tier: Tier = "light", depth: Depth | None = None) -> str:
        answer = await self._draw(prompt, None, self._routes(tier), depth)
        return answer.text + "\n[Cut off by the model's token limit.]" * answer.cut_off

    async def vote(self, question: str, tier: Tier = "light", lead: int | None = None) -> str:
        self._require_calls(lead or 0, f"A lead of {lead}")
        prompt = f"{question}\n[{self._personality.text('vote')}]"
        draw = partial(self._draw, prompt, self._config().modes.vote_temperature)
        answer = await self._panel.vote(self._asking(question, "verify"), await draw(self._routes(tier)), draw, lead)
        return f"{answer.text}\n\n{answer.note}"

    async def compare(self, question: str, models: Sequence[str] | None = None) -> str:
        draw = partial(self._draw, question, None)
        if models:
            asked = list({route.backend.model: route for route in map(self._named, models)}.values())
            self._require_calls(len(asked), f"Comparing {len(asked)} models")
            return await self._panel.side_by_side(self._asking(question, "compare"), asked, draw)
        answer = await self._panel.compare(self._asking(question, "compare"), await draw(self._routes("light")), draw)
        return f"{answer.text}\n\n{answer.note}".strip()

    def standings(self) -> str:
        return self._melons.in_words()

    @property
    def _keeping(self) -> int:
        """A call for each model that has yet to read this tool's result."""
        return self._scene.turn.depth + 1

    def _require_calls(self, calls: int, what: str) -> None:
        if calls > self.calls_left:
            raise ToolError(f"{what} takes {calls} model calls, and this turn has {self.calls_left} to spare.")

    def _named(self, name: str) -> Route:
        """By its name, with or without its provider, or by a tier's. Naming one gets round no rule about the cloud."""
        config, wanted = self._config(), name.strip().casefold()
        allowed = [route.backend for route in routes(config, "light")]
        every = [Route(tier, backend) for tier, backends in config.models.by_tier().items() for backend in backends]
        found = [route for route in every if wanted in (route.backend.model.casefold(), route.tier)]
        found = found or [route for route in every if route.backend.model.casefold().endswith(f"/{wanted}")]
        if not found:
            names = ", ".join(dict.fromkeys(backend.model for backend in allowed))
            raise ToolError(f"There is no model {shorten(name, 80)}. There are: {names}.")
        if usable := [route for route in found if route.backend in allowed]:
            return usable[0]
        raise ToolError(f"{name} is a cloud model, which joins a local one only if routing.cloud_fallback is true.")

    def _asking(self, question: str, kind: Kind) -> TurnContext:
        return TurnContext(
            replace(self._scene.turn, text=question, entries=[]), model=self._scene.model, routing=Routing(kind)
        )

    def _routes(self, tier: Tier) -> list[Route]:
        return self._pool.ranking.ranked(routes(self._config(), tier, self._scene.model), "quick")

    async def _draw(
        self, prompt: str, temperature: float | None, options: Sequence[Route], depth: Depth | None = None
    ) -> StepResult:
        def build(backend: Backend) -> Request:
            request = Request([Message("user", prompt)], temperature=temperature, effort=depth)
            if request.tokens() > (room := window(backend, self._config())):
                raise ModelError(f"that prompt has about {request.tokens():,} tokens and there is room for {room:,}")
            return request

        route, answer = await self._pool.answer(
            options, build, self._allowance, purpose="delegated", keeping=self._keeping
        )
        return StepResult(answer.text, (), "model", route, answer.cut_off)
