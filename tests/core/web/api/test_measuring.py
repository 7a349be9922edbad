from http.server import BaseHTTPRequestHandler

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from melian.sdk.testing import Call, Refusal
from melian.web.metrics import MOST_VALUES
from tests.support.serving import LoopbackServer


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def total(found, name, **labels):
    return sum(each.value for each in found if each.name == f"melian_{name}" and labels.items() <= each.labels.items())


def test_metrics_count_what_happened(api, melian, model):
    backend = {"api_base": model.url, "input_usd_per_million": 2, "output_usd_per_million": 10}
    melian.configure(models={"light": [backend | {"model": "openai/first"}, backend | {"model": "openai/second"}]})
    model.say(Call("look", {"name": "sky"}), Refusal(401), "Blue.")
    done = melian.ask("what is up there?").chunks[-1]
    melian.configure(budget={"daily_tokens": 1})
    assert "budget" in melian.ask("and now?").error
    found = samples(api)
    assert (total(found, "turns_total", outcome="ok"), total(found, "turn_seconds_count")) == (1, 2)
    assert total(found, "tokens_total", tier="light", direction="input") == done["usage"]["input_tokens"]
    assert total(found, "cost_usd_total") == pytest.approx(done["cost"]) and done["cost"] > 0
    assert total(found, "tool_calls_total", tool="look", status="ok") == 1
    assert total(found, "fallbacks_total", model="openai/second") >= 1
    assert total(found, "budget_stops_total") >= 1


def test_a_label_has_only_so_many_values(api, melian):
    for number in range(MOST_VALUES + 5):
        melian.daemon.meter.record("tool", None, name=f"remote_{number}", status="ok")
    assert total(samples(api), "tool_calls_total", tool="other") == 5


@pytest.fixture
def collector():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers["x-key"], self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(200)
            self.end_headers()

    with LoopbackServer(Handler) as server:
        yield server.url, received


def test_spans_reach_a_collector_without_any_text_or_a_web_server(collector, melian, model, monkeypatch):
    endpoint, received = collector
    monkeypatch.setenv("COLLECTOR_KEY", "open sesame")
    melian.configure(telemetry={"endpoint": endpoint, "headers": {"x-key": "env:COLLECTOR_KEY"}})
    model.say(Call("tasks_add", {"title": "marmalade"}), "Marmalade is on the list.")
    melian.ask("we need marmalade, I think")
    assert "web" not in melian.data("status")
    melian.stop()

    assert {(path, key) for path, key, _ in received} == {("/v1/traces", "open sesame")}
    sent = b"".join(body for _, _, body in received)
    batches = ExportTraceServiceRequest.FromString(sent).resource_spans
    turn, *parts = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    assert [span.name for span in (turn, *parts)] == [
        "turn",
        "model openai/small",
        "tool tasks_add",
        "model openai/small",
    ]
    assert {(span.trace_id, span.parent_span_id) for span in parts} == {(turn.trace_id, turn.span_id)}
    assert "gen_ai.usage.input_tokens" in {each.key for each in parts[0].attributes}
    assert b"armalade" not in sent


def test_a_missing_secret_stops_only_the_traces(collector, melian):
    melian.configure(telemetry={"endpoint": collector[0], "headers": {"x-key": "env:NO_SUCH"}})
    assert "No traces are being sent" in melian.data("status")["warnings"][0]
    assert melian.ask("hello").text == "OK."
