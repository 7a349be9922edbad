import pytest

from melian.sdk.testing import Call, Raw, Refusal, delta

ASKED, CLAIM = "we need bread, put it down", "I've added bread to your shopping list."


@pytest.mark.parametrize(
    "answer",
    [
        "OK",
        "**OK.**",
        "OK\n\nIt was not this turn that added it.",
        "",
        CLAIM,
        f"OK. {CLAIM.upper()}",
        "Yes, I have put bread on the shopping list for you.",
        "I stand by my reply.",
        "No changes needed.",
        "That's right.",
        "OK - that was in an earlier conversation, so no new call is needed.",
        Refusal(400, "no"),
        Raw([delta("length", content="Sorry, I have n")]),
    ],
)
def test_a_reply_that_the_model_stands_by_stays_exactly_as_streamed(melian, model, answer):
    model.say(CLAIM, answer)
    reply = melian.ask(ASKED)
    assert "".join(chunk["content"] for chunk in reply.of("text")) == CLAIM == melian.history()[-1][1]
    assert (reply.of("retract"), reply.error, len(model.requests), len(reply.of("route"))) == ([], "", 2, 1)


def test_what_was_done_in_another_conversation_may_be_recalled(melian, model):
    melian.ask("add milk to my shopping list", conversation="other")
    model.default = "Yes, I added milk to your shopping list earlier."
    reply = melian.ask("did you put milk down?")
    assert (reply.text, reply.of("retract")) == (model.default, [])


def test_the_model_may_make_the_call(melian, model):
    model.say(CLAIM, Call("tasks_add", {"title": "bread"}), "I've added bread.")
    reply = melian.ask(ASKED)
    assert "Calls in this turn: none." in model.requests[1]["messages"][-1]["content"]
    assert (reply.text, len(reply.of("retract")), len(reply.results)) == ("I've added bread.", 1, 1)
    assert melian.history()[1:] == [("assistant", "I've added bread.")]


@pytest.mark.parametrize("answer", ["OK, I have not added it yet.", "Which list?", "Das habe ich nicht getan."])
def test_the_model_may_correct_itself(melian, model, answer):
    model.say(CLAIM, answer)
    reply = melian.ask(ASKED)
    assert (reply.text, melian.history()[-1][1], len(model.requests)) == (answer, answer, 2)


def test_it_is_told_what_ran_and_what_failed_and_is_asked_only_once(melian, model):
    calls = [Call("tasks_add", {"title": "bread"}), Call("delete_job", {"job": "bins"})]
    model.say(calls, "I added bread and emailed Bo.", Call("tasks_list"))
    model.default = "I added bread and emailed Bo."
    assert melian.ask("we need bread, and let Bo know").text == model.default
    assert "tasks_add (done), delete_job (failed)" in model.requests[2]["messages"][-1]["content"]
    assert len(model.requests) == 4


def test_with_no_call_to_spare_the_reply_stays(melian, model):
    melian.configure(router={"max_model_calls": 1})
    model.say(CLAIM)
    assert (melian.ask(ASKED).text, len(model.requests)) == (CLAIM, 1)


def test_saying_the_owners_news_back_is_no_claim(melian, model):
    model.say("Olga has kept the spare key to your flat in her greenhouse.")
    melian.ask("My neighbour Olga keeps the spare key to my flat in her greenhouse.")
    assert len(model.requests) == 1


def test_it_may_stand_by_its_reply_in_the_owners_language(melian, model):
    melian.configure(user={"language": "de"})
    model.say(CLAIM, "In Ordnung.")
    assert (melian.ask(ASKED).text, len(model.requests)) == (CLAIM, 2)
