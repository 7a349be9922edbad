import pytest

from melian.agent.review import quality
from melian.models.ranking.melons import earned
from melian.sdk.testing import Call, Raw, delta

QUESTION = "why is the sky blue?"
POOR = {
    "was empty": "",
    "was cut off": Raw([delta("length", content="The sky is blue bec")]),
    "repeated itself": "It is blue because it is blue. " * 12,
    "had a malformed call": Call("tasks_add", {"name": "milk"}),
}


def test_what_each_quality_earns():
    scores = (1, 0.95, 0.94, 0.85, 0.84, 0.7, 0.69, 0.5, 0.49, 0)
    assert [earned(score) for score in scores] == [3, 3, 2, 2, 1, 1, 0, 0, -1, -1]


def test_lists_tables_code_and_long_numbers_are_not_repetition():
    texts = [
        "\n".join(f"- {day}: nothing is planned" for day in ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]),
        "| a | b |\n" + "| yes it is | no it is not |\n" * 30,
        "```\n" + "print(x, y, z, w)\n" * 40 + "```",
        "A googol is 1" + "0" * 100,
        "\n".join(f"Day {day}: take one tablet in the morning, with a glass of water." for day in range(1, 15)),
        "".join(f"Verse {n}.\n" + "Row, row, row your boat, gently down the stream.\n" * 3 for n in range(4)),
    ]
    assert [quality.score(text).score for text in texts] == [1] * 6
    assert quality.score("ha" * 200).poor and quality.score("Well. " + "It is so. " * 40 + "It i").poor


@pytest.mark.parametrize("asked", ["write I will not be late, over and over", "promise to be punctual, 20 times"])
def test_repetition_that_was_asked_for_stays(melian, model, add, standing, asked):
    add("heavy", "large", "No.")
    model.say("I will not be late.\n" * 20)
    reply = melian.ask(asked)
    assert (reply.text.count("late"), reply.of("retract"), standing("small")) == (20, [], 3)


def test_a_suspected_claim_costs_no_melon_and_stays_on_its_tier(melian, model, add, standing):
    heavy = add("heavy", "large", "Which list do you mean?")
    model.say("Done! I've added milk to your shopping list.")
    melian.ask("could you get milk onto that list of mine")
    assert (standing("small"), len(model.requests), heavy.requests) == (3, 2, [])


@pytest.mark.parametrize("fault", POOR)
def test_a_poor_light_answer_loses_a_melon_and_goes_to_the_heavy_tier(melian, model, add, standing, fault):
    add("heavy", "large", "Which list do you mean?")
    model.say(POOR[fault])
    reply = melian.ask("could you get milk onto that list of mine")
    assert reply.text == "Which list do you mean?" and reply.of("route")[-1]["reason"] == f"the light answer {fault}"
    assert (standing("small"), standing("large")) == (-1, 3) and not reply.results


def test_it_is_escalated_once_and_never_against_the_owners_choice(melian, model, add):
    heavy = add("heavy", "large", POOR["repeated itself"])
    model.default = POOR["repeated itself"]
    melian.ask(QUESTION)
    melian.ask("/model light", conversation="kept")
    melian.ask(QUESTION, conversation="kept")
    assert (len(model.requests), len(heavy.requests)) == (2, 1)


def test_the_table_shows_golden_melons_and_survives_a_restart(melian):
    assert "No model has earned" in melian.ask("/melons").text
    melian.ask("tell me a joke")
    melian.run(melian.daemon.melons.give("openai/small", "quick", 497))
    melian.restart()
    assert "openai/small, quick: 500 🍈 (1 golden) from 1 answered" in melian.ask("/melons").text
    assert "1 golden" in melian.call("melons")["result"]


def test_the_command_prints_the_table(spawned):
    spawned.cli("ask", QUESTION)
    assert [(row["model"], row["melons"]) for row in spawned.json("melons")] == [("openai/small", 3)]


def test_a_repeated_question_costs_melons_goes_up_a_tier_and_then_to_a_vote(melian, add, standing):
    add("heavy", "large")
    add("thinking", "deep")
    routes, standings = [], []
    for text in (QUESTION, "Why is the sky blue", "but why is the sky so blue?", QUESTION, QUESTION):
        route = melian.ask(text).of("route")[0]
        routes.append((route["tier"], route["mode"]))
        standings.append([standing(name) for name in ("small", "large", "deep")])
    assert routes == [("light", "direct"), ("heavy", "direct"), *[("thinking", "vote")] * 3]
    assert standings == [[3, 0, 0], [0, 3, 0], [0, -1, 4], [0, -1, 4 - 5 + 4], [0, -1, 3 - 5 + 4]]


def test_only_the_same_real_question_is_frustration(melian, add):
    add("heavy", "large")
    pairs = {
        ("how do I boil an egg?", "what's the way to boil an egg?"): True,
        ("explain photosynthesis", "Explain photosynthesis."): True,
        ("hello", "hello"): False,
        ("how are you?", "how are you?"): False,
        ("tell me a joke", "tell me a joke"): False,
        ("could you turn the music up?", "could you turn the music up?"): False,
        ("do I have any new mail?", "do I have any new mail?"): False,
        ("has Ana replied yet?", "has Ana replied yet?"): False,
        ("what else?", "what else?"): False,
        ("what is 12 + 13?", "what is 12 + 14?"): False,
        ("what is 12 + 13?", "what is 12 * 13?"): False,
        ("what is the capital of France?", "what is the capital of Spain?"): False,
        ("is the museum open on Monday?", "is the museum open on tuesday?"): False,
        ("when was Marie Curie born?", "where was Marie Curie born?"): False,
    }

    def is_frustration(number, first, second):
        melian.ask(first, conversation=f"c{number}")
        return melian.ask(second, conversation=f"c{number}").of("route")[0]["reason"] == "you asked again"

    assert {pair: is_frustration(number, *pair) for number, pair in enumerate(pairs)} == pairs


def test_a_question_is_new_again_after_five_minutes_or_a_change(melian, add):
    add("heavy", "large")
    melian.ask(QUESTION)
    melian.clock.advance(minutes=5)
    assert melian.ask(QUESTION).of("route")[0]["tier"] == "light"
    melian.ask("remember that I live on Mars")
    assert melian.ask(QUESTION).of("route")[0]["tier"] == "light"
