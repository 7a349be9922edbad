"""The compact profile: on a scripted model for its rules, and on the real 135M model for the whole path."""

import json

import pytest

from melian.sdk.text import estimate_tokens
from tests.support.harness import prompt_text

SMALL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def compact(melian, model):
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": "compact"}]})
    return melian


def choices(request):
    options = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return [option["properties"]["tool"]["const"] for option in options]


def test_the_model_may_decline_unless_the_wording_is_a_tools_own_cue(compact, model):
    for text in ("hold the vitamins reminder until I say", "we are out of capers", "I need to relax, any ideas"):
        compact.ask(text, conversation=text)
    unsure, cued, *others = [choices(request) for request in model.requests if "response_format" in request]
    assert (unsure[-1], len(unsure) <= 4, cued) == ("none", True, ["tasks_add"])
    assert all("none" in each for each in others)


@pytest.mark.parametrize(
    ("reply", "remark"),
    [("It is 2211.", True), ("It is 9054.", False), ("It was 2211, and is 9054.", False), ("I am not sure.", False)],
)
def test_an_answer_from_the_older_of_two_facts_is_followed_by_the_later(compact, model, reply, remark):
    for code in (2211, 9054):
        compact.ask(f"remember that my bike lock code is {code}")
    model.default = lambda request: json.dumps({"tool": "none"}) if "response_format" in request else reply
    later = "\n\n(Later, on 13 Jan 2027, you told me: “my bike lock code is 9054”)"
    assert compact.ask("what is my bike lock code?", conversation="new").text == reply + later * remark


def test_forgetting_in_other_words_lists_the_candidates_and_a_number_picks_one(compact, model):
    compact.ask("remember that the van is green")
    (fact,) = compact.data("memory_list")["facts"]
    model.say(json.dumps({"tool": "archival_memory_delete", "args": {"id": "the van is blue"}}))
    assert f"#{fact['id']} the van is green" in compact.ask("forget that the van is blue").text
    assert choices(model.requests[0]) == ["archival_memory_delete"]
    assert compact.ask(fact["id"]).text == "Forgot: the van is green"


def test_a_number_that_the_model_makes_up_forgets_nothing(compact, model):
    compact.ask("remember that the van is green")
    (fact,) = compact.data("memory_list")["facts"]
    model.say(json.dumps({"tool": "archival_memory_delete", "args": {"id": int(fact["id"])}}))
    compact.ask("forget that the boiler is old")
    assert compact.data("memory_list")["facts"] == [fact]


def test_small_talk_is_one_short_call_with_no_tools(compact, model):
    compact.ask("hello")
    (request,) = model.requests
    assert not {"tools", "response_format"} & set(request)
    assert estimate_tokens(request["messages"][0]["content"]) <= 150


def test_a_call_is_chosen_from_three_under_a_schema_and_its_receipt_is_the_reply(compact, model):
    model.say(json.dumps({"tool": "create_job", "args": {"when": "in 10 minutes", "prompt": "the oven"}}))
    reply = compact.ask("give me a nudge about the oven in 10 minutes")
    (request,) = model.requests
    tools = choices(request)
    assert ("create_job" in tools, len(tools) <= 3) == (True, True)
    assert all(f'{{"tool": "{name}"' in prompt_text(request) for name in tools), "each has an example"
    assert estimate_tokens(request["messages"][0]["content"]) <= 150
    assert reply.text == reply.results[0]["receipt"]
    assert "10:10" in reply.text


@pytest.mark.parametrize(
    "choice", ['{"tool": "none"}', '{"tool": "tasks_add", "args": {"ti', '{"tool": "shell"}', "[]"]
)
def test_with_no_sound_choice_it_answers_in_words(compact, model, choice):
    model.say(choice, "Shopping is dull.")
    reply = compact.ask("I have to buy more olive oil")
    assert (reply.text, reply.results, len(reply.of("route"))) == ("Shopping is dull.", [], 1)


def test_a_search_is_read_back_to_the_model_as_plain_text(compact, model):
    compact.call("archival_memory_insert", text="The gate code is 4417")
    model.say(json.dumps({"tool": "archival_memory_search", "args": {"query": "gate code"}}), "It is 4417.")
    assert compact.ask("search your memory for the gate code").text == "It is 4417."
    assert [message["role"] for message in model.requests[1]["messages"]] == ["system", "user"]
    assert "Found: 1." in prompt_text(model.requests[1])


def test_it_is_told_to_admit_ignorance_only_when_memory_has_nothing(compact, model):
    compact.call("archival_memory_insert", text="My dog is called Biscuit")
    compact.indexed()
    for question in ("what is my dog called?", "where does my brother work?", "how should I store my bread?"):
        compact.ask(question, conversation=question)
    assert ["never told you" in prompt_text(request) for request in model.requests] == [False, True, False]


def test_the_real_model_chats_and_makes_a_well_formed_call(spawned):
    spawned.configure(models={"light": [{"model": SMALL, "max_output_tokens": 60}]})
    hello = spawned.cli("ask", "hello", "--json")
    chunks = [json.loads(line) for line in hello.stdout.splitlines()]
    assert (hello.returncode, chunks[0]["model"]) == (0, SMALL)
    assert any(chunk["type"] == "text" for chunk in chunks)
    assert 0 < chunks[-1]["usage"]["input_tokens"] / chunks[-1]["usage"]["calls"] <= 200
    reply = spawned.ask("new task: book the plumber", conversation="errand")
    assert reply.results[0]["ok"], reply
    assert "plumber" in spawned.command("tasks", "list")[0]["title"]
