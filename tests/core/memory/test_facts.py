"""Memory keeps every fact that it is told, and shows the later ones with an older one."""

import json
import random

import pytest

from melian.memory.facts import same_words
from melian.sdk.testing import Call
from tests.plugins.memory.test_memory import facts, remember
from tests.support.harness import eventually, prompt_text

BOTH_TRUE = [
    ("I am allergic to penicillin", "She is allergic to penicillin"),
    ("My son is called Tom", "My son is called Jack"),
    ("Mum is on Warfarin", "Mum is on Ramipril"),
    ("The wedding is in June", "The wedding is in Porto"),
    ("I am learning C#", "I am learning C++"),
    ("I owe Tom 20 euros", "Tom owes me 20 euros"),
    ("The dose is 2.5 mg", "The dose is 25 mg"),
    ("The wifi password is hunter2", "The wifi password is hunter2!"),
    ("The freezer is set to 18", "The freezer is set to -18"),
    ("I eat meat", "I no longer eat meat"),
    ("I ride my bike to work", "I ride my bicycle to work"),
    ("Die Maße sind bekannt", "Die Masse sind bekannt"),
    ("我的儿子叫小明", "我的儿子叫小刚"),
]
CHANGES = [
    (
        "The gate code is 4417",
        "The residents' association reset the keypad at the entrance to 9082",
        "what's the gate code?",
    ),
    ("I work at Siemens", "Started the new job with Bosch on Monday", "where do I work?"),
    ("My sister lives in Porto", "My sister lives in Lisbon", "is my sister still in Porto?"),
]


def notes(melian, model, question):
    """The lines that memory adds to a question asked in a new conversation."""
    melian.indexed()
    melian.ask(question, conversation=f"asked {len(model.requests)}")
    return [line for line in model.requests[-1]["messages"][-1]["content"].splitlines() if line.startswith("- 20")]


def go_quiet(melian, model, facts=(), traits=()):
    """Lets the learning call run, with this answer."""
    lessons = {"facts": list(facts), "traits": [{"trait": trait, "category": "tone"} for trait in traits]}
    model.default = json.dumps(lessons)
    melian.clock.advance(minutes=6)
    eventually(lambda: not melian.sql("SELECT 1 FROM conversations WHERE learned_through < last_turn"))
    model.default = "OK."


@pytest.fixture
def learning(melian):
    melian.configure(memory={"learn": True})
    return melian


def test_no_likeness_removes_or_hides_a_fact(melian):
    told = [fact for pair in BOTH_TRUE for fact in pair]
    remember(melian, *told)
    assert facts(melian) == told
    for pair in BOTH_TRUE:
        found = melian.call("archival_memory_search", query=pair[0])["result"]
        assert all(f") {fact}\n" in f"{found}\n" for fact in pair)


def test_the_same_words_merge_and_a_retelling_is_the_latest(melian, model):
    for text in ("José lives in Porto", "José lives in Lisbon", "  jose\u0301 lives  in PORTO."):
        melian.clock.advance(days=1)
        remember(melian, text)
    assert [fact["time"][:10] for fact in melian.data("memory_list")["facts"]] == ["2027-01-15", "2027-01-16"]
    earlier, later = notes(melian, model, "where does José live?")
    assert ("2027-01-15" in earlier, "Lisbon" in earlier, "2027-01-16" in later, "PORTO" in later) == (True,) * 4


@pytest.mark.parametrize(("old", "new", "question"), CHANGES)
def test_a_change_in_other_words_comes_with_the_older_fact_dated(melian, model, old, new, question):
    remember(melian, old, "Our cat hates the vacuum cleaner")
    melian.clock.advance(days=30)
    remember(melian, new, "Granny bakes scones on Sundays")
    shown = notes(melian, model, question)
    assert shown[:2] == [f'- 2027-01-13, the owner: "{old}"', f'- 2027-02-12, the owner: "{new}"']
    assert "cat" not in str(shown)
    assert f"(2027-02-12) {new}" in melian.call("archival_memory_search", query=old, limit=1)["result"]
    (found,) = melian.data("memory_search", query=old, limit=1)
    assert new in [later["text"] for later in found["later"]]


def test_a_message_that_is_recalled_brings_the_later_fact_too(melian, model):
    melian.ask("I work at Siemens, by the way")
    melian.clock.advance(days=30)
    remember(melian, "Started the new job with Bosch on Monday")
    assert ["Bosch" in line for line in notes(melian, model, "where do I work?")] == [False, True]
    assert "Bosch" in melian.call("recall_memory_search", query="Siemens")["result"]


def test_the_last_of_many_changes_is_not_crowded_out(melian, model):
    for code in range(1001, 1013):
        melian.clock.advance(days=1)
        remember(melian, f"The gate code is {code}")
    assert "1012" in notes(melian, model, "is the gate code 1001?")[-1]


