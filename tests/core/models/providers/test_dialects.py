"""Each provider's parameters, limits, prices and errors."""

import json

import pytest

from melian.config.schema import Backend
from melian.models.messages import Message, ModelError, Request, ToolCall, object_schema
from melian.models.providers.dialect.quirks import expected
from melian.models.providers.openai_compatible import base_url
from melian.sdk.testing import Call, Raw, Refusal, delta
from tests.plugins.vision.samples import photo
from tests.support.harness import eventually
from tests.support.providers.anthropic import Anthropic
from tests.support.providers.chat import DeepSeek, GeminiAsOpenAI, Kimi, Mistral, OpenRouter
from tests.support.providers.gemini import Gemini
from tests.support.providers.openai import OpenAI
from tests.support.providers.stand_in import named_events

LIST = Call("tasks_list")
ERRAND = "which of my tasks would you start with?"


def complete(melian, messages=(), **fields):
    request = Request(messages or [Message("system", "Sort it."), Message("user", "a note")], **fields)
    return melian.run(melian.daemon.pool.complete(lambda _: request, purpose="plugin"))


def unlisted(kind):
    provider = kind("tomorrow")
    provider.prefix = "openai/"
    return provider


@pytest.mark.parametrize(
    ("kind", "name", "effort", "sent"),
    [
        (OpenAI, "gpt-5.6", "high", '"reasoning": {"effort": "high"}'),
        (OpenAI, "gpt-5.6", "minimal", '"reasoning": {"effort": "low"}'),
        (OpenAI, "gpt-5.4", "low", '"reasoning": {"effort": "low"}'),
        (OpenAI, "gpt-5.4", "none", '"reasoning_effort": "none"'),
        (OpenAI, "gpt-9", "max", '"reasoning": {"effort": "xhigh"}'),
        (Anthropic, "claude-haiku-4-5", "medium", '"budget_tokens": 2048'),
        (Anthropic, "claude-sonnet-5", "High", '"effort": "high"'),
        (Anthropic, "claude-sonnet-5", "none", '"thinking": {"type": "disabled"}'),
        (Gemini, "gemini-3.5-flash", "low", '"thinkingLevel": "low"'),
        (DeepSeek, "deepseek-v4-pro", "max", '"reasoning_effort": "max"'),
        (DeepSeek, "deepseek-v4-pro", "none", '"thinking": {"type": "disabled"}'),
        (Kimi, "kimi-k3", "none", '"reasoning_effort": "low"'),
        (OpenRouter, "anthropic/claude-sonnet-5", "low", '"reasoning": {"effort": "low"}'),
        (Mistral, "mistral-small-latest", "medium", '"reasoning_effort": "high"'),
    ],
)
def test_the_effort_is_put_in_the_providers_terms(melian, use, kind, name, effort, sent):
    provider = use(kind(name), reasoning_effort=effort)
    assert melian.ask(ERRAND).text == "OK."
    assert sent in json.dumps(provider.requests[0])


def test_an_effort_is_left_out_for_a_model_that_has_none(melian, model):
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "reasoning_effort": "low"}]})
    model.say(Refusal(400, "Unrecognized request argument supplied: reasoning_effort"))
    assert [melian.ask("hello").text, melian.ask("good day").text] == ["OK.", "OK."]
    assert ["reasoning_effort" in request for request in model.requests] == [True, False, False]


def test_a_remedy_that_did_not_help_is_forgotten(melian, model):
    model.say(*[Refusal(400, "bad input near stream_options")] * 2)
    assert "bad input" in melian.ask("hello").error
    assert melian.ask("good day").text == "OK."
    assert ["stream_options" in request for request in model.requests] == [True, False, True]


@pytest.mark.parametrize(
    ("model", "responses"),
    [("gpt-5.4-mini", True), ("gpt-6-sol", True), ("o3", True), ("gpt-4o-mini", False), ("gpt-3.5-turbo", False)],
)
def test_at_openai_itself_a_reasoning_model_is_asked_through_responses(model, responses):
    backend = Backend(model=f"openai/{model}")
    assert expected(backend, base_url(backend)).responses == responses


