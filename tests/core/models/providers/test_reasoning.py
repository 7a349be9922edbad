"""Thinking models with tools, through the daemon, against stand-ins that refuse what their providers refuse."""

import json
import os

import pytest

from melian.cli.setup.models import PROVIDERS
from melian.sdk.testing import Call, Refusal
from tests.support.providers.anthropic import Anthropic
from tests.support.providers.chat import DeepSeek, GeminiAsOpenAI, Kimi, Mistral, OpenRouter
from tests.support.providers.gemini import Gemini
from tests.support.providers.openai import OpenAI

pytestmark = pytest.mark.usefixtures("probe")

LOOK, SEND = Call("look", {"name": "Mars"}), Call("pigeon_send", {"to": "Bo"})
ERRAND = "see how Mars is through the telescope, then send Bo a pigeon"
NO_LITELLM = "import os, sys; sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'litellm' and os._exit(1))"
THINKERS = {
    "gpt-5.6": OpenAI,
    "claude-haiku-4-5": Anthropic,
    "claude-sonnet-5": Anthropic,
    "gemini-flash-latest": Gemini,
    "gemini-3.5-flash": GeminiAsOpenAI,
    "deepseek-v4-flash": DeepSeek,
    "kimi-k2.6": Kimi,
    "anthropic/claude-sonnet-5": OpenRouter,
    "mistral-small-latest": Mistral,
}


def thinker(name):
    return THINKERS[name](name)


def holds(request, answer):
    return any(part and part in json.dumps(request) for part in (answer.signature, answer.thought))


def run_the_errand(melian, provider):
    provider.say(["Looking.", LOOK, Call("look", {"name": "Venus"})], SEND, "The pigeon has left.", "Red.")
    asked = melian.ask(ERRAND)
    assert asked.approval, asked
    melian.restart()
    replies = [asked, melian.ask("yes"), melian.ask("and what colour did the telescope show?")]
    assert [reply.text.strip() for reply in replies] == ["Looking.", "The pigeon has left.", "Red."]
    assert melian.probe_log().count("sent Bo hi") == 1
    return replies


@pytest.mark.parametrize("name", THINKERS)
def test_reasoning_goes_back_across_an_approval_a_restart_and_a_turn(melian, use, name):
    provider = use(thinker(name), reasoning_effort="high")
    replies = run_the_errand(melian, provider)
    assert provider.refusals == []
    first, second, *_ = provider.answers
    assert first.thought and holds(provider.requests[1], first)
    assert all(holds(request, step) for request in provider.requests[2:] for step in (first, second))
    shown = str([replies, melian.history()])
    assert not any(answer.thought in shown or answer.signature[:40] in shown for answer in provider.answers)


@pytest.mark.parametrize("suggested", [model for each in PROVIDERS for model in (each.light, each.heavy)])
def test_the_models_that_setup_suggests_work_as_they_come(melian, use, suggested):
    maker, name = suggested.split("/")
    provider = use({"anthropic": Anthropic, "openai": OpenAI, "gemini": Gemini}[maker](name))
    run_the_errand(melian, provider)
    assert provider.refusals == []


def test_responses_work_through_litellm_too(melian, use):
    provider = use(thinker("gpt-5.6"), through_litellm=True, reasoning_effort="low")
    run_the_errand(melian, provider)
    assert provider.refusals == [] and holds(provider.requests[2], provider.answers[0])


@pytest.mark.parametrize("name", THINKERS)
def test_a_turn_may_begin_with_a_briefings_call(melian, use, name):
    provider = use(thinker(name), reasoning_effort="high")
    (folder := melian.home.root / "skills" / "sourdough").mkdir(parents=True)
    about = "name: sourdough\ndescription: Bake sourdough bread.\nmetadata:\n  lookup: archival_memory_search"
    (folder / "SKILL.md").write_text(f"---\n{about}\n---\nFeed it first.")
    provider.say(LOOK, "Red.", LOOK, "Feed it.")
    melian.ask(ERRAND)
    reply = melian.ask("how do I bake sourdough bread from my starter?")
    assert [result["name"] for result in reply.results] == ["archival_memory_search", "look"]
    assert (reply.text, provider.refusals) == ("Feed it.", [])


@pytest.mark.parametrize("kind", [OpenAI, DeepSeek, Kimi, GeminiAsOpenAI, Mistral])
def test_a_model_that_no_list_knows_is_learnt_from_its_refusals(melian, use, kind):
    provider = kind("tomorrow")
    provider.prefix = "openai/"
    use(provider)
    assert melian.ask("look at the moon").results, "a reflex leaves a call that no model made"
    run_the_errand(melian, provider)
    assert len(provider.refusals) <= 2, "once before the restart, and once after"


@pytest.mark.parametrize("name", THINKERS)
def test_a_step_is_handed_to_another_model_and_back(melian, use, name):
    other = thinker("claude-sonnet-5" if name == "kimi-k2.6" else "kimi-k2.6")
    provider, _ = use(thinker(name), other, reasoning_effort="high")
    melian.ask("look at the moon")
    provider.say(LOOK, Refusal(401), "Both are up.")
    other.say(Call("look", {"name": "Venus"}), Refusal(401))
    assert melian.ask("see how the planets are through the telescope").text == "Both are up."
    provider.say(Refusal(401), LOOK, "Still up.")
    other.say(Call("look", {"name": "Venus"}), Refusal(401), Refusal(401))
    assert melian.ask("try the telescope on them once more").text == "Still up."
    assert provider.refusals == other.refusals == []
    for one, another in ((provider, other), (other, provider)):
        assert not any(holds(request, answer) for request in one.requests for answer in another.answers)


