"""Asks a model: within the budget, with retries, and then on to the next backend."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

import structlog

from melian.config.schema import Backend, Config
from melian.models.drawing import draw
from melian.models.handover import handed_to, signed
from melian.models.messages import NEVER_ANSWERED, Completion, ModelError, Request
from melian.models.meter import Meter
from melian.models.providers.assembler import Assembler
from melian.models.providers.transports import Transports
from melian.models.ranking.health import Observed
from melian.models.ranking.order import Ranking
from melian.models.routes import Route, is_local, routes
from melian.models.spending.allowance import Allowance, OutOfTime
from melian.models.spending.budget import Budget, BudgetSpent
from melian.models.spending.prices import price
from melian.sdk.host.clock import Clock
from melian.sdk.host.drawing import ImageModel
from melian.sdk.retrying import Backoff, Cooldown
from melian.store.model_use import Usage

_BACKGROUND_SECONDS = 900.0
_LONGEST_RETRY_WAIT = 30.0
_FIRST_RETRY_WAIT = timedelta(seconds=0.5)
_STALL_SECONDS = 90.0
_LOCAL_STALL_SECONDS = 240.0  # a small machine reads a long prompt in silence
_THINKING_STALL_SECONDS = 240.0
_EMBEDDED_STALL_SECONDS = 600.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Attempt:
    """A call begins. Any text from an earlier attempt is void."""

    route: Route


ModelEvent = Attempt | str | Completion
Build = Callable[[Backend], Request]


@dataclass
class Pool:
    _transports: Transports
    ranking: Ranking
    _budget: Budget
    _meter: Meter
    _clock: Clock
    _config: Callable[[], Config]
    _lone_tags: dict[Backend, str] = field(default_factory=dict, init=False)
    """For a model whose template opens its thoughts, the tag that closes them."""

    async def survey(self) -> None:
        """Have the owner's servers say what their models are, before any is chosen."""
        await self._transports.survey.of_all()

    async def stream(
        self, options: Sequence[Route], build: Build, allowance: Allowance, *, purpose: str, keeping: int = 0
    ) -> AsyncGenerator[ModelEvent]:
        """Text as it comes, and a `Completion` last. Each backend gets a request built to fit it."""
        allowance.take_a_call(keeping)
        failures: list[str] = []
        for route in options:
            if route is not options[0]:
                self._meter.record("fallback", allowance.turn, model=route.backend.model)
            for attempt in range(self._config().routing.retries + 1):
                try:
                    await self._transports.survey.of(route.backend)
                    async with aclosing(self._asked(route, build(route.backend), allowance, purpose)) as events:
                        async for event in events:
                            yield event
                    return
                except BudgetSpent:
                    self._meter.record("budget_stop", allowance.turn)
                    if route is options[-1] and not failures:
                        raise
                    if route is options[-1]:
                        failures.append(f"{route.backend.model} would pass today's budget.")
                    break
                except ModelError as error:
                    log.warning("model_failed", model=route.backend.model, error=str(error))
                    if not await self._waited_to_retry(route, error, attempt, allowance, last=route is options[-1]):
                        failures.append(f"{route.backend.model} failed: {error}.")
                        break
        raise ModelError(" ".join(failures) + self._cloud_hint(options))

    async def answer(
        self, options: Sequence[Route], build: Build, allowance: Allowance, *, purpose: str, keeping: int = 0
    ) -> tuple[Route, Completion]:
        """A whole reply, and who gave it."""
        events = [event async for event in self.stream(options, build, allowance, purpose=purpose, keeping=keeping)]
        route = next(event.route for event in reversed(events) if isinstance(event, Attempt))
        return route, next(event for event in events if isinstance(event, Completion))

    async def complete(self, build: Build, *, purpose: str, options: Sequence[Route] = ()) -> Completion:
        """One call for background work: a light one, unless `options` says otherwise."""
        await self.survey()
        ranked = self.ranking.ranked(options or routes(self._config(), "light"), purpose)
        return (await self.answer(ranked, build, Allowance.of(None, _BACKGROUND_SECONDS, calls=1), purpose=purpose))[1]

    async def draw(self, model: ImageModel, prompt: str, size: str) -> bytes | str:
        return await draw(self._budget, model, prompt, size)

    async def _waited_to_retry(
        self, route: Route, error: ModelError, attempt: int, allowance: Allowance, *, last: bool
    ) -> bool:
        backoff = Backoff(_FIRST_RETRY_WAIT, failures=attempt + 1)
        wait = backoff.wait.total_seconds() if error.retry_after is None else error.retry_after
        worth_it = attempt < self._config().routing.retries and (last or not self.ranking.is_open(route.backend))
        if error.passing and worth_it and wait <= min(_LONGEST_RETRY_WAIT, allowance.seconds()):
            await asyncio.sleep(wait)
            return True
        if error.retry_after:
            self.ranking.health(route.backend).retry_after = Cooldown(self._clock.now(), timedelta(seconds=wait))
        return False

    async def _asked(
        self, route: Route, request: Request, allowance: Allowance, purpose: str
    ) -> AsyncGenerator[ModelEvent]:
        """One call, or two if the model turns out to think, and spent the request's limit on that."""
        backend, request = route.backend, handed_to(route.backend, request)
        while True:
            async with aclosing(self._call(route, request, allowance, purpose)) as events:
                async for event in events:
                    if isinstance(event, Completion):
                        completion = event
                    else:
                        yield event
            if not self._transports.negotiator.ran_out_thinking(backend, request, completion):
                break
        if completion.cut_off and completion.reasoning and not (completion.text.strip() or completion.calls):
            raise ModelError(NEVER_ANSWERED)
        yield signed(completion, backend)

    async def _call(
        self, route: Route, request: Request, allowance: Allowance, purpose: str
    ) -> AsyncGenerator[ModelEvent]:
        backend, now, health = route.backend, self._clock.now(), self.ranking.health(route.backend)
        if left := health.retry_after.left(now).total_seconds():
            why = f"it asked to be left alone for another {math.ceil(left)} s"
            raise ModelError(why, passing=True, retry_after=left)
        health.under_way += 1
        try:
            estimate = request.tokens()
            with self._budget.reserve(await self._budget.today(), estimate, price(backend).of(estimate)):
                yield Attempt(route)
                started = time.monotonic()
                await self._transports.prepare(backend)
                allowance.deadline += time.monotonic() - started
                async with aclosing(self._metered(route, request, estimate, allowance, purpose)) as events:
                    async for event in events:
                        yield event
        except (ModelError, OutOfTime):  # or one that hangs past the turn's end would stay untried, and so first
            self.ranking.observe(backend, Observed(False, 0, 0))
            raise
        finally:
            health.under_way -= 1

    async def _metered(
        self, route: Route, request: Request, estimate: int, allowance: Allowance, purpose: str
    ) -> AsyncGenerator[str | Completion]:
        backend, assembler = route.backend, Assembler.of(request, self._lone_tags.get(route.backend, ""))
        started, latency, ok = time.monotonic(), 0.0, False
        try:
            async with aclosing(self._transports.chunks(backend, request)) as arrivals:
                while chunks := await _next(arrivals, backend, request, allowance):
                    latency = latency or time.monotonic() - started
                    if text := "".join(map(assembler.feed, chunks)):
                        yield text
            if not assembler.finished:
                raise ModelError("its reply broke off", passing=True)
            rest_of_text, completion = assembler.finish()
            ok = True
            if not request.schema:  # a form leaves no room for thoughts
                self._lone_tags[backend] = assembler.lone_tag
        finally:
            figures, seconds = _figures(assembler, backend, estimate), time.monotonic() - started
            usage = Usage(allowance.turn, purpose, route.tier, backend.model, *figures, seconds, ok)
            self._meter.record("model", **asdict(usage))
            await self._budget.record(usage)
        # Over a second at least, since a reply of a few words says little about speed.
        self.ranking.observe(backend, Observed(True, latency, usage.output_tokens / max(seconds - latency, 1)))
        if rest_of_text:
            yield rest_of_text
        yield completion

    def _cloud_hint(self, tried: Sequence[Route]) -> str:
        config = self._config()
        has_cloud = any(not is_local(backend) for tier in config.models.by_tier().values() for backend in tier)
        if has_cloud and not config.routing.cloud_fallback and is_local(tried[0].backend):
            return " To let a cloud model stand in for a local one, set routing.cloud_fallback = true."
        return ""


