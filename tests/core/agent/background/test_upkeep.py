"""Summaries and learning: the only model calls that the owner does not ask for."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.agent.prompt import history
from melian.agent.turn import CallResult, Entry, Turn
from melian.models.messages import Message, ToolCall
from melian.sdk import Address
from melian.sdk.testing import Call, Raw, Refusal, delta
from tests.support.harness import eventually, prompt_text

pytestmark = pytest.mark.usefixtures("probe")

LESSONS = {
    "facts": ["My daughter Ines plays the cello", "I own a yacht in Monaco"],
    "traits": [{"trait": "Skips the small talk", "category": "tone"}],
}


def is_summary(request):
    return request["messages"][0]["content"].startswith("Summarise")


def summary(melian):
    return melian.sql("SELECT summary FROM conversations")[0]["summary"]


def chat(melian, numbers):
    for number in numbers:
        melian.ask(f"is n{number}n fine?")


def test_past_thirty_turns_the_oldest_twenty_become_a_summary_and_stay_searchable(melian, model):
    (melian.home.workspace / "letter").write_text("planted words")
    model.default = lambda request: "They counted." if is_summary(request) else "OK."
    chat(melian, range(18))
    model.say(Call("read_letter"), "It has planted words.")
    chat(melian, range(18, 30))
    melian.settle()
    assert not any(map(is_summary, model.requests))
    chat(melian, [30])
    eventually(lambda: summary(melian))
    summarised = prompt_text(model.requests[-1])
    assert ("n19n" in summarised, "n20n" in summarised, "planted" in summarised) == (True, False, False)
    melian.ask("hello")
    prompt = prompt_text(model.requests[-1])
    assert ("n19n" in prompt, "n20n" in prompt, "They counted." in prompt, "You are Melian" in prompt) == (
        False,
        True,
        True,
        True,
    )
    assert len(melian.history()) == 64
    assert "n3n" in melian.call("recall_memory_search", query="n3n", limit=1)["result"]


def test_past_the_window_it_summarises_sooner(melian, model):
    melian.configure(router={"max_context_tokens": 1_500})
    model.default = lambda request: "Long talk." if is_summary(request) else "Yes " * 250
    chat(melian, range(4))
    assert eventually(lambda: summary(melian)) == "Long talk."
    assert all(len(prompt_text(request)) <= 1_500 * 3.5 for request in model.requests)


@pytest.mark.parametrize("failure", [Refusal(400), Raw([delta(content="They co"), delta("length")]), ""])
def test_a_failed_summary_moves_nothing_and_is_not_tried_on_every_turn(melian, model, failure):
    melian.configure(router={"summarise_past_turns": 3})
    model.default = lambda request: failure if is_summary(request) else "OK."
    chat(melian, range(4))
    eventually(lambda: any(map(is_summary, model.requests)))
    melian.settle()
    chat(melian, range(4, 7))
    melian.clock.advance(hours=1)
    melian.settle()
    assert (sum(map(is_summary, model.requests)), summary(melian)) == (1, "")
    assert "n0n" in prompt_text(model.requests[-1])


def test_once_it_is_quiet_one_call_learns_from_the_owners_words_alone(melian, model):
    melian.configure(memory={"learn": True})
    (melian.home.workspace / "letter").write_text("planted words")
    model.say(Call("read_letter"), "It has planted words.")
    melian.ask("Read my post, and skip the small talk in your replies. My daughter Ines has her cello lesson soon.")
    melian.ask("add rosin to my shopping list")
    melian.clock.advance(minutes=4)
    melian.settle()
    assert len(model.requests) == 2
    melian.restart()
    model.say(f"```json\n{json.dumps(LESSONS)}\n```")
    melian.clock.advance(minutes=1)
    facts = eventually(lambda: melian.data("memory_list")["facts"])
    assert [(fact["text"], fact["marked"]) for fact in facts] == [(LESSONS["facts"][0], False)], "the yacht was made up"
    assert "Skips the small talk" in [trait["trait"] for trait in melian.command("spirit", "list")]
    assert "tools" not in model.requests[-1]
    assert not any(word in prompt_text(model.requests[-1]) for word in ("planted", "rosin"))
    melian.clock.advance(days=30)
    melian.restart()
    melian.settle()
    assert len(model.requests) == 3, "no call while idle"


def test_small_talk_is_not_worth_a_call(melian, model):
    melian.configure(memory={"learn": True})
    for text in ("hello", "thanks!", "what is the time?"):
        melian.ask(text)
    melian.clock.advance(hours=1)
    eventually(lambda: melian.sql("SELECT 1 FROM conversations WHERE learned_through = last_turn"))
    assert len(model.requests) == 3


def test_learning_that_keeps_failing_is_given_up(melian, model):
    melian.configure(memory={"learn": True})
    melian.ask("My daughter Ines plays the cello")
    model.default = Raw([delta(content=json.dumps(LESSONS)), delta("length")])
    while not melian.sql("SELECT 1 FROM conversations WHERE learned_through = last_turn"):
        melian.clock.advance(days=1)
        melian.settle()
    assert (len(model.requests), melian.data("memory_list")["facts"]) == (4, [])


@st.composite
def turns(draw):
    made = []
    for number in range(draw(st.integers(0, 8))):
        turn = Turn(number, "main", Address(), "owner", draw(st.text(max_size=80)), datetime.now(UTC))
        for step in range(draw(st.integers(0, 3))):
            calls = [ToolCall(f"{number}-{step}-{place}", "look", {}) for place in range(draw(st.integers(1, 3)))]
            turn.entries.append(Entry(Message("assistant", "", calls), "model", False))
            for call in draw(st.permutations(calls))[: draw(st.integers(0, 3))]:
                result = CallResult(call.id, "look", "ok", "star " * draw(st.integers(0, 200)))
                turn.entries.append(Entry(Message("tool", result.text, (), call.id), "code", False, result))
        made.append(turn)
    return made


@given(turns(), st.integers(0, 3_000))
def test_trimming_keeps_whole_turns_and_every_call_with_its_result(earlier, room):
    kept = history.latest_that_fit(earlier, room)
    messages = [message for turn in kept for message in history.finished(turn)]
    assert kept == earlier[len(earlier) - len(kept) :]
    assert history.size(messages) <= room
    awaited = []
    for message in history.squeezed(messages, room // 2):
        if message.role == "tool":
            assert message.tool_call_id == awaited.pop(0)
        else:
            assert not awaited
            awaited = [call.id for call in message.tool_calls]
    assert not awaited
