"""The meter's records, counted for Prometheus."""

from collections import defaultdict
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from starlette.requests import Request
from starlette.responses import Response

from melian.models.meter import Measured

MOST_VALUES = 200  # of one label; the rest count as "other"
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        counter = partial(Counter, namespace="melian", registry=self._registry)
        histogram = partial(Histogram, namespace="melian", registry=self._registry, buckets=_SECONDS)
        self._turns = counter("turns", "Turns ended", ["origin", "channel", "outcome"])
        self._turn_seconds = histogram("turn_seconds", "Time taken by a turn", ["origin"])
        self._calls = counter("model_calls", "Calls to a model", ["tier", "model", "purpose", "outcome"])
        self._model_seconds = histogram("model_seconds", "Time taken by a model call", ["tier", "model"])
        self._tokens = counter("tokens", "Tokens read and written", ["tier", "model", "direction"])
        self._cost = counter("cost_usd", "Spending in US dollars", ["tier", "model"])
        self._tools = counter("tool_calls", "Calls to a tool", ["tool", "status"])
        self._tool_seconds = histogram("tool_seconds", "Time taken by a tool", ["tool"])
        self._fallbacks = counter("fallbacks", "Times that a model was tried after another failed", ["model"])
        self._budget_stops = counter("budget_stops", "Calls refused for the day's budget")

    def observe(self, measured: Measured) -> None:
        facts = measured.facts
        outcome = "ok" if facts.get("ok") else "error"

        def label(name: str) -> str:
            value, seen = str(facts.get(name, "")), self._seen[name]
            if len(seen) < MOST_VALUES:
                seen.add(value)
            return value if value in seen else "other"

        match measured.kind:
            case "turn":
                self._turns.labels(label("origin"), label("channel"), outcome).inc()
                self._turn_seconds.labels(label("origin")).observe(measured.seconds)
            case "model":
                model = label("tier"), label("model")
                self._calls.labels(*model, label("purpose"), outcome).inc()
                self._model_seconds.labels(*model).observe(measured.seconds)
                self._cost.labels(*model).inc(float(facts["cost"]))
                for direction in ("input", "output"):
                    self._tokens.labels(*model, direction).inc(float(facts[f"{direction}_tokens"]))
            case "tool":
                self._tools.labels(label("name"), label("status")).inc()
                self._tool_seconds.labels(label("name")).observe(measured.seconds)
            case "fallback":
                self._fallbacks.labels(label("model")).inc()
            case "budget_stop":
                self._budget_stops.inc()

    async def show(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type="text/plain; version=0.0.4")