async def _next(
    arrivals: AsyncGenerator[list[Any]], backend: Backend, request: Request, allowance: Allowance
) -> list[Any] | None:
    usual = (
        _EMBEDDED_STALL_SECONDS if backend.embedded else _LOCAL_STALL_SECONDS if is_local(backend) else _STALL_SECONDS
    )
    if (request.effort or backend.reasoning_effort) in ("high", "xhigh", "max"):  # it may think in silence
        usual = max(usual, _THINKING_STALL_SECONDS)
    patience, left = backend.stall_seconds or usual, allowance.seconds()
    try:
        if left <= 0:
            raise TimeoutError
        async with asyncio.timeout(min(patience, left)):
            return await anext(arrivals, None)
    except TimeoutError:
        if left <= patience:
            raise OutOfTime(f"{backend.model} did not finish in time") from None
        raise ModelError(f"it sent nothing for {patience:g} s. If it is just slow, raise its stall_seconds") from None


def _figures(assembler: Assembler, backend: Backend, estimate: int) -> tuple[int, int, float]:
    """Tokens in, tokens out and cost: the provider's own figures, or estimates where it gave none."""

    def reported(source: Any, key: str) -> float:
        value = source.get(key) if isinstance(source, dict) else None
        return value if isinstance(value, int | float) and 0 < value < 1e9 else 0

    usage = assembler.usage
    answered = assembler.size or assembler.finished
    sent = int(reported(usage, "prompt_tokens")) or (estimate if answered else 0)
    received = int(reported(usage, "completion_tokens")) or math.ceil(assembler.size / 4)
    if reported(usage, "prompt_tokens"):  # Gemini and xAI count thinking only in the total
        received = max(received, int(reported(usage, "total_tokens")) - sent)
    details = usage.get("prompt_tokens_details")
    read = reported(details, "cached_tokens") or reported(usage, "prompt_cache_hit_tokens")
    read = read or reported(usage, "cached_tokens")  # as OpenAI, DeepSeek and Kimi name it
    written = reported(details, "cache_write_tokens") or reported(usage, "cache_creation_input_tokens")
    return sent, received, reported(usage, "cost") or price(backend).of(sent, received, int(read), int(written))
