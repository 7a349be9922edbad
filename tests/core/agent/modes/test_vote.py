import asyncio
import itertools
import random

import pytest

from melian.agent.modes.agreement import agree
from melian.agent.modes.voting import Vote, needed_lead
from melian.sdk.testing import Call, Refusal

SUM, CITY, PRIME = "what is 6 times 7?", "what is the capital of Australia?", "is 91 prime?"
LARGER, WHY = "which is larger, 9.11 or 9.9?", "why is the sky blue?"
SCATTERING = "Air molecules scatter short blue wavelengths of sunlight more strongly than red ones."


def test_answers_are_grouped_by_meaning(melian):
    pairs = {
        (SUM, "42", "The answer is 42."): True,
        (SUM, "6 times 7 is forty-two.", "It's 42.0"): True,
        (SUM, "First 6 x 5 = 30, plus 12.\nAnswer: 42", "7 x 3 = 21, doubled.\n**Answer:** 42"): True,
        (SUM, "The answer is 42.", "The answer is 43."): False,
        (SUM, "The answer is 42.", "The answer is -42."): False,
        (SUM, "It is 42.", "It is not 42."): False,
        ("how many metres in a kilometre?", "1,000", "1000 metres"): True,
        (CITY, "Canberra.", "The capital of Australia is Canberra."): True,
        (CITY, "The capital of Australia is Sydney.", "The capital of Australia is Canberra."): False,
        (CITY, "sydney", "canberra"): False,
        (CITY, "It is Canberra.", "I do not know."): False,
        (PRIME, "No.", "No, 91 is not prime."): True,
        (PRIME, "Yes, 91 is prime.", "No, 91 is not prime."): False,
        (PRIME, "91 is prime.", "91 isn't prime."): False,
        (LARGER, "9.9 is larger than 9.11", "9.11 is larger than 9.9"): False,
        (LARGER, "9.9 is larger than 9.11", "9.9"): True,
        ("tea or coffee?", "Tea.", "Coffee."): False,
        ("is tea or coffee stronger?", "Tea is stronger than coffee.", "Coffee is stronger than tea."): False,
        (WHY, SCATTERING, "Molecules in the air scatter blue, short wavelengths of light far more than red."): True,
        (WHY, SCATTERING, "It reflects the colour of the oceans, which cover most of the planet."): False,
    }
    melian.indexed()
    embedder = melian.daemon.memory.embedder
    assert {pair: melian.run(agree(*pair[1:], pair[0], embedder)) for pair in pairs} == pairs


def test_samples_are_read_as_models_word_them(melian):
    """Each row is a question, and then its different answers, each in several wordings."""
    rows = [
        (
            "what is 15% of 80?",
            [
                "0.15 × 80 = 12\n\nSo 15% of 80 is **12**.",
                "10% is 8, and 5% is 4.\n\nThe answer is 12.",
                "8 + 4\n### Final Answer\n12",
                "8 + 4 = 12. **Answer:** 12 (as 8 + 4)",
                "0.15 * 80\n$$\\boxed{12}$$",
            ],
            ["8 + 4\nAnswer: $\\boxed{13}$", "Answer: thirteen"],
        ),
        ("what is left?", ["Answer: $1,250.00", "1250 dollars"], ["€1,250", "1250 EUR"], ["Answer: -$1,250"]),
        ("how far is it?", ["5km", "5 kilometres", "5 km (3.1 miles)"], ["5 m"], ["5 miles"]),
        (
            "how many?",
            ["5 million", "5,000,000"],
            ["5"],
            [".5", "0.5"],
            ["One.", "1"],
            ["2/3", "\\frac{2}{3}"],
            ["3/2"],
        ),
        ("when does it open?", ["3:00 PM", "3pm", "At 3 p.m."], ["3 am"]),
        ("is 91 prime?", ["No", "No, 91 = 7 × 13.", "91 is not prime"], ["Yes, but only in base 12.", "91 is prime"]),
        ("are you sure?", ["Yes, it is Sydney."], ["Yes, it is Canberra."], ["No, it is 41."], ["No, it is 42."]),
        ("which option?", ["Answer: A", "Answer: Option A) tea"], ["Answer: B"], ["Answer: I"]),
        (CITY, ["Answer: Canberra, not Sydney", "Canberra"], ["Sydney"]),
        ("which colours?", ["Answer:\n- red\n- green"], ["Answer:\n- red\n- blue"]),
    ]
    embedder, wrong = melian.daemon.memory.embedder, []
    for question, *answers in rows:
        samples = [(place, text) for place, wordings in enumerate(answers) for text in wordings]
        for (place, one), (other_place, other) in itertools.combinations(samples, 2):
            if melian.run(agree(one, other, question, embedder)) != (place == other_place):
                wrong.append((one, other))
    assert wrong == []


def test_a_bare_no_does_not_join_different_corrections_into_a_consensus(melian, model):
    answers = itertools.cycle(["No, it is 41.", "No, it is 42.", "No, it is 43."])
    model.say("No.")
    model.default = lambda _: next(answers)
    assert "no consensus" in melian.ask("/verify is that it?").text