def test_the_learning_call_links_what_meaning_does_not(learning, model):
    old, new = "The spare key is under the pot", "Marta across the road holds it from now on"
    remember(learning, old)
    learning.clock.advance(days=1)
    learning.ask(f"About my spare key: {new}", conversation="chat")
    go_quiet(learning, model, [{"fact": new, "about": [1, 999]}])
    assert f"1. {old}" in prompt_text(model.requests[-1])
    first, second = learning.data("memory_list")["facts"]
    assert (first["text"], [later["text"] for later in first["later"]], second["text"]) == (old, [new], new)
    assert new in learning.call("archival_memory_search", query="pot", limit=1)["result"]


def test_the_last_of_a_chain_of_links_comes_with_the_first(learning, model):
    chain = [
        "The spare key is under the pot",
        "Marta across the road holds it from now on",
        "Marta emigrated, so ask Piotr",
        "Piotr handed everything over to Yusuf",
    ]
    remember(learning, chain[0])
    for fact in chain[1:]:
        last = learning.data("memory_list")["facts"][-1]["id"]
        learning.clock.advance(days=1)
        learning.ask(f"News for you: {fact}", conversation="chat")
        go_quiet(learning, model, [{"fact": fact, "about": [last]}])
    learning.indexed()
    assert chain[-1] in learning.call("archival_memory_search", query="pot", limit=1)["result"]
    assert chain[-1] in notes(learning, model, "is the key under the pot?")[-1]


def test_a_chain_of_links_holds_when_its_middle_is_forgotten(learning, model):
    remember(learning, "The spare key is under the pot")
    for change in ("Marta across the road holds it from now on", "These days my brother looks after it"):
        last = learning.data("memory_list")["facts"][-1]["id"]
        learning.ask(change, conversation=change)
        go_quiet(learning, model, [{"fact": change, "about": [last]}])
    learning.data("memory_edit", name=last, text="")
    first, _ = learning.data("memory_list")["facts"]
    assert [later["text"] for later in first["later"]] == [change]


def test_only_an_explicit_replaces_replaces_and_it_has_a_receipt(melian, model):
    melian.ask("remember that my locker code is 4417")
    (fact,) = melian.data("memory_list")["facts"]
    model.say(Call("archival_memory_insert", {"text": "My locker code is 9021", "replaces": int(fact["id"])}))
    reply = melian.ask("keep in mind the locker has a new code, 9021")
    assert "It replaces: my locker code is 4417" in reply.results[0]["result"]
    assert "4417" not in str(notes(melian, model, "what is my locker code?"))
    melian.data("memory_undo")
    assert facts(melian) == [fact["text"]]


@pytest.mark.parametrize(
    "fact", ["the wifi password is hunter2!", "the magic word is please", "I said no, thank you", "Ana's PIN is #12?!"]
)
def test_a_fact_is_stored_exactly_as_typed(melian, fact):
    melian.ask(f"remember that {fact}")
    assert facts(melian) == [fact]


@pytest.mark.parametrize(
    ("fact", "near"),
    [
        ("I don't like olives", "I like olives"),
        ("I am learning C++", "I am learning C#"),
        ("I am learning C++", "I am learning C"),
        ("Daniela is vegan", "Daniel is vegan"),
        ("I take vitamin D", "I take vitamin A"),
        ("Tom owes me 20 euros", "I owe Tom 20 euros"),
    ],
)
def test_forgetting_takes_only_the_very_words(melian, model, fact, near):
    remember(melian, fact)
    model.say(Call("archival_memory_delete", {"id": near}))
    result = melian.ask(f"forget that {near}").results[-1]
    assert "archival_memory_delete" in str(model.requests[0]["tools"])
    assert "Nothing was forgotten" in result["result"] and f"#1 {fact}" in result["result"]
    assert facts(melian) == [fact]
    assert melian.ask(f"forget that {fact.upper()}.").text == f"Forgot: {fact}"
    assert facts(melian) == []


def test_a_forgotten_fact_does_not_come_back_through_the_message_that_told_it(melian, model):
    melian.ask("Just so you know, my locker code is 4417.")
    melian.ask("remember that my locker code is 4417")
    melian.ask("forget that my locker code is 4417")
    assert notes(melian, model, "what is my locker code?") == []
    melian.data("memory_undo")
    assert len(notes(melian, model, "what is my locker code?")) == 2


