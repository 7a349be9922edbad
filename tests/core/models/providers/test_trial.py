"""What `melian setup` and `melian doctor` learn of a model, and what other servers tell of theirs."""

import json
import tomllib
from http.server import BaseHTTPRequestHandler

import pytest

from melian.config.schema import Backend
from melian.models.providers.trial import try_out
from melian.sdk.testing import Call, Raw, Refusal, delta
from tests.core.cli.maintenance.test_doctor import examine
from tests.core.models.providers.ollama import Model, Ollama
from tests.support.serving import LoopbackServer

CALL = Call("door_code", {"door": "garden"})
THINKING = Raw([delta("length", content="<think>First")])


@pytest.mark.parametrize(
    ("replies", "said", "failed"),
    [
        ([CALL, "It is 4817."], "calls a tool and answers from its result", False),
        (["I cannot know."], "did not call a tool", False),
        ([Call("open_door")], "malformed", False),
        ([CALL, "No idea."], "did not answer from the tool's result", False),
        ([CALL, *[Refusal(400, "unknown role")] * 8], "second step", True),
        ([Refusal(401)], "refused the key", True),
        ([THINKING, THINKING], "spent all its tokens on thinking", True),
        ([THINKING, CALL, "4817"], "calls a tool and answers", False),
    ],
)
def test_each_outcome_is_put_in_plain_words(model, replies, said, failed):
    model.say(*replies)
    outcome = try_out(Backend(model="openai/small", api_base=model.url))
    assert (said in outcome.text, outcome.failed) == (True, failed), outcome


def test_the_compact_profile_is_tried_with_a_schema(model):
    backend = Backend(model="openai/small", api_base=model.url, profile="compact")
    model.say('{"door": "garden"}', "4817")
    assert not try_out(backend).cure
    assert ("response_format" in model.requests[0], "tools" in model.requests[0]) == (True, False)
    assert "not in the JSON" in try_out(backend).text


def test_doctor_tells_what_is_wrong_with_each_of_ollamas_models(unstarted, cli):
    models = {"tiny": Model(window=2_048), "plain": Model(("completion",)), "vectors": Model(("embedding",))}
    with Ollama(**models) as ollama:
        ollama.say(*[lambda body: '{"door": "garden"}' if "format" in body else "4817"] * 3)
        listed = [{"model": f"ollama/{name}", "api_base": ollama.url} for name in [*models, "absent"]]
        unstarted.configure(models={"light": listed})
        status, faults, findings = examine(cli)
    assert status == 1
    for words in ("2,048 tokens, which is too small", "`ollama pull absent`", "only makes embeddings"):
        assert words in faults["models"]
    assert any(each["state"] == "note" and "cannot call tools" in each["text"] for each in findings)


def test_doctor_spends_nothing_past_the_budget(unstarted, model, cli):
    unstarted.configure(models={"light": [{"model": "openai/a:cloud", "api_base": model.url}]}, budget={"daily_usd": 0})
    assert any("budget is spent" in each["text"] for each in examine(cli)[2])
    assert model.requests == []


def test_setup_gives_the_compact_profile_to_a_server_that_refuses_tools(spawned, model):
    model.default = lambda body: Refusal(400, "tools need --jinja") if "tools" in body else '{"door": "garden"}'
    assert spawned.cli("setup", input=f"5\n{model.url}\nbig\n\nSam\n").returncode == 0
    assert tomllib.loads(spawned.home.config.read_text())["models"]["light"][0]["profile"] == "compact"


LOADED = {"id": "m", "type": "llm", "max_context_length": 32_768, "loaded_context_length": 2_000}


@pytest.mark.parametrize(
    ("path", "answer", "said"),
    [
        ("/props", {"default_generation_settings": {"n_ctx": 2_000}}, "1,500. Send less at a time, or start llama.cpp"),
        ("/v1/models", {"data": [{"id": "m", "max_model_len": 2_000}]}, "1,500. Send less at a time, or start vLLM"),
        ("/api/v0/models", {"data": [LOADED]}, "1,500. Send less at a time, or load the model in LM Studio"),
        ("/api/v0/models", {"data": [{"id": "m", "max_context_length": 32_768}]}, "room for 3,072"),
    ],
)
def test_other_servers_tell_their_windows(melian, path, answer, said):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200 if self.path == path else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer if self.path == path else {"error": "no such path"}).encode())

    with LoopbackServer(Handler) as server:
        melian.configure(models={"light": [{"model": "openai/m", "api_base": f"{server.url}/v1"}]})
        assert said in melian.ask("word " * 3_000).error
