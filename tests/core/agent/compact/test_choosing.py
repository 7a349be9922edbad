"""On a compact model the owner settles am or pm. It is Wednesday 13 January 2027, 10:00."""

import pytest

from tests.core.agent.compact.test_errands import choose, jobs, tasks
from tests.plugins.calendar.servers import radicale, radicale_process  # noqa: F401

ASKED = "Tomorrow at 06:45 or tomorrow at 18:45? Say “am” or “pm”."


@pytest.fixture
def asked(compact, model):
    model.say(choose("create_job", prompt="wake the kids"))
    assert (compact.ask("remind me tomorrow at 6:45 to wake the kids").text, jobs(compact)) == (ASKED, [])
    return compact


@pytest.mark.parametrize(
    ("answer", "time"),
    [("am", "06:45"), ("P.M.", "18:45"), ("In the morning, please", "06:45"), ("6:45pm", "18:45"), ("06:45", "06:45")],
)
def test_one_word_settles_it_with_no_model_and_after_a_restart(asked, model, answer, time):
    asked.restart()
    asked.ask(answer)
    assert (jobs(asked), len(model.requests)) == ([("wake the kids", f"Thu {time}")], 1)


@pytest.mark.parametrize(
    ("answer", "reply"),
    [("I am tired", "OK."), ("not am", "OK."), ("7pm", ASKED), ("never mind", "All right, I have left it.")],
)
def test_any_other_answer_sets_nothing(asked, answer, reply):
    assert (asked.ask(answer).text, jobs(asked)) == (reply, [])


def test_a_time_given_in_answer_to_when_is_asked_about_too(compact, model):
    model.say(choose("create_job", prompt="call Bo"))
    replies = [compact.ask(text).text for text in ("remind me to call Bo", "tomorrow at 6:45", "evening")]
    assert (replies[:2], jobs(compact)) == (["When?", ASKED], [("call Bo", "Thu 18:45")])


def test_several_errands_are_settled_in_turn_and_none_is_lost_or_repeated(compact, model):
    model.say(choose("create_job", prompt="run"), choose("create_job", prompt="cook"))
    reply = compact.ask("add tea to my list and remind me tomorrow at 6 to run and remind me on Friday at 7 to cook")
    assert reply.text.startswith("Added “tea”") and reply.text.count("Say “am”") == 1
    assert compact.ask("am").text.endswith("at 19:00? Say “am” or “pm”.")
    compact.ask("pm")
    assert (tasks(compact), jobs(compact)) == (["tea"], [("run", "Thu 06:00"), ("cook", "Fri 19:00")])


def test_choices_with_no_word_of_their_own_go_by_number(compact, model):
    model.say(choose("create_job", prompt="take pills"))
    assert "2. every day at 07:00 and 20:00" in compact.ask("remind me every day at 7 and 8 to take pills").text
    assert "every day at 07:00 and 20:00" in compact.ask("2").text and len(jobs(compact)) == 1


def test_the_models_own_am_or_pm_for_an_event_is_not_taken(compact, model, radicale):  # noqa: F811
    compact.configure(plugins={"calendar": {"accounts": {"home": radicale.account()}}})
    compact.restart()
    model.say(choose("calendar_create_event", title="Dinner", start="Friday 7 am"))
    assert compact.ask("put dinner in my calendar for Friday at 7").text.endswith("Say “am” or “pm”.")
    assert "Fri 15 Jan, 19:00–20:00" in compact.ask("pm").results[0]["result"]