def test_a_question_that_code_asks_is_not_voted_on(melian, model):
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": "compact"}]})
    model.default = '{"tool": "create_job", "args": {"when": "", "prompt": "the oven"}}'
    reply = melian.ask("/verify give me a nudge about the oven")
    assert reply.text.endswith("?") and len(model.requests) == 1


def hold(lead, draw):
    async def always(sample):
        return True

    async def same(one, other):
        return one == other

    async def drawing():
        return draw()

    async def held():
        await (vote := Vote(lead, always, same)).hold(drawing)
        return vote

    return held()


@pytest.mark.parametrize(("right", "lead"), [(0.7, 3), (0.8, 3), (0.7, 5)])
def test_with_independent_errors_settled_votes_are_right_as_often_as_the_formula_says(right, lead):
    chance = random.Random(7)

    async def simulate():
        return [await hold(lead, lambda: chance.random() < right) for _ in range(3_000)]

    settled = [vote.best for vote in asyncio.run(simulate()) if vote.settled]
    assert sum(settled) / len(settled) == pytest.approx(1 / (1 + ((1 - right) / right) ** lead), abs=0.015)


def test_with_shared_errors_a_vote_is_no_better_than_one_sample():
    chance = random.Random(7)

    async def simulate():
        return [await hold(3, itertools.repeat(chance.random() < 0.7).__next__) for _ in range(3_000)]

    assert sum(vote.best for vote in asyncio.run(simulate())) / 3_000 == pytest.approx(0.7, abs=0.03)


def test_the_lead_grows_with_the_logarithm_of_the_steps():
    tasks = [", then ".join(["double it"] * steps) for steps in (1, 2, 3, 7, 8, 21)]
    assert [needed_lead(task, 3) for task in tasks] == [3, 3, 4, 4, 5, 6]


def test_a_vote_stops_at_a_lead_of_three_and_reports_only_the_tally(melian, model, standing):
    model.say("It is 41.", "42", "The answer is 42.", "Forty-two.", "It is 42.", "never asked")
    reply = melian.ask(f"/verify {SUM}")
    assert "41" not in reply.text and reply.text.endswith("Vote: 4 of 5 samples agreed.") and "%" not in reply.text
    assert [request["temperature"] for request in model.requests] == [0.7] * 5
    assert reply.of("done")[0]["usage"]["calls"] == 5 and standing("small") == 3 + 1


def test_without_a_leader_it_stops_at_nine_and_says_so(melian, model, standing):
    answers = itertools.cycle(["41", "42"])
    model.default = lambda _: next(answers)
    reply = melian.ask(f"/verify {SUM}")
    assert len(model.requests) == 9 and standing("small") == 3
    assert reply.text == "41\n\nVote: no consensus, so this is my best effort. Of 9 samples, the split was 5–4."


def test_long_empty_and_repetitive_samples_are_discarded(melian, model):
    long = " ".join(f"word{number}" for number in range(600))
    model.say(long, "", "it is 41 " * 30)
    model.default = "42"
    assert melian.ask(f"/verify {SUM}").text == "42\n\nVote: 3 of 6 samples agreed, 3 discarded."


def test_tools_run_once_and_only_the_answer_is_voted_on(melian, model):
    model.say(Call("tasks_add", {"title": "milk"}), "It is on your list.", Call("tasks_add", {"title": "milk again"}))
    model.default = "It is on your list."
    reply = melian.ask("/verify put milk on the list")
    assert [task["title"] for task in melian.command("tasks", "list")] == ["milk"]
    assert "3 of 4 samples agreed, 1 discarded" in reply.text
    assert [request.get("tool_choice") for request in model.requests] == [None, None, "none", "none", "none"]


@pytest.mark.parametrize("limit", ["calls", "tokens"])
def test_each_sample_counts_against_the_budgets(melian, model, limit):
    model.default = "42"
    one_call = melian.ask("what is 2 times 21?", conversation="other").chunks[-1]["usage"]["input_tokens"]
    limits = {"calls": {"router": {"max_model_calls": 2}}, "tokens": {"budget": {"daily_tokens": int(one_call * 3.6)}}}
    melian.configure(**limits[limit])
    reply = melian.ask(f"/verify {SUM}")
    assert reply.text.startswith("42") and "cut short" in reply.text and len(model.requests[1:]) == 2


def test_compare_shows_each_model_and_names_one_that_fails(melian, model, add):
    model.say("Lima.")
    add("heavy", "large", "It is Lima.")
    add("thinking", "deep", Refusal(401, "bad key"))
    spare = add("coder", "hacker")
    melian.configure(modes={"compared_models": 4})
    text = melian.ask("/compare what is the capital of Peru?").text
    assert "**openai/small**\n\nLima." in text and "**openai/large**\n\nIt is Lima." in text
    assert "**openai/deep** gave no answer" in text and len(spare.requests) == 1


def test_compare_with_one_model_says_so(melian):
    assert "no other model to compare with" in melian.ask("/compare hello").text
