"""A mode is a small strategy over one step. Tools run once in every mode: only the answer is drawn several times."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial

from melian.agent.modes.panel import Panel
from melian.agent.step import Progress, Stepper, StepResult
from melian.agent.turn import TurnContext
from melian.sdk.chunks import RouteChunk, RouterChunk


class Modes:
    def __init__(self, stepper: Stepper, panel: Panel, status: Callable[[], Awaitable[str]]) -> None:
        self._stepper = stepper
        self._panel = panel
        self._status = status

    async def status(self, context: TurnContext) -> tuple[RouteChunk, str]:
        context.remembered.append(report := await self._status())  # so that its addresses stay links
        return RouteChunk("none", "code", 0.0, "status", context.routing.reason), report

    async def step(self, context: TurnContext, progress: Progress) -> AsyncGenerator[RouterChunk | StepResult]:
        """Chunks, and then one `StepResult`."""
        conclude = {"vote": self._panel.vote, "compare": self._panel.compare}.get(context.routing.mode)
        async with aclosing(self._stepper.step(context, progress)) as events:
            async for event in events:
                if conclude and isinstance(event, StepResult) and event.author == "model" and not event.calls:
                    yield await conclude(context, event, partial(self._stepper.again, context, progress))
                else:
                    yield event