def test_the_same_model_at_another_address_is_not_sent_what_it_cannot_decrypt(melian, use):
    first, second = use(thinker("gpt-5.6"), thinker("gpt-5.6"))
    first.say(LOOK, Refusal(401))
    assert melian.ask(ERRAND).text == "OK."
    assert second.refusals == []


@pytest.mark.parametrize("name", ["gpt-5.6", "claude-haiku-4-5", "gemini-3.5-flash", "anthropic/claude-sonnet-5"])
def test_a_signature_that_is_no_longer_good_is_left_out(melian, use, name):
    provider = use(thinker(name), reasoning_effort="low")
    provider.say(SEND)
    assert melian.ask(ERRAND).approval
    provider.answers.clear()  # as when the owner changes accounts
    assert melian.ask("yes").text == "OK."
    assert len(provider.refusals) == 1


def test_blocks_that_are_bound_to_their_prefix_last_the_turn(melian, use):
    claude = use(Anthropic("claude-sonnet-5-5"))
    claude.say(SEND, "Gone.")
    melian.ask(ERRAND)
    melian.clock.advance(minutes=2)
    assert melian.ask("yes").text == "Gone."
    assert holds(claude.requests[1], claude.answers[0]) and claude.refusals == []
    for text in ("try the telescope on Mars", "and the telescope again"):
        claude.say(LOOK, "Red.")
        assert melian.ask(text).text == "Red."
        assert holds(claude.requests[-1], claude.answers[-2])
    assert len(claude.refusals) == 1, "an earlier turn's are tried once"


@pytest.mark.parametrize("name", ["gemini-flash-latest", "gemini-3.5-flash", "gpt-5.6"])
def test_signatures_take_no_room_in_the_prompt(melian, use, name):
    provider = use(thinker(name))
    melian.configure(router={"max_context_tokens": 4_000})
    provider.say(*(Call("look", {"name": f"star {number}"}) for number in range(6)), "Six stars.")
    assert melian.ask(ERRAND).text == "Six stars."
    assert all(holds(provider.requests[-1], answer) for answer in provider.answers[:-1])


@pytest.mark.parametrize("name", ["deepseek-v4-flash", "claude-sonnet-5"])
@pytest.mark.parametrize("only_thought", [False, True])
def test_erasing_takes_the_reasoning(melian, use, name, only_thought):
    provider = use(thinker(name), reasoning_effort="high")
    provider.say(LOOK, "Seen.")
    melian.ask("point the telescope over Zanzibar")
    thought = provider.answers[0].thought
    phrase = thought.split()[1].strip(",") if only_thought else "Zanzibar"
    assert melian.data("memory_erase", phrase=phrase, really=True)["counts"]
    stored = b"".join(path.read_bytes() for path in melian.home.database.parent.glob(f"{melian.home.database.name}*"))
    assert thought.encode() not in stored and provider.answers[0].signature[:60].encode() not in stored
    assert len(melian.history()) == (2 if only_thought else 0)
    assert melian.ask("use the telescope again").text == "OK."
    assert provider.refusals == []


def test_reasoning_is_kept_for_a_week(melian, use):
    provider = use(thinker("deepseek-v4-flash"))
    for days in (0, 5, 3):
        melian.clock.advance(days=days)
        melian.ask("hello", conversation=f"after {days}")
    kept = str(melian.sql("SELECT reasoning FROM messages"))
    assert [answer.thought in kept for answer in provider.answers] == [False, True, True]


@pytest.mark.parametrize("name", ["gpt-5.6", "deepseek-v4-flash"])
def test_it_outlasts_a_kill_and_these_providers_need_no_litellm(spawned, tmp_path, monkeypatch, name):
    (tmp_path / "sitecustomize.py").write_text(NO_LITELLM)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with thinker(name) as provider:
        spawned.configure(models={"light": [provider.backend()]})
        provider.say(SEND, "Gone.")
        assert spawned.start().ask(ERRAND).approval
        spawned.kill()
        assert spawned.start().ask("yes").text == "Gone."
        assert provider.refusals == [] and holds(provider.requests[1], provider.answers[0])


@pytest.mark.parametrize("erased", [True, False])
def test_a_signature_on_a_call_goes_with_the_rest(melian, use, erased):
    provider = use(thinker("gemini-3.5-flash"))
    provider.say(LOOK, "Seen.")
    melian.ask(ERRAND)
    signature = provider.answers[0].signature
    assert signature in str(melian.sql("SELECT * FROM messages"))
    melian.clock.advance(days=0 if erased else 8)
    provider.say(LOOK, "Seen.")
    melian.ask("point the telescope over Zanzibar", conversation="other")
    if erased:
        melian.data("memory_erase", phrase="Zanzibar", really=True)
    assert signature not in str(melian.sql("SELECT * FROM messages"))
    assert (melian.ask("use the telescope again").text, provider.refusals) == ("OK.", [])
