import random

import pytest

from melian.sdk.testing import Call


def evolve(melian, trait, category="tone"):
    return melian.request("call", name="spirit_evolve", args={"trait": trait, "category": category}).of("spirit")[0]


def traits(melian):
    return {row["trait"]: row for row in melian.command("spirit", "list")}


def test_a_new_trait_shapes_the_very_next_reply(melian, model):
    model.say(Call("spirit_evolve", {"trait": "Speaks like a sailor", "category": "Tone"}))
    reply = melian.ask("talk like a sailor from now on")
    assert reply.of("spirit") == [{"type": "spirit", "action": "formed", "category": "tone"}]
    assert ["Speaks like a sailor" in request["messages"][0]["content"] for request in model.requests] == [False, True]


def test_a_rewording_reinforces_up_to_ten_and_the_older_wording_is_kept_in_its_history(melian):
    evolve(melian, "Prefers short answers")
    melian.clock.advance(days=1)
    assert {evolve(melian, "Prefers brief answers")["action"] for _ in range(12)} == {"reinforced"}
    trait = traits(melian)["Prefers brief answers"]
    assert (trait["strength"], trait["formed"][:10], trait["reinforced"][:10]) == (10, "2027-01-13", "2027-01-14")
    assert trait["earlier"] == ["Prefers short answers"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Uses emoji in replies", "Does not use emoji in replies"),
        ("Likes puns", "Dislikes puns"),
        ("Prefers short answers", "Prefers long answers"),
        ("Uses formal language", "Uses informal language"),
        ("Always asks follow-up questions", "Never asks follow-up questions"),
        ("Makes more jokes", "Makes fewer jokes"),
        ("Writes dates day/month", "Writes dates month/day"),
        ("Answers in English", "Answers in Portuguese"),
        ("Gives temperatures in Celsius", "Gives temperatures in Fahrenheit"),
        ("Prefers tables over lists", "Prefers lists over tables"),
    ],
)
def test_the_later_of_two_traits_rules_and_neither_wording_is_lost(melian, model, old, new):
    for earlier, later in ((old, new), (new, old)):
        evolve(melian, earlier)
        evolve(melian, later)
        melian.ask("hello")
        system = model.requests[-1]["messages"][0]["content"]
        assert system.index(later) > system.find(earlier)
        assert "the later rules" in system
        kept = traits(melian)
        assert earlier in kept or earlier in kept[later]["earlier"]


def test_a_strong_trait_is_never_in_a_full_prompt_without_the_weak_one_that_overrules_it(melian, model):
    for _ in range(8):
        evolve(melian, "Answers in English")
    evolve(melian, "Answers in Portuguese")
    for number in range(40):
        for _ in range(2):
            evolve(melian, f"Knows topic {number}")
    melian.ask("hello")
    system = model.requests[-1]["messages"][0]["content"]
    assert system.index("Answers in Portuguese") > system.index("Answers in English")
    assert system.count("Knows topic") < 40


def test_past_a_hundred_the_least_retained_go_and_the_prompt_stays_small(melian, model):
    for _ in range(5):
        evolve(melian, "Enjoys wordplay")
    evolve(melian, "Mentions the weather")
    melian.clock.advance(days=60)
    for number in random.Random(1).sample(range(10_000), 105):
        evolve(melian, f"Knows topic {number}")
    kept = traits(melian)
    assert (len(kept), "Enjoys wordplay" in kept, "Mentions the weather" in kept) == (100, True, False)
    melian.ask("hello")
    listed = model.requests[0]["messages"][0]["content"].partition("Your traits:")[2].partition("\n\n")[0]
    assert "Enjoys wordplay" in listed
    assert f"topic {number}" in listed
    assert len(listed) <= 150 * 3.5


def test_a_removed_starting_trait_stays_away(melian):
    for trait in traits(melian).values():
        melian.command("spirit", "remove", id=trait["id"])
    melian.restart()
    assert traits(melian) == {}
    assert evolve(melian, "Is cheerful")["action"] == "formed"
