"""Tiers, retries, failover and the budget, over HTTP."""

import socket
import threading
import time

import pytest

from melian.config.schema import Backend, Config
from melian.models import complexity
from melian.models.messages import Message
from melian.models.routes import is_local, routes
from melian.sdk.testing import Call, Raw, Refusal, ScriptedModel, delta
from tests.support.harness import prompt_text


@pytest.fixture
def second():
    with ScriptedModel("From the second.") as scripted:
        yield scripted


def backend(server, name="small", **more):
    return {"model": f"openai/{name}", "api_base": server.url, **more}


def with_usage(text, **usage):
    return Raw([delta(content=text), delta("stop"), {"choices": [], "usage": usage}, b"data: [DONE]\n\n"])


@pytest.mark.parametrize(
    ("message", "messages", "system", "tools", "expected"),
    [
        ("x" * 500, 5, 2_048, False, 0.0),
        ("x" * 501, 1, 0, False, 0.20),
        ("hi", 6, 0, False, 0.15),
        ("hi", 1, 0, True, 0.15),
        ("why? how?", 1, 0, False, 0.10),
        ("```\nx\n```", 1, 0, False, 0.15),
        ("hi", 1, 2_049, False, 0.10),
        ("```x```", 6, 0, True, 0.45),
        ("??```" + "x" * 500, 6, 2_049, True, 0.85),
    ],
)
def test_the_complexity_score(message, messages, system, tools, expected):
    prompt = [Message("system", "s" * system), *[Message("user", "m")] * messages]
    assert complexity.score(message, prompt, tools_active=tools)[0] == expected


def test_a_score_at_the_threshold_goes_heavy_and_is_taken_before_each_call(melian, model, second):
    melian.configure(models={"heavy": [backend(second, "large")]})
    for _ in range(3):
        melian.ask("hello")
    model.say(Call("tasks_list"))
    reply = melian.ask("```print(1)```")
    assert [(route["tier"], route["score"]) for route in reply.of("route")] == [("light", 0.3), ("heavy", 0.45)]
    assert "code" in reply.of("route")[1]["reason"]
    assert reply.text == "From the second."


def test_the_owners_choice_wins_over_the_score_and_over_failover(melian, model, second):
    melian.configure(models={"heavy": [backend(second, "large")]}, routing={"retries": 0})
    assert "openai/large" in melian.ask("/model LARGE").text
    melian.restart()
    assert melian.ask("hello").of("route")[0]["reason"] == "your choice"
    second.say(Refusal(500))
    assert melian.ask("hello").error
    assert model.requests == []
    assert "Choose one of" in melian.ask("/model enormous").error
    melian.ask("/model auto")
    assert melian.ask("hello").of("route")[0]["model"] == "openai/small"


def test_a_small_window_trims_the_request_and_not_what_is_stored(melian, model, second):
    melian.configure(models={"light": [backend(model, context_tokens=800)], "heavy": [backend(second, "large")]})
    for number in range(8):
        melian.ask(f"line{number} " + "blah " * 60 + "?")
    assert "line0" not in prompt_text(model.requests[-1])
    melian.ask("/model heavy")
    melian.ask("hello")
    assert all(f"line{number}" in prompt_text(second.requests[0]) for number in range(8))


def test_a_retry_waits_as_long_as_retry_after_says(melian, model):
    times = []
    model.default = lambda _: (
        times.append(time.monotonic()) or (Refusal(429, "", {"Retry-After": "1"}) if len(times) == 1 else "Hi.")
    )
    assert melian.ask("hello").text == "Hi."
    assert times[1] - times[0] >= 1


def test_a_long_retry_after_moves_on_and_is_remembered(melian, model, second):
    melian.configure(models={"light": [backend(model), backend(second, "spare")]})
    model.say(Refusal(429, "slow down", {"Retry-After": "600"}))
    assert [melian.ask("hello").text for _ in range(2)] == ["From the second."] * 2
    assert len(model.requests) == 1
    melian.clock.advance(minutes=11)
    assert melian.ask("hello").text == "OK."


def test_retries_are_bounded_and_then_the_next_backend_answers(melian, model, second):
    melian.configure(models={"light": [backend(model), backend(second, "spare")]})
    model.default = Refusal(503, "", {"Retry-After": "0"})
    reply = melian.ask("hello")
    assert len(model.requests) == 3
    assert [route["model"] for route in reply.of("route")] == ["openai/small", "openai/spare"]


@pytest.mark.parametrize("ending", [[], [{"error": {"message": "overloaded"}}], [b'data: {"choices": [{"del']])
def test_a_stream_that_breaks_off_is_retracted(melian, model, ending):
    model.say(Raw([delta(content="The answer is "), seen := threading.Event(), *ending]), "Forty-two.")
    with melian.connect() as connection:
        connection.send("ask", text="hello").until("text")
        seen.set()
        reply = connection.reply()
    assert len(reply.of("retract")) == 1
    assert reply.text == melian.history()[-1][1] == "Forty-two."


@pytest.mark.parametrize(
    ("refusal", "cure"),
    [
        (Refusal(401, "Incorrect key sk-secret-123"), "Check api_key"),
        (Refusal(400, "echo sk-secret-123"), "answered 400"),
        (Refusal(404, "no such model"), "Check the model's name"),
        (Refusal(429, "insufficient_quota"), "needs credit"),
        (Refusal(400, "small does not support tools"), 'profile = "compact"'),
        (Refusal(400, "maximum context length is 4096"), "context_tokens"),
    ],
)
def test_a_refusal_that_will_not_pass_is_explained_and_not_retried(melian, model, refusal, cure):
    melian.configure(models={"light": [backend(model, api_key="sk-secret-123")]})
    model.default = refusal
    error = melian.ask("hello").error
    assert cure in error
    assert "sk-secret" not in error
    assert len(model.requests) == 1