def test_responses_are_not_stored_and_keep_optional_arguments_phases_and_images(melian, use, tmp_path):
    openai = use(OpenAI("gpt-5.6"))
    (tmp_path / "a.jpg").write_bytes(photo())
    openai.say(["One moment.", LIST], "None.")
    assert melian.ask(ERRAND, attach=[str(tmp_path / "a.jpg")]).text == "One moment.\n\nNone."
    request = openai.requests[1]
    assert (request["store"], {tool["strict"] for tool in request["tools"]}) == (False, {False})
    question, *work = request["input"][1:]
    assert question["content"][1]["image_url"].startswith("data:image/jpeg")
    assert [item.get("phase", item["type"]) for item in work] == [
        *("reasoning", "commentary", "function_call", "function_call_output")
    ]


def test_a_proxy_without_responses_is_asked_with_reasoning_off(melian, use):
    proxy = use(OpenAI("gpt-5.6"))
    proxy.has_responses = False
    proxy.say(LIST, "None.")
    assert melian.ask(ERRAND).text == "None."
    assert len(proxy.refusals) == 2


def test_a_refusal_is_the_reply_and_a_failure_is_tried_again(melian, use):
    openai = use(OpenAI("gpt-5.6"))
    words = {"type": "response.refusal.delta", "output_index": 0, "delta": "I cannot help with that."}
    failed = {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oops"}}}
    streams = [[words], [failed], [words, {"type": "response.completed", "response": {}}]]
    openai.say(*(Raw(named_events(events)) for events in streams))
    assert melian.ask("hello").text == "I cannot help with that."
    assert len(openai.requests) == 3


def test_a_reply_that_a_filter_blocked_says_so(melian, model):
    model.say(Raw([delta("content_filter")]))
    assert "content filter" in melian.ask("hello").error


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (OpenAI, "gpt-5.6"),
        (OpenAI, "gpt-5.5"),
        (Anthropic, "claude-sonnet-5"),
        (Anthropic, "claude-haiku-4-5"),
        (Gemini, "gemini-flash-latest"),
        (DeepSeek, "deepseek-v4-flash"),
        (Kimi, "kimi-k2.6"),
    ],
)
def test_a_small_limit_a_temperature_and_a_schema_are_no_obstacle(melian, use, kind, name):
    provider = use(kind(name), reasoning_effort="medium")
    provider.say('{"kind": "idea"}')
    said = complete(melian, schema=object_schema({"kind": {"type": "string"}}), max_tokens=50, temperature=0)
    assert (said.text, provider.refusals, len(provider.requests)) == ('{"kind": "idea"}', [], 1)
    assert "kind" in json.dumps(provider.requests[0])


@pytest.mark.parametrize("kind", [OpenAI, DeepSeek, Kimi])
def test_nor_are_they_for_a_model_that_no_list_knows(melian, use, kind):
    provider = use(unlisted(kind))
    provider.default = "{}"
    fields = {"schema": object_schema({}), "max_tokens": 50, "temperature": 0}
    assert complete(melian, **fields).text == "{}"
    before = len(provider.refusals), len(provider.requests)
    assert complete(melian, **fields).text == "{}"
    assert (len(provider.refusals), len(provider.requests) - 1) == before
    assert len(melian.sql("SELECT 1 FROM usage")) == 3, "the call that was spent on thinking is paid for"


def test_the_owners_limit_holds_for_thinking_too(melian, use):
    provider = use(DeepSeek("deepseek-v4-flash"), max_output_tokens=100)
    with pytest.raises(ModelError, match="spent all its tokens on thinking"):
        complete(melian, max_tokens=50)
    assert [request["max_tokens"] for request in provider.requests] == [100]


def test_a_thinking_model_can_write_a_summary(melian, use):
    use(unlisted(DeepSeek))
    melian.configure(router={"summarise_past_turns": 3})
    for word in ("one", "two", "three", "four"):
        melian.ask(f"the next word is {word}")
    eventually(lambda: melian.sql("SELECT 1 FROM conversations WHERE summary = 'OK.'"))


