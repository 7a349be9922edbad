"""Requests that are vague, in another language, or answered in a second message. It is Wednesday 13 January, 10:00."""

import json

import pytest

from melian.agent.compact import examples
from melian.config.home import DATA
from tests.core.agent.compact.test_errands import choose, jobs, offered, tasks


def translated(english, tool, **args):
    return json.dumps({"english": english, "tool": tool, "args": args})


def repeats(melian):
    return [job["schedule"] for job in melian.command("jobs", "list")]


def test_each_standing_example_is_a_call_that_its_tool_takes(melian):
    tools = {tool["name"]: tool["parameters"] for tool in melian.data("tools", all=True)}
    calls = [each.call for each in examples.read((DATA / "personality/compact-calls.md").read_text())]
    for call in (call for call in calls if call["tool"] != "none"):
        declared = list(tools[call["tool"]]["properties"])
        assert list(call["args"]) == sorted(call["args"], key=declared.index), "the schema allows no other order"
        assert set(tools[call["tool"]].get("required", ())) <= set(call["args"])


def test_a_mistake_in_the_owners_own_examples_is_named(compact):
    (compact.home.personality / "compact-calls.md").write_text("buy milk -> tasks_add")
    assert "compact-calls.md has a line" in compact.ask("we are out of capers").error


def test_a_reminder_with_no_time_is_a_task_and_may_yet_get_one(compact, model):
    model.say(choose("tasks_add", title="call Bo"))
    assert compact.ask("remind me to call Bo").text.endswith("Say a time if you want a reminder too.")
    assert (offered(model.requests[0]), tasks(compact), jobs(compact)) == (["tasks_add"], ["call Bo"], [])
    compact.ask("at 5pm")
    assert jobs(compact) == [("call Bo", "Wed 17:00")]


@pytest.mark.parametrize("then", ["thanks", "the plumber is coming round at 5pm", "I am worn out"])
def test_that_offer_is_not_pressed(compact, model, then):
    model.say(choose("tasks_add", title="call Bo"))
    compact.ask("remind me to call Bo")
    assert (compact.ask(then).text, jobs(compact)) == ("OK.", [])


def test_a_reminder_with_a_time_cannot_become_a_silent_task(compact, model):
    compact.ask("I'd love a reminder to call Bo at 5pm")
    assert offered(model.requests[0]) == ["create_job"]


@pytest.mark.parametrize(
    ("text", "answer", "due", "rhythm"),
    [
        ("remind me to call Bo every Monday after lunch", "at 2pm", "Mon 14:00", "every Monday at 14:00"),
        ("remind me on Friday before work to call Bo", "7am", "Fri 07:00", "once"),
        ("remind me on Friday before work to call Bo", "tomorrow at 7am", "Thu 07:00", "once"),
        ("remind me the day after tomorrow before work to call Bo", "7am", "Fri 07:00", "once"),
        ("remind me tomorrow evening after supper to call Bo", "at 10", "Thu 22:00", "once"),
        ("remind me on the 18th before work to call Bo", "7am", "Mon 07:00", "once"),
        ("remind me in 3 days before work to call Bo", "7am", "Sat 07:00", "once"),
        ("remind me tonight after supper to call Bo", "at 11", "Wed 23:00", "once"),
    ],
)
def test_the_day_or_repeat_is_kept_when_only_the_hour_is_asked_for(compact, model, text, answer, due, rhythm):
    model.say(choose("create_job", prompt="call Bo", when=""))
    assert compact.ask(text).text == "When?"
    compact.ask(answer)
    assert (jobs(compact), repeats(compact)) == ([("call Bo", due)], [rhythm])


def test_another_language_is_translated_for_its_time_and_keeps_its_own_words(compact, model):
    english = "Remind me every Tuesday at 19:00 about the yoga mat"
    model.say(translated(english, "create_job", when="every Tuesday at 19:00", prompt="Yogamatte"))
    compact.ask("Erinnere mich jeden Dienstag um 19 Uhr an die Yogamatte")
    assert (jobs(compact), repeats(compact)) == ([("Yogamatte", "Tue 19:00")], ["every Tuesday at 19:00"])


def test_a_title_that_was_translated_gives_way_to_the_owners_sentence(compact, model):
    model.say(translated("Remind me at 3 pm to water the ferns", "create_job", when="3 pm", prompt="water the ferns"))
    compact.ask("下午3点提醒我浇花")
    assert jobs(compact) == [("下午3点提醒我浇花", "Wed 15:00")]


