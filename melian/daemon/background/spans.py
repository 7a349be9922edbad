"""Turns the meter's records into spans: one for a turn, with its model calls and tools inside it."""

import time
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from melian.config.schema import Telemetry
from melian.models.meter import Measured
from melian.sdk.secrets import read_secret

_SEND_SECONDS = 3
_MOST_OPEN_TURNS = 1_000
_STANDARD_NAMES = {
    "model": "gen_ai.request.model",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "name": "gen_ai.tool.name",
}


class Sender:
    def __init__(self, settings: Telemetry) -> None:
        """May block."""
        endpoint = settings.endpoint + ("" if urlsplit(settings.endpoint).path else "/v1/traces")
        headers = {name: read_secret(value.get_secret_value()) for name, value in settings.headers.items()}
        self._provider = TracerProvider(resource=Resource({"service.name": "melian"}), shutdown_on_exit=False)
        exporter = OTLPSpanExporter(endpoint, headers=headers, timeout=_SEND_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("melian")
        self._parts: dict[int, list[tuple[Measured, int]]] = {}

    def __call__(self, measured: Measured) -> None:
        ended = time.time_ns()
        if measured.turn is None or measured.kind == "turn":
            inside = trace.set_span_in_context(self._send(measured, ended, Context()))
            for part, its_end in self._parts.pop(measured.turn or 0, []):
                self._send(part, its_end, inside)
            return
        self._parts.setdefault(measured.turn, []).append((measured, ended))
        if len(self._parts) > _MOST_OPEN_TURNS:  # of turns that never ended
            del self._parts[next(iter(self._parts))]

    def close(self) -> None:
        self._provider.shutdown()

    def _send(self, measured: Measured, ended: int, parent: Context) -> trace.Span:
        facts = measured.facts
        attributes = {_STANDARD_NAMES.get(name, f"melian.{name}"): value for name, value in facts.items()}
        attributes |= {"melian.turn": measured.turn} if measured.turn else {}
        name = f"{measured.kind} {facts.get('name') or facts.get('model') or ''}".strip()
        began = ended - int(measured.seconds * 1e9)
        span = self._tracer.start_span(name, parent, attributes=attributes, start_time=began)
        if facts.get("ok") is False or facts.get("status") in ("failed", "unknown"):
            span.set_status(trace.StatusCode.ERROR)
        span.end(ended)
        return span
