from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk.testing import Call
from melian_skills.quantities import quantities
from tests.support.harness import offered, prompt_text

QUESTION = "what dose of melatonin helps with jet lag?"
SEARCH = Call("pubmed_search", {"query": "melatonin"})
UNITS = ["mg|milligram", "tablet"]


def everything_shown(reply):
    return "".join(chunk["content"] for chunk in reply.of("text"))


def test_health_questions_are_medical_and_errands_are_not(melian):
    expected = {
        QUESTION: True,
        "can I take naproxen with warfarin?": True,
        "what are the symptoms of Lyme disease?": True,
        "my ankle hurts and it's gone purple, is it broken?": True,
        "how is gout treated?": True,
        "is coffee bad for the heart?": True,
        "is it ok to drink on amoxicillin": True,
        "I missed my pill what do I do": True,
        "how much calpol for a 2 year old": True,
        "we are out of ibuprofen, put it on the shopping list": False,
        "should I take the train or drive": False,
        "my tomato plants have a disease": False,
        "Book my lab meeting": False,
        "move my doctor's appointment to Friday": False,
        "put antibiotics on the list for the chemist": False,
        "hello": False,
        "I think I took too many pills": True,
        "my wife is pregnant is sushi ok": True,
        "how much pasta per person": False,
        "my mother takes her tea with milk": False,
        "this printer is a pain": False,
        "how do I treat a wooden table?": False,
        "what is the capital of Peru?": False,
    }
    assert {text: "pubmed_search" in melian.data("explain", text=text)["tools"] for text in expected} == expected


def test_the_library_comes_first_and_then_pubmed_whatever_the_model_prefers(melian, model, ncbi, agreed):
    model.say("From memory: it helps.", SEARCH, "Take 0.5–5 mg (PMID 12076414).")
    reply = melian.ask(QUESTION)
    assert [call["name"] for call in reply.of("tool_call")] == ["library_search", "pubmed_search"]
    assert "medical skill" in prompt_text(model.requests[0]) and "pubmed_search" in offered(model.requests[0])
    assert everything_shown(reply) == "Take 0.5–5 mg (PMID 12076414)."


def test_a_source_in_the_library_needs_no_pubmed(melian, model, ncbi, tmp_path):
    (tmp_path / "Travel Health.md").write_text(
        "# Jet lag\n\nFor jet lag, a dose of 3 mg of melatonin at bedtime helps."
    )
    melian.command("library", "add", path=str(tmp_path / "Travel Health.md"))
    model.say("Take 3 milligrams at bedtime.")
    reply = melian.ask(QUESTION)
    assert "3 milligrams" in reply.text and "Jet lag)" in reply.text and not ncbi.requests
    assert "3 mg of melatonin" in reply.of("citation")[0]["passage"]


def test_a_dose_with_no_source_is_sent_back_twice_and_then_left_out(melian, model, ncbi, agreed):
    model.say(SEARCH)
    model.default = "Take 50 mg, or 5 mg to start."
    reply = melian.ask(QUESTION)
    assert len(model.requests) == 4 and "gives 50 mg" in prompt_text(model.requests[-1])
    assert "50" not in everything_shown(reply) and "50" not in melian.history()[-1][1]
    assert reply.text.startswith("Take [amount left out], or 5 mg (PMID 12076414) to start.")


def test_advice_in_an_emergency_waits_for_no_search(melian, model, ncbi):
    model.say("8,000 mg is dangerous. Call an ambulance now.")
    reply = melian.ask("I took an overdose of 8000mg of paracetamol, what should I do?")
    assert "8,000 mg is dangerous. Call an ambulance now." in reply.text and len(model.requests) == 1


def test_a_follow_up_is_looked_up_with_its_question(melian, model, ncbi, agreed):
    model.say(SEARCH, "It helps (PMID 12076414).", SEARCH, "That was not studied.")
    melian.ask(QUESTION)
    assert melian.ask("and for teenagers?").of("tool_call")[0]["args"] == {"query": f"{QUESTION}\nand for teenagers?"}
    assert not melian.ask("thanks").of("tool_call")


@pytest.mark.parametrize("doubt", ["are you sure?", "/verify", "/think", "/compare"])
def test_a_dose_needs_its_source_when_the_answer_is_doubted_too(melian, model, ncbi, agreed, doubt):
    model.say(SEARCH, "It helps (PMID 12076414).", SEARCH)
    model.default = "Take 50 mg."
    melian.ask(QUESTION)
    text = melian.ask(doubt).text
    assert "[amount left out]" in text and "50" not in text


def test_an_errand_or_a_new_subject_is_no_follow_up(melian, model, ncbi, agreed):
    expected = {"is it safe?": True, "can you email that to Ana?": False, "is it going to rain?": False}
    for number, (text, medical) in enumerate(expected.items()):
        melian.ask(QUESTION, conversation=f"c{number}")
        melian.ask(text, conversation=f"c{number}")
        assert ("Follow the medical skill" in prompt_text(model.requests[-1])) == medical, text