def test_undo_takes_back_the_change_that_it_names(melian):
    remember(melian, "The cat is grey", "The dog is brown")
    deleted = melian.data("memory_edit", name="1", text="")["change"]
    edited = melian.data("memory_edit", name="2", text="The dog is black")["change"]
    remember(melian, "The fish is gold")
    melian.data("memory_edit", name="2", text="The dog is white")
    melian.restart()
    assert melian.data("memory_undo", change=deleted)["before"] == "The cat is grey"
    assert "undone already" in melian.request("memory_undo", change=deleted).error
    assert "now reads “The dog is white”" in melian.request("memory_undo", change=edited).error
    assert "no change" in melian.request("memory_undo", change=999).error
    assert facts(melian) == ["The cat is grey", "The fish is gold", "The dog is white"]


@pytest.mark.parametrize("again", ["My daughter Ines plays the cello", "Sam's daughter Ines is playing the cello"])
def test_learning_does_not_bring_back_what_was_deleted(learning, model, again):
    model.say(
        Call("archival_memory_insert", {"text": "My daughter Ines plays the cello"}),
        Call("spirit_evolve", {"trait": "Skips the small talk", "category": "tone"}),
    )
    learning.ask("Keep in mind my daughter Ines plays the cello and my son Rui fences. Always skip the small talk.")
    learning.data("memory_edit", name=learning.data("memory_list")["facts"][0]["id"], text="")
    starting, trait = sorted(learning.command("spirit", "list"), key=lambda trait: trait["id"])[-2:]
    learning.command("spirit", "remove", id=trait["id"])
    go_quiet(learning, model, [again, "My son Rui fences"], ["Skips small talk"])
    assert facts(learning) == ["My son Rui fences"]
    assert max(trait["id"] for trait in learning.command("spirit", "list")) == starting["id"]

    learning.ask("As I said, my daughter Ines plays the cello")
    go_quiet(learning, model, [again])
    assert facts(learning) == ["My son Rui fences", again], "said again after the deletion, it is learnt again"


def test_a_deleted_fact_does_not_come_back_with_its_figures_written_otherwise(learning, model):
    told = "My physio appointment at the clinic is on Tuesday at 3pm"
    model.say(Call("archival_memory_insert", {"text": told}))
    learning.ask(f"{told}, bear it in mind")
    learning.ask("Now my physio appointment at the clinic is on Tuesday at 5pm")
    learning.data("memory_edit", name=learning.data("memory_list")["facts"][0]["id"], text="")
    go_quiet(learning, model, [told.replace("3pm", "15:00"), moved := told.replace("3pm", "5pm")])
    assert facts(learning) == [moved]


def test_learning_takes_no_figure_that_the_owner_did_not_give(learning, model):
    learning.ask("My allotment padlock opens with a number, and my plot is twelve")
    go_quiet(learning, model, ["My allotment padlock opens with the number 142", "My allotment plot is 12"])
    assert facts(learning) == ["My allotment plot is 12"]


@pytest.mark.parametrize(
    ("profile", "text"),
    [("full", "forget that my son plays chess on Fridays"), ("compact", "does my son play chess on Fridays?")],
)
def test_nothing_is_learnt_from_a_request_to_forget_or_by_a_small_model_from_a_question(learning, model, profile, text):
    learning.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": profile}]})
    learning.ask(text)
    go_quiet(learning, model, ["My son plays chess on Fridays"])
    assert facts(learning) == []


def test_a_message_that_is_read_late_does_not_make_its_fact_the_latest(learning, model):
    learning.ask("My sister lives in Porto these days")
    learning.clock.advance(minutes=1)
    remember(learning, "My sister lives in Lisbon")
    go_quiet(learning, model, ["My sister lives in Porto"])
    assert facts(learning) == ["My sister lives in Porto", "My sister lives in Lisbon"]


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_inserts_and_learning_makes_a_fact_unfindable(learning, model, seed):
    draw, told = random.Random(seed), {}

    def a_fact():
        who = draw.choice(["My son", "My sister", "Mum", "She"])
        what = draw.choice(["is called", "lives in", "is on", "is not on", "works at", "no longer works at"])
        fact = f"{who} {what} {draw.choice(['Porto', 'Lisbon', 'Warfarin', 'Ramipril', '4417', '4471'])}"
        return draw.choice([str, str.lower, "{}.".format])(fact)

    for _ in range(25):
        said = [a_fact() for _ in range(draw.randint(1, 3))]
        if draw.random() < 0.3:
            learning.ask(f"I have news of my family today: {'; '.join(said)}")
            go_quiet(learning, model, [{"fact": fact, "about": draw.sample(range(60), 5)} for fact in said])
        else:
            for fact in said:
                learning.run(learning.daemon.memory.archive.insert(fact))
        told |= {same_words(fact): fact for fact in said}
        assert sorted(map(same_words, facts(learning))) == sorted(told)
    learning.indexed()
    for words, fact in told.items():
        assert words in [same_words(hit.text) for hit in learning.run(learning.daemon.memory.archive.search(fact, 5))]