def test_a_translation_that_changes_a_figure_sets_nothing(compact, model):
    model.say(translated("Remind me at 5 pm about the cake", "create_job", when="5 pm", prompt="Kuchen"))
    compact.ask("Erinnere mich um 16 Uhr an den Kuchen")
    assert jobs(compact) == []


def test_a_question_in_another_language_changes_nothing(compact, model):
    compact.call("create_job", when="at 2pm", prompt="Kuchen")
    model.say(translated("When is the cake reminder?", "delete_job", job="Kuchen"))
    compact.ask("Wann ist die Erinnerung Kuchen?")
    assert len(jobs(compact)) == 1


@pytest.mark.parametrize(("answer", "left"), [("ja", ["tea"]), ("nein", ["alarm", "alarm", "tea"])])
def test_cancelling_several_waits_for_a_yes_in_the_owners_language(compact, model, answer, left):
    compact.configure(user={"language": "de"})
    for when, text in (("at 2pm", "alarm"), ("at 3pm", "alarm"), ("at 4pm", "tea")):
        compact.call("create_job", when=when, prompt=text)
    model.say(translated("Away with all alarms", "delete_job", job="all alarms"))
    assert "15:00" in compact.ask("Weg mit sämtlichen Weckern").text and len(jobs(compact)) == 3
    compact.ask(answer)
    assert [text for text, _ in jobs(compact)] == left


def test_a_tools_own_question_can_be_answered_in_words(compact, model):
    assert compact.ask("start a new list").text.endswith("?")
    model.say(choose("tasks_start_list", list="fishing"), choose("tasks_add", title="hooks", list="fishing"))
    assert "Started your fishing list" in compact.ask("fishing").text
    compact.ask("hooks")
    assert compact.sql("SELECT title, list FROM tasks") == [{"title": "hooks", "list": "fishing"}]


def test_a_name_that_names_nothing_is_asked_for(compact, model):
    compact.call("tasks_add", title="figs")
    model.say(choose("tasks_delete", task="that item"))
    assert compact.ask("drop that item from the list").text == "Which task?"
    compact.ask("figs")
    assert tasks(compact) == []


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (
            "remind me every day but Sunday at 7am to jog",
            choose("create_job", when="every Sunday at 7am", prompt="jog"),
        ),
        ("I'd like a reminder to jog, say 5 ish", choose("create_job", when="0 17 * * *", prompt="jog")),
        (
            "Erinnere mich um 19 Uhr ans Joggen",
            translated("Remind me at 7 am to jog", "create_job", when="7 am", prompt="Joggen"),
        ),
        (
            "Erinnere mich daran, 5 Eier zu kaufen",
            translated("Remind me to buy 5 eggs", "create_job", when="at 5", prompt="5 Eier kaufen"),
        ),
    ],
)
def test_a_time_that_says_something_else_sets_nothing(compact, model, text, answer):
    model.say(answer)
    assert (compact.ask(text).text, jobs(compact)) == ("When?", [])


def test_naming_one_of_several_is_no_yes_to_cancelling_them_all(compact, model):
    for when in ("at 2pm", "at 3pm"):
        compact.call("create_job", when=when, prompt="alarm")
    model.say(choose("delete_job", job="my alarms"))
    assert "15:00" in compact.ask("cancel my alarms").text
    compact.ask("3pm")
    assert ("alarm", "Wed 14:00") in jobs(compact)


def test_a_reminder_does_not_become_a_prompt_by_a_stray_argument(compact, model):
    model.say(choose("create_job", when="at 4pm", prompt="feed the fish", kind="prompt"))
    compact.ask("I'd love a reminder at 4pm: feed the fish")
    assert [job["kind"] for job in compact.command("jobs", "list")] == ["reminder"]


def test_an_answer_that_gives_two_details_is_read_by_the_model(compact, model):
    model.say(choose("tasks_add", title="something"), choose("tasks_add", title="twine", list="garden"))
    assert compact.ask("add something").text == "What should it say?"
    compact.ask("twine, for the garden list")
    assert compact.sql("SELECT title, list FROM tasks") == [{"title": "twine", "list": "garden"}]


def test_a_plugins_keyword_is_enough_for_its_tools_to_be_offered(compact, model):
    compact.ask("strike jam from the shopping list")
    assert {"tasks_delete", "none"} <= set(offered(model.requests[0]))