@pytest.mark.parametrize("known", [True, False])
def test_mistral_is_not_sent_an_image_straight_after_a_result(melian, use, known):
    mistral = use(Mistral("mistral-small-latest") if known else unlisted(Mistral), vision=True)
    (melian.home.workspace / "a.jpg").write_bytes(photo())
    step = Message("assistant", "", [ToolCall("call_1", "screenshot", {})])
    result = Message("tool", "Saved.", tool_call_id="call_1", files=["a.jpg"])
    assert complete(melian, melian.daemon.images.shown([Message("user", "Look."), step, result])).text == "OK."
    assert [message["role"] for message in mistral.requests[0]["messages"][-3:]] == ["tool", "assistant", "user"]
    assert len(mistral.refusals) == (not known)


@pytest.mark.parametrize(("kind", "name"), [(Anthropic, "claude-sonnet-5"), (OpenRouter, "anthropic/claude-sonnet-5")])
def test_claude_is_told_what_to_cache(melian, use, kind, name):
    claude = use(kind(name))
    claude.say("Hello.", LIST, "None.")
    melian.ask("hello")
    melian.ask(ERRAND)
    request = claude.requests[-1]
    parts = (
        [request["system"]] * ("system" in request) + request["messages"] if kind is Anthropic else request["messages"]
    )
    assert ["cache_control" in json.dumps(part) for part in parts] == [True, False, True, False, False, True]


@pytest.mark.parametrize(
    ("own_price", "times"), [({}, 1), ({"input_usd_per_million": 2, "output_usd_per_million": 10}, 2)]
)
def test_cache_writes_and_reads_are_priced(melian, use, own_price, times):
    claude = use(Anthropic("claude-haiku-4-5"), **own_price)
    claude.usage = {"cache_creation_input_tokens": 20_000, "cache_read_input_tokens": 100_000}
    melian.ask("hello")
    (used,) = melian.data("usage_by_day", days=1)[0]["models"]
    assert used["input_tokens"] == 121_000
    assert used["cost"] == pytest.approx(times * (1_000 + 20_000 * 1.25 + 100_000 * 0.1 + 100 * 5) / 1e6)


@pytest.mark.parametrize("kind", [Gemini, GeminiAsOpenAI])
def test_geminis_delay_is_read_from_the_body(melian, use, kind):
    gemini = use(kind("gemini-flash-latest"))
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "47s"}]
    error = {"error": {"code": 429, "message": "Over quota.", "status": "RESOURCE_EXHAUSTED", "details": details}}
    gemini.say(Refusal(429, body=error if kind is Gemini else [error]))
    assert "429" in melian.ask("hello").error
    assert "another 47 s" in melian.ask("hello").error
    melian.clock.advance(seconds=48)
    assert (melian.ask("hello").text, len(gemini.requests)) == ("OK.", 2)


def test_an_empty_answer_and_a_made_up_name_are_sent_back_in_a_form_that_is_accepted(melian, use):
    mistral = use(Mistral("mistral-small-latest"))
    assert complete(melian, [Message("user", "Go."), Message("assistant", ""), Message("user", "Well?")]).text == "OK."
    mistral.say(Call("tasks.list all"), "Sorry.")
    assert (melian.ask(ERRAND).text, mistral.refusals) == ("Sorry.", [])


def test_thinking_that_is_only_in_the_total_is_counted(melian, use):
    use(GeminiAsOpenAI("gemini-3.5-flash")).usage = {"total_tokens": 1_900}
    assert melian.ask("hello").chunks[-1]["usage"]["output_tokens"] == 900


@pytest.mark.parametrize("first", [Refusal(400, "'messages' is a required property"), "Misread."])
def test_a_server_that_takes_any_path_for_a_chat_is_asked_for_one(melian, model, first):
    melian.configure(models={"light": [{"model": "openai/gpt-5.6", "api_base": model.url}]})
    model.say(first)
    assert [melian.ask("hello").text, melian.ask("good day").text] == ["OK.", "OK."]
    assert ["messages" in request for request in model.requests] == [False, True, True]


def test_anthropics_address_may_end_in_v1_and_its_errors_are_in_its_own_words(melian, use):
    provider = Anthropic("claude-haiku-4-5")
    provider.path = "/v1"
    use(provider).say("Hello.", Refusal(400, "That isn't allowed"))
    assert (melian.ask("hello").text, provider.headers[0][":path"]) == ("Hello.", "/v1/messages")
    assert melian.ask("good day").error.endswith("it answered 400 (That isn't allowed).")
