"""Ollama, through the daemon, on a stand-in."""

import json

import pytest

from melian.config.schema import Backend
from melian.models.messages import Message, Request
from melian.models.providers.servers import descriptions
from melian.models.providers.servers.ollama import _body
from melian.models.spending.prices import price
from melian.sdk.testing import Call, Refusal
from tests.core.models.providers.ollama import Model, Ollama, Thought
from tests.plugins.vision.samples import photo

ERRAND = "we are low on milk, so it should go on my list"
THINKS = ("completion", "tools", "thinking")


@pytest.fixture
def serve(melian):
    with Ollama() as server:

        def serve(model=None, prefix="ollama_chat", path="", **settings):
            server.models["m"] = model or Model()
            melian.configure(models={"light": [{"model": f"{prefix}/m", "api_base": server.url + path, **settings}]})
            return server

        yield serve


@pytest.mark.parametrize(("prefix", "path"), [("ollama", ""), ("ollama_chat", "/v1"), ("openai", "/v1")])
def test_a_long_question_outlasts_a_tool_call_under_every_prefix(melian, serve, prefix, path):
    ollama = serve(Model(THINKS), prefix, path)
    ollama.say([Thought("A task."), Call("tasks_add", {"title": "milk"})], "Added.")
    assert melian.ask(f"{ERRAND}. {'Nothing more to say. ' * 900}").text == "Added."
    question, step, result = ollama.read[-1][-3:]
    assert ERRAND in question["content"]
    assert (step["thinking"], result["tool_name"]) == ("A task.", "tasks_add")
    assert ollama.loads == [("m", 21_504)]
    assert melian.sql("SELECT output_tokens, cost FROM usage") == [{"output_tokens": 7, "cost": 0}] * 2


def test_a_message_that_cannot_fit_is_never_sent(melian, serve):
    ollama = serve(Model(window=2_048), context_tokens=50_000)
    assert "choose a model with a larger window" in melian.ask("word " * 3_000).error
    assert ollama.requests == []


def test_old_turns_give_way_here_and_not_in_ollama(melian, serve):
    ollama = serve(Model(window=4_096))
    ollama.knows_truncate = False
    for number in range(6):
        assert not melian.ask(f"Part {number}. {'Some more words. ' * 200}").error
    assert ollama.read == [request["messages"] for request in ollama.requests]
    assert melian.sql("SELECT 1 FROM conversations WHERE summary != ''")


def test_a_result_that_is_denser_than_estimated_is_cut_and_the_owner_told(melian, serve):
    ollama = serve(Model(window=4_096))
    ollama.characters_a_token = 2
    (melian.home.workspace / "sums.txt").write_text("1234 5678\n" * 900)
    ollama.say(Call("read_file", {"path": "sums.txt"}), "Figures.")
    reply = melian.ask("read the file sums.txt and tell me what it is about")
    assert reply.text.startswith("Figures.")
    assert "did not fit" in reply.text
    assert any("what it is about" in message["content"] for message in ollama.read[-1])


def test_a_model_that_ollama_passes_on_is_a_cloud_one(melian, serve, add):
    ollama = serve(Model(shown={"remote_host": "https://ollama.com:443"}), "openai", "/v1")
    assert melian.ask("hello there").text == "OK."
    assert melian.sql("SELECT cost FROM usage")[0]["cost"] > 0
    melian.configure(models={"heavy": melian.settings["models"]["light"], "light": []})
    add("light", "small", Refusal(400))
    assert "cloud_fallback" in melian.ask("hello again").error
    assert len(ollama.requests) == 1


@pytest.mark.parametrize("prefix", ["ollama", "ollama_chat"])
def test_only_a_cloud_model_has_a_price(prefix):
    assert price(Backend(model=f"{prefix}/gpt-oss:120b-cloud")).of(1_000) > 0
    assert price(Backend(model=f"{prefix}/deepseek-chat")).of(1_000) == 0


