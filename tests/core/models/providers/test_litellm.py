"""The LiteLLM path, over HTTP, against scripted streams of Anthropic's Messages API."""

import json

import pytest

from melian.sdk.testing import Raw, Refusal


def anthropic(*blocks, stop="end_turn"):
    """The events of one streamed message. With no `stop`, the connection drops before its end."""
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": []}
    events = [{"type": "message_start", "message": message | {"usage": {"input_tokens": 1_000, "output_tokens": 1}}}]
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            start, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": block}]
        else:
            start = {"type": "tool_use", "id": f"toolu_{index}", "name": block[0], "input": {}}
            text = json.dumps(block[1]) if block[1] else ""
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in ("", text[:5], text[5:])]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events += [{"type": "ping"}, {"type": "content_block_stop", "index": index}]
    if stop:
        events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 200}})
        events.append({"type": "message_stop"})
    return Raw([f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events])


@pytest.fixture
def claude(melian, model):
    backend = {"model": "anthropic/claude-haiku-4-5", "api_base": model.url.removesuffix("/v1"), "api_key": "sk-mine"}
    melian.configure(models={"light": [backend]})
    return backend


def test_tool_calls_and_cost_through_litellm(melian, model, claude):
    model.say(
        anthropic("One moment.", ("tasks_add", {"title": "milk"}), ("tasks_list", {}), stop="tool_use"),
        anthropic("Added milk."),
    )
    reply = melian.ask("we need milk, put it down on a list")
    assert reply.text == "One moment.\n\nAdded milk."
    assert [result["ok"] for result in reply.results] == [True, True]
    assert reply.chunks[-1]["usage"] == {"calls": 2, "input_tokens": 2_000, "output_tokens": 400}
    assert reply.chunks[-1]["cost"] == pytest.approx(2_000 * 1e-6 + 400 * 5e-6)
    assert model.headers[0]["x-api-key"] == "sk-mine"
    assert "input_schema" in model.requests[0]["tools"][0]
    assert [part["tool_use_id"] for part in model.requests[1]["messages"][-1]["content"]] == ["toolu_1", "toolu_2"]


def test_retry_after_is_honoured_through_litellm(melian, model, claude):
    model.say(Refusal(529, "Overloaded", {"retry-after": "0"}), Refusal(429, "Slow down", {"retry-after": "600"}))
    assert "429" in melian.ask("hello").error
    assert "left alone" in melian.ask("hello").error
    assert len(model.requests) == 2


def test_a_dropped_stream_is_not_taken_for_a_whole_reply(melian, model, claude):
    model.say(anthropic("The answer is ", stop=None), anthropic("Forty-two."))
    assert melian.ask("hello").text == "Forty-two."


def test_litellm_is_not_allowed_a_key_from_the_environment(melian, model, claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ambient")
    melian.configure(models={"light": [{key: value for key, value in claude.items() if key != "api_key"}]})
    model.say(Refusal(401, "invalid x-api-key"))
    assert "Check api_key" in melian.ask("hello").error
    assert "sk-ambient" not in str(model.headers)


def test_an_openai_compatible_server_can_go_through_litellm_too(melian, model):
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "through_litellm": True}]})
    assert melian.ask("hello").text == "OK."
    assert "httpx" not in model.headers[0]["user-agent"]


def test_an_unknown_provider_is_explained(melian):
    melian.configure(models={"light": [{"model": "nonesuch/model"}]})
    assert "provider/model" in melian.ask("hello").error