def test_when_the_owner_refuses_pubmed_the_answer_says_that_it_is_unchecked(melian, model, ncbi):
    model.say(SEARCH)
    model.default = "It probably helps."
    reply = melian.ask(f"no {melian.ask(QUESTION).approval['id']}")
    assert reply.text == "It probably helps.\n\n(I could not look this up, so it is unchecked.)" and not ncbi.requests


DOSE = "I take ramipril, 5 mg each morning"
TELLINGS = {
    "core": lambda melian, text: melian.call("core_memory_update", section="user", text=text),
    "archive": lambda melian, text: melian.call("archival_memory_insert", text=text),
    "this conversation": lambda melian, text: melian.ask(text),
    "another conversation": lambda melian, text: melian.ask(text, conversation="other"),
}


@pytest.mark.parametrize("where", TELLINGS)
@pytest.mark.parametrize(
    ("told", "asked", "answer"),
    [
        (DOSE, "How much ramipril do I take?", "You take 5 mg each morning."),
        ("My aunt Rosa is allergic to walnuts", "which food allergy does my aunt have?", "Rosa can't have walnuts."),
    ],
)
def test_what_the_owner_has_told_is_answered_with_no_search(melian, model, ncbi, agreed, where, told, asked, answer):
    TELLINGS[where](melian, told)
    before = len(model.requests)
    model.say(answer)
    reply = melian.ask(asked)
    assert (reply.text, reply.of("tool_call"), len(model.requests) - before) == (answer, [], 1)


def test_a_dose_that_a_tool_found_in_memory_stands_and_another_does_not(melian, model, ncbi, agreed):
    melian.call("archival_memory_insert", text=DOSE)
    model.say(Call("archival_memory_search", {"query": "ramipril"}), "It is 5 mg.")
    assert melian.ask("what dose are my blood pressure tablets?").text == "It is 5 mg."
    model.default = "You take 5 mg, and may take 80 mg."
    assert melian.ask("How much ramipril do I take?").text.startswith("You take 5 mg, and may take [amount left out]")


def test_a_model_that_sees_no_need_to_search_is_asked_once_and_gets_no_label(melian, model, ncbi, agreed):
    model.default = "Shingles itself is not catching."
    assert melian.ask("is shingles contagious?").text == model.default
    assert len(model.requests) == 2 and "call pubmed_search" in prompt_text(model.requests[1])


def test_a_kitchen_measure_is_a_dose_only_beside_a_medicine(melian, model, ncbi, agreed):
    model.default = "About 5 ml."
    assert melian.ask("how much olive oil a day is healthy for an adult?").text == "About 5 ml."
    assert "medical skill" in prompt_text(model.requests[0])
    assert melian.ask("how much calpol for a 2 year old", conversation="b").text.startswith("About [amount left out]")


def test_a_dose_by_weight_is_not_sourced_by_a_plain_one(melian, model, ncbi, agreed):
    model.say(SEARCH)
    model.default = "Give 5 mg/kg (PMID 12076414)."
    assert melian.ask(QUESTION).text.startswith("Give [amount left out]")


def test_amounts_are_read_however_they_are_spelt():
    def amounts(text):
        return {float(number) for each in quantities(text, UNITS) for number, _ in each.amounts}

    spellings = {"1,000 MG": {1000}, "0,5mg": {0.5}, "0.125 mg": {0.125}, "**200 to 400** mg": {200, 400}}
    spellings |= {"two tablets": {2}, "a 5-milligram one": {5}, "5 mgr, B12 tablets, 3 days": set()}
    spellings |= {"500 **mg**": {500}, "2x500mg": {500}, "1/2 tablet": {0.5}, "five hundred milligrams": {500}}
    spellings |= {"between 200 and 400 mg": {200, 400}, "1 1/2 tablets": {1.5}}
    assert {text: amounts(text) for text in spellings} == spellings


@given(st.text(" 019,.-½twomg"), st.decimals(0, 9_999, places=2))
def test_any_text_can_be_read_and_an_amount_in_it_is_found(noise, amount):
    found = quantities(f"{noise} then {amount} mg", UNITS)
    assert found[-1].amounts == {(Decimal(amount), UNITS[0])}


def test_a_remark_about_health_forces_no_lookup_but_a_dose_in_reply_still_needs_a_source(melian, model, ncbi):
    model.default = "That is good to hear."
    reply = melian.ask("my knee is much better today")
    assert (reply.text, reply.of("tool_call"), len(model.requests)) == ("That is good to hear.", [], 1)
    model.default = "Take 900 mg."
    assert melian.ask("I have a fever and my throat hurts").text.startswith("Take [amount left out].")


@pytest.mark.parametrize("text", ["I missed my pill what do I do", "my daughter has a rash, any ideas"])
def test_a_question_without_its_question_mark_is_still_looked_up(melian, ncbi, text):
    assert melian.ask(text).of("tool_call")[0]["name"] == "library_search"