def test_a_model_without_tools_gets_the_compact_profile(melian, serve):
    ollama = serve(Model(("completion",)))

    def fill_in(body):
        if "format" not in body:
            return "OK."
        return json.dumps({"tool": "tasks_add", "args": {"title": "milk"}})

    ollama.say(*[fill_in] * 4)
    assert not melian.ask(ERRAND).error
    assert any("format" in request for request in ollama.requests)
    assert len(ollama.read) == len(ollama.requests)


def test_with_the_full_profile_its_tools_go_in_the_prompt(melian, serve):
    ollama = serve(Model(("completion",)), profile="full")
    ollama.say('<tool_call>{"name": "tasks_add", "arguments": {"title": "milk"}}</tool_call>', "Added.")
    assert melian.ask(ERRAND).text == "Added."
    assert "tasks_add" in ollama.read[0][0]["content"]
    assert [message["role"] for message in ollama.read[1]] == ["system", "user", "assistant", "user"]
    assert "milk" in melian.call("tasks_list")["result"]


@pytest.mark.parametrize(
    ("served", "effort", "think"),
    [
        (Model(), "high", None),
        (Model(THINKS), None, None),
        (Model(THINKS), "none", False),
        (Model(THINKS), "minimal", True),
        (Model(THINKS, family="gptoss"), "none", "low"),
        (Model(THINKS, family="gptoss"), "xhigh", "high"),
    ],
)
def test_the_effort_is_given_as_the_model_takes_it(melian, serve, served, effort, think):
    ollama = serve(served, **({"reasoning_effort": effort} if effort else {}))
    assert melian.ask("hello there").text == "OK."
    assert ollama.requests[0].get("think") == think


def test_an_answer_that_is_all_thoughts_is_the_answer(melian, serve):
    serve(Model(THINKS)).say(Thought("Hello."))
    assert melian.ask("hello there").text == "Hello."


def test_a_model_that_sees_is_sent_the_image(melian, serve, tmp_path):
    ollama = serve(Model(("completion", "tools", "vision")))
    (tmp_path / "a.jpg").write_bytes(photo())
    assert not melian.ask("what is this?", attach=[str(tmp_path / "a.jpg")]).error
    assert ollama.read[0][-1]["images"][0].startswith("/9j/")


def test_a_model_that_is_pulled_later_is_then_asked_about(melian, serve):
    ollama = serve(prefix="openai", path="/v1")
    ollama.models.clear()
    assert "`ollama pull m`" in melian.ask("hello there").error
    ollama.models["m"] = Model(window=8_192)
    assert melian.ask("hello again").text == "OK."
    assert ollama.loads == [("m", 8_192)]


@pytest.mark.parametrize(
    ("heads", "parameters", "window"),
    [(8, "", 21_504), (32, "", 8_192), (8, "num_ctx   12000", 12_000), (8, "num_ctx 2048", 21_504)],
)
def test_the_window_suits_the_memory_and_the_modelfile(heads, parameters, window):
    info = {"block_count": 32, "attention.head_count_kv": heads, "attention.key_length": 128}
    with Ollama() as ollama:
        shown = ollama.show(Model(info=info, shown={"parameters": parameters}))
    assert descriptions.of_ollama(shown, 21_504, 16 * 2**30).usual_tokens == window


def test_a_schemas_references_are_written_out():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    tool = {"function": {"name": "a", "parameters": {"$defs": {"Node": node}, **node}}}
    sent = _body(Backend(model="ollama/m"), "m", Request([Message("user", "hi")], [tool]))["tools"][0]
    assert sent["function"]["parameters"]["properties"]["next"]["properties"] == {"next": {"type": "object"}}


def test_a_model_that_is_not_described_still_gets_a_window_that_holds_the_prompt(melian, serve):
    ollama = serve()
    ollama.show, ollama.knows_truncate = lambda _: {}, False
    assert melian.ask(f"{ERRAND}. {'Nothing more to say. ' * 1_800}").text == "OK."
    assert ollama.loads == [("m", 21_504)] and ollama.read == [ollama.requests[0]["messages"]]