def test_a_dead_or_stalled_model_gives_a_clear_error_and_the_message_is_kept(melian, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = {"model": "openai/dead", "api_base": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"}
        melian.configure(models={"light": [dead, backend(model, stall_seconds=0.2)]}, routing={"retries": 0})
        model.say(Raw([threading.Event()]))
        error = melian.ask("hello").error
    assert "nothing answers at 127.0.0.1" in error
    assert "sent nothing for 0.2 s" in error
    assert melian.history()[0] == ("user", "hello")


def test_a_server_that_refuses_stream_options_or_ignores_stream_still_works(melian, model):
    body = b'{\n "choices": [{"message": {"content": "One\xe2\x80\xa8body."}, "finish_reason": "stop"}]\n}'
    model.say(Refusal(400, "unknown field stream_options"), Raw([body]))
    assert melian.ask("hello").text == "One\u2028body."
    assert "stream_options" not in model.requests[1]


def test_a_local_model_falls_back_to_the_cloud_only_if_allowed():
    tiers = {"light": [{"model": "ollama_chat/small"}], "heavy": [{"model": "anthropic/large"}]}
    order = lambda tier, **routing: [route.tier for route in routes(Config(models=tiers, routing=routing), tier)]  # noqa: E731
    assert order("light") == ["light"]
    assert order("light", cloud_fallback=True) == ["light", "heavy"]
    assert order("heavy") == order("coder") == ["heavy", "light"]
    assert is_local(Backend(model="openai/x", api_base="http://192.168.1.4:8000/v1"))
    assert not is_local(Backend(model="openai/x", api_base="https://models.example.com/v1"))
    assert not is_local(Backend(model="ollama_chat/gpt-oss:120b-cloud"))
    assert not is_local(Backend(model="openai/glm-4.6:cloud", api_base="http://localhost:11434/v1"))


def test_a_key_in_the_environment_is_used_only_when_named(melian, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")
    melian.ask("hello")
    assert "authorization" not in model.headers[0]
    melian.configure(models={"light": [backend(model, api_key="env:OPENAI_API_KEY")]})
    melian.ask("hello")
    assert model.headers[1]["authorization"] == "Bearer sk-ambient"
    melian.configure(models={"light": [backend(model, api_key="env:NOT_SET")]})
    assert "env:NOT_SET is missing" in melian.ask("hello").error


def test_usage_and_cost_are_recorded_for_each_call(melian, model):
    melian.configure(models={"light": [backend(model, input_usd_per_million=2, output_usd_per_million=10)]})
    model.say(with_usage("Hi.", prompt_tokens=1_000, completion_tokens=100))
    done = melian.ask("hello").chunks[-1]
    assert done["usage"] == {"calls": 1, "input_tokens": 1_000, "output_tokens": 100}
    assert done["cost"] == pytest.approx(0.003)
    assert melian.ask("hello").chunks[-1]["usage"]["input_tokens"] > 100, "estimated when the server gives none"


@pytest.mark.parametrize(
    ("stated", "cost"),
    [
        ({}, 0.0075),
        ({"input_usd_per_million": 1}, 0.0035),
        ({"input_usd_per_million": 0, "output_usd_per_million": 0}, 0),
    ],
)
def test_a_cloud_model_with_no_known_price_counts_at_a_cautious_one(melian, model, in_the_cloud, stated, cost):
    melian.configure(budget={"daily_usd": cost + 0.0001}, models={"light": [backend(model, **stated)]})
    model.say(with_usage("Hi.", prompt_tokens=1_000, completion_tokens=100))
    assert melian.ask("hello").chunks[-1]["cost"] == pytest.approx(cost)
    assert ("budget.daily_usd" in (melian.ask("hello").error or "")) == bool(cost)


def test_an_unlisted_model_on_the_owners_machine_is_free(melian):
    assert melian.ask("hello").chunks[-1]["cost"] == 0


def test_a_known_model_is_priced_from_the_list_with_its_cache_discount(melian, model):
    melian.configure(models={"light": [backend(model, "gpt-4o-mini")]})
    model.say(
        with_usage(
            "Hi.", prompt_tokens=200_000, completion_tokens=100_000, prompt_tokens_details={"cached_tokens": 100_000}
        )
    )
    assert melian.ask("hello").chunks[-1]["cost"] == pytest.approx(0.015 + 0.0075 + 0.06)


@pytest.mark.parametrize(
    ("limits", "key"), [({"daily_tokens": 5_000}, "daily_tokens"), ({"daily_usd": 0.005}, "daily_usd")]
)
def test_the_budget_is_checked_before_each_call_and_renews_at_midnight(melian, model, limits, key):
    melian.configure(budget=limits, models={"light": [backend(model, input_usd_per_million=1)]})
    model.say(with_usage("Hi.", prompt_tokens=4_990, completion_tokens=1))
    melian.ask("hello")
    melian.restart()
    assert f"budget.{key}" in melian.ask("hello").error
    assert len(model.requests) == 1
    assert melian.ask("add milk to my list").text.startswith("Added")
    melian.clock.advance(hours=14)
    assert melian.ask("hello").text == "OK."
