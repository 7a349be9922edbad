"""Cancelling, ticking and removing never land on a thing that only resembles the one named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melian.sdk.text.matching import is_named, is_whole

NEAR = {
    "vitamin A": "take a vitamin D pill",
    "Daniel": "call Daniela",
    "C#": "practise C++",
    "dose 1.5": "dose 15",
    "room 4": "room 14 at gate 4",
    "car": "buy a card",
}


def test_a_job_that_only_resembles_the_name_is_shown_and_kept(melian):
    for name, text in NEAR.items():
        melian.call("create_job", when="at noon", prompt=text)
        assert melian.data("explain", text=f"cancel the {name} reminder")["reflex"] is None
        for tool in ("delete_job", "pause_job"):
            result = melian.call(tool, job=name)
            assert not result["ok"] and text in result["result"], name
    assert [job["paused"] for job in melian.command("jobs", "list")] == [False] * len(NEAR)
    assert melian.ask("cancel the vitamin D reminder").text == "Deleted reminder 1: take a vitamin D pill"


def test_no_reflex_takes_a_name_for_something_of_that_persons(melian):
    melian.call("create_job", when="at noon", prompt="call Ana’s mum")
    assert melian.data("explain", text="cancel the Ana reminder")["reflex"] is None
    assert melian.data("explain", text="cancel the Ana's mum reminder")["reflex"]


def test_a_task_that_only_resembles_the_name_is_kept(melian):
    for name, title in NEAR.items():
        melian.call("tasks_add", title=title)
        for text in (f"tick off {name}", f"take {name} off my list"):
            assert melian.data("explain", text=text)["reflex"] is None
        assert not any(melian.call(tool, task=name)["ok"] for tool in ("tasks_complete", "tasks_delete")), name
    assert len(melian.command("tasks", "list")) == len(NEAR)
    assert "#2 call Daniela" in melian.call("tasks_complete", task="Daniel")["result"]


@pytest.mark.parametrize(("name", "left"), [("learn C#", "learn C++"), ("LEARN c++", "learn C#")])
def test_of_two_near_tasks_the_named_one_goes(melian, name, left):
    melian.call("tasks_add", title="learn C#", more_titles=["learn C++"])
    melian.ask(f"tick off {name}")
    assert [task["title"] for task in melian.command("tasks", "list")] == [left]


@settings(derandomize=True, database=None)
@given(st.lists(st.text("abc", min_size=1, max_size=4), min_size=1, max_size=4), st.sampled_from("a1#+"))
def test_one_more_character_makes_another_name(words, more):
    text = " ".join(words)
    assert is_whole(f" “{text.upper()}”. ", text)
    assert not is_whole(text + more, text)
    assert is_named(words[-1] + more, text) == (words[-1] + more in words)
