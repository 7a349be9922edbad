"""What code does around a compact model: several errands, missing details, follow-ups and fallbacks."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.agent.compact.times import is_a_time, marks, time_in
from melian.sdk.testing import Raw, ScriptedModel, delta
from tests.support.harness import START, prompt_text

NOW = START.astimezone(ZoneInfo("Europe/Lisbon"))


def choose(tool, **args):
    return json.dumps({"tool": tool, "args": args})


def jobs(melian):
    rows = melian.sql("SELECT text, next_due FROM job")
    return [(row["text"], f"{datetime.fromtimestamp(row['next_due'], UTC):%a %H:%M}") for row in rows]


def tasks(melian):
    return [row["title"] for row in melian.sql("SELECT title FROM tasks")]


def offered(request):
    options = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return [option["properties"]["tool"]["const"] for option in options]


def test_two_errands_are_both_done_and_the_second_borrows_the_firsts_subject(compact, model):
    model.say(choose("tasks_add", title="milk"), choose("create_job", prompt="the laundry"))
    reply = compact.ask("add milk and remind me at 5")
    assert (tasks(compact), jobs(compact)) == (["milk"], [("milk", "Wed 17:00")])
    assert reply.text == "\n".join(result["receipt"] for result in reply.results)


def test_a_fourth_errand_is_named_as_not_done_and_reflexes_cost_no_call(compact, model):
    reply = compact.ask(" and ".join(f"add {item} to my shopping list" for item in ("tea", "jam", "oil", "figs")))
    assert (tasks(compact), model.requests) == (["tea", "jam", "oil"], [])
    assert "I have not done “add figs to my shopping list”" in reply.text


def test_what_a_reminder_is_for_is_not_taken_as_a_second_errand(compact, model):
    model.say(choose("create_job", prompt="lock up and put the shopping list in the car"))
    compact.ask("I'd love a reminder at 6pm to lock up and put the shopping list in the car")
    assert (len(model.requests), tasks(compact), len(jobs(compact))) == (1, [], 1)


@pytest.mark.parametrize("answer", ["at 5", "5", "5pm please", "Oh, at 5pm."])
def test_a_missing_time_is_asked_for_and_outlasts_a_restart(compact, model, answer):
    model.say(choose("create_job", prompt="call Bo", when="at noon"))
    assert (compact.ask("remind me to call Bo").text, jobs(compact)) == ("When?", [])
    compact.restart()
    compact.ask(answer)
    assert (jobs(compact), len(model.requests)) == ([("call Bo", "Wed 17:00")], 1)
    assert [text for _, text in compact.history()][:3] == ["remind me to call Bo", "When?", answer]


def test_it_asks_twice_at_most_and_then_lets_the_matter_drop(compact, model):
    model.say(choose("create_job", prompt="call Bo"))
    replies = [compact.ask(text).text for text in ("remind me to call Bo", "soonish", "whenever", "at 5")]
    assert [reply.startswith("When?") for reply in replies] == [True, True, False, False]
    assert "I have not done it" in replies[2]
    assert jobs(compact) == []


@pytest.mark.parametrize(("text", "reply"), [("never mind", "All right, I have left it."), ("who is Plato?", "OK.")])
def test_a_question_can_be_waved_away_or_passed_over(compact, model, text, reply):
    model.say(choose("create_job", prompt="call Bo"))
    compact.ask("remind me to call Bo")
    assert compact.ask(text).text == reply
    compact.ask("at 5")
    assert jobs(compact) == []


@pytest.mark.parametrize("invented", ["the laundry", "wake up", "rent", "remind me at 5"])
def test_invented_words_are_dropped_and_asked_for(compact, model, invented):
    model.say(choose("create_job", prompt=invented))
    assert compact.ask("remind me at 5").text == "What should it say?"
    compact.ask("to feed the fish")
    assert jobs(compact) == [("feed the fish", "Wed 17:00")]


def test_one_errand_is_done_while_the_other_waits_for_its_time(compact, model):
    model.say(choose("create_job", prompt="call Bo"))
    reply = compact.ask("add tea to my shopping list and remind me to call Bo")
    assert (tasks(compact), reply.text.splitlines()[-1]) == (["tea"], "For “remind me to call Bo”: When?")
    compact.ask("tomorrow at 9am")
    assert (tasks(compact), jobs(compact)) == (["tea"], [("call Bo", "Thu 09:00")])


def test_a_follow_up_changes_what_was_just_made_and_cannot_make_another(compact, model):
    compact.ask("remind me to ring the bank at 2pm")
    model.say(choose("reschedule_job", job="dentist"))
    compact.ask("move it to Friday at 9am")
    assert jobs(compact) == [("ring the bank", "Fri 09:00")]
    assert "create_job" not in offered(model.requests[0])


def test_a_name_that_the_model_shortened_is_put_back_as_it_was_said(compact, model):
    for text in ("bins", "bin"):
        compact.call("create_job", when="at 2pm", prompt=text)
    model.say(choose("delete_job", job="bin"))
    compact.ask("stop reminding me about the bins")
    assert jobs(compact) == [("bin", "Wed 14:00")]


def test_items_that_no_reflex_can_split_go_on_the_list_that_was_named(compact, model):
    model.say(
        choose("tasks_add", title="milk", list="shopping", more_titles=["eggs"]),
        choose("tasks_add", title="wash and iron shirts", list="shopping"),
    )
    compact.ask("add milk and eggs to the shopping list")
    compact.ask("add wash and iron shirts to my list")
    assert [row["list"] for row in compact.sql("SELECT list FROM tasks")] == ["shopping", "shopping", "to-do"]


def test_examples_give_arguments_in_the_order_that_the_schema_allows(compact, model):
    compact.ask("add milk and eggs to the shopping list")
    (option,) = model.requests[0]["response_format"]["json_schema"]["schema"]["anyOf"]
    order = list(option["properties"]["args"]["properties"])
    shown = list(json.loads(model.requests[0]["messages"][-2]["content"])["args"])
    assert len(shown) == 3 and shown == sorted(shown, key=order.index)


def test_news_that_fits_no_task_is_answered_in_words(compact, model):
    model.say(choose("tasks_complete", task="marathon"), "Well done!")
    assert compact.ask("I finished the marathon").text == "Well done!"
    assert "No task" not in prompt_text(model.requests[1])


def test_a_verb_that_the_model_supplied_is_taken_off(compact, model):
    model.say(choose("tasks_add", title="buy milk", priority="high"))
    compact.ask("add milk")
    assert compact.sql("SELECT title, priority FROM tasks") == [{"title": "milk", "priority": "normal"}]


@pytest.mark.parametrize(
    "text", ["don't cancel the bank reminder", "did you delete the bank reminder", "add more detail"]
)
def test_a_refusal_a_question_or_a_remark_on_the_reply_forces_no_call(compact, model, text):
    compact.ask(text)
    assert all("none" in offered(request) for request in model.requests if "response_format" in request)
    assert model.requests


def test_a_number_picks_among_those_that_a_tool_listed(compact, model):
    for text in ("bank, mortgage", "bank, card"):
        compact.call("create_job", when="at 2pm", prompt=text)
    model.say(choose("delete_job", job="bank"))
    assert "More than one" in compact.ask("cancel the bank reminder").text
    compact.ask("2")
    assert jobs(compact) == [("bank, mortgage", "Wed 14:00")]


@pytest.mark.parametrize("choice", ['{"tool": "none"}', "", '{"tool": "delete_job", "args": {"jo', "[1]", "null"])
def test_a_clear_errand_with_no_sound_choice_gets_a_plain_no(compact, model, choice):
    model.say(choice, "I have cancelled it.")
    reply = compact.ask("cancel the bank reminder")
    assert (len(model.requests), reply.error) == (1, "")
    assert reply.text.startswith("I could not work that out, so nothing was changed.")


def test_such_an_errand_goes_to_the_heavy_tier_where_there_is_one(compact, model):
    with ScriptedModel("Which bank?") as heavy:
        compact.configure(models={"heavy": [{"model": "openai/big", "api_base": heavy.url}]})
        model.say('{"tool": "none"}')
        assert compact.ask("cancel the bank reminder").text == "Which bank?"


@pytest.mark.parametrize("words", ["", "la " * 200])
def test_an_empty_or_stuck_reply_is_replaced_without_a_second_call(compact, model, words):
    model.say(words)
    reply = compact.ask("hello")
    assert (len(model.requests), reply.error) == (1, "")
    assert reply.text.startswith("I have no good answer to that, and nothing was changed.")


@pytest.mark.parametrize(
    ("second", "note"), [("OK", ""), ("Sorry, I did not.", "\n\n(Nothing was changed in this turn.)")]
)
def test_a_seeming_claim_stays_and_gets_a_plain_fact_only_if_the_model_does_not_stand_by_it(
    compact, model, second, note
):
    model.say("I have set a reminder for you.", second)
    reply = compact.ask("hello")
    assert (reply.text, reply.of("retract")) == (f"I have set a reminder for you.{note}", [])


def test_a_reply_that_is_cut_off_says_so(compact, model):
    model.say(Raw([delta(content="Once upon a"), delta("length")]))
    assert compact.ask("hello").text == "Once upon a\n\n(The model's token limit cut this reply short.)"


def test_a_search_that_the_model_cannot_read_is_shown_as_it_is(compact, model):
    compact.call("archival_memory_insert", text="The gate code is 4417")
    model.say(choose("archival_memory_search", query="gate code"), "")
    assert "The gate code is 4417" in compact.ask("search your memory for the gate code").text


def test_what_no_tool_can_do_is_not_left_to_words(compact, model):
    model.default = lambda request: '{"tool": "none"}' if "response_format" in request else "It is on its way."
    assert "not" in compact.ask("please book me a hot air balloon").text
    assert all("response_format" in request for request in model.requests)


def test_requests_for_different_tools_share_their_opening_and_chat_never_sees_codes_replies(compact, model):
    model.say(choose("create_job", prompt="call Bo"), choose("tasks_add", title="capers"))
    for text in ("remind me to call Bo", "never mind", "we are out of capers", "hello"):
        compact.ask(text)
    first, second, chat = model.requests
    assert first["messages"][:5] == second["messages"][:5]
    assert "When?" not in prompt_text(chat)


@pytest.mark.parametrize(
    ("text", "proposed", "subject", "time"),
    [
        ("ping me in half an hour about the oven", "", "the oven", "in half an hour"),
        ("tomorrow I must ring Bo at 5, remind me", "at 5", "ring Bo", "tomorrow at 5"),
        ("add Sunday roast for 6", "", "Sunday roast", None),
        ("remind me at 5 that the shop shuts at 6", "", "the shop shuts", None),
        ("remind me at 5 that the shop shuts at 6", "at 5", "the shop shuts at 6", "at 5"),
        ("nudge me today at 8am", "today at 8am", "", None),
        ("quarter past six tonight, the oven", "18:15", "the oven", None),
        ("six fifteen in the evening, the oven", "18:15", "the oven", "18:15"),
        ("nudge me at 6pm, repeating", "at 6pm", "repeating", None),
        ("pills at 9pm, daily", "at 9pm", "pills", "at 9pm daily"),
        ("the bins, Mondays, 8pm", "8pm", "the bins", "Mondays 8pm"),
        ("der Müll, morgen um 20 Uhr", "2027-01-14T20:00", "der Müll", "2027-01-14T20:00"),
        ("der Müll, morgen um 20 Uhr", "2027-01-14T21:00", "der Müll", None),
        ("the bins, weekly, Monday eve, eight", "0 20 * * 1", "the bins", "0 20 * * 1"),
        ("the bins, weekly, Monday eve, eight", "2027-01-18T20:00", "the bins", None),
        ("nudge me at 5 pm tonight", "", "", "at 5 pm tonight"),
        ("nudge me for two days prior to the gig", "for two days", "the gig", None),
        ("nudge me about the bins", "every Monday at 8pm", "the bins", None),
    ],
)
def test_a_time_is_taken_only_if_it_was_said_and_leaves_nothing_out(text, proposed, subject, time):
    assert time_in(text, proposed, subject, NOW) == time


SOME_WORDS = st.lists(
    st.sampled_from(["at", "5", "in", "every", "Friday", "to", "9pm,", "(", "days"]) | st.text(max_size=5)
)


@given(SOME_WORDS, SOME_WORDS)
def test_a_time_that_is_taken_can_be_read_and_has_all_that_was_said(said, proposed):
    when = time_in(" ".join(said), " ".join(proposed), "", NOW)
    assert when is None or (
        is_a_time(when, NOW) and marks(when) - {"am", "today"} == marks(" ".join(said)) - {"am", "today"}
    )
