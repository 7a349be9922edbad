"""Times and lists in the page's forms. It is Wednesday 13 January 2027, 10:00."""

import re

from playwright.sync_api import expect

from melian.sdk.testing import Call
from tests.core.web.page.owner import press, visit


def add_job(page, text, when):
    page.get_by_label("New reminder or prompt").fill(text)
    page.get_by_label("When").fill(when)
    press(page, "Add")


def schedules(melian):
    return [(job["schedule"], job["next_run"][:16]) for job in melian.command("jobs", "list")]


def test_an_hour_that_could_be_either_takes_one_tap(page, melian):
    visit(page, "Jobs")
    add_job(page, "wake the kids", "Mon, Wed, Fri at 6:45")
    press(page, "Cancel")
    expect(page.get_by_label("When")).to_have_value("Mon, Wed, Fri at 6:45")
    assert schedules(melian) == []
    press(page, "Add")
    press(page, "Every Monday, Wednesday and Friday at 06:45")
    expect(page.locator(".rows")).to_contain_text("wake the kids")
    assert schedules(melian) == [("every Monday, Wednesday and Friday at 06:45", "2027-01-15T06:45")]


def test_move_keeps_the_repeat(page, melian):
    melian.call("create_job", when="every Tuesday at 8pm", prompt="bins")
    visit(page, "Jobs")
    press(page, "Move: bins")
    page.get_by_role("dialog").get_by_label("When").fill("9")
    press(page, "Save")
    press(page, "At 21:00")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert schedules(melian) == [("every Tuesday at 21:00", "2027-01-19T21:00")]


def test_a_date_can_be_picked(page, melian):
    visit(page, "Jobs")
    page.get_by_label("New reminder or prompt").fill("passport")
    page.get_by_label("Pick a date").fill("2027-03-26T07:00")
    press(page, "Add")
    expect(page.locator(".rows")).to_contain_text("Fri 26 Mar 2027 at 07:00")


def test_emptying_a_tasks_list_or_due_date_takes_it_off(page, melian):
    melian.call("tasks_add", title="pegs", list="camping", due="friday at 7am")
    visit(page, "Tasks")
    for field, left in (("List", ("to-do", "2027-01-15T07:00")), ("Due", ("to-do", None))):
        press(page, "Edit: pegs")
        page.get_by_role("dialog").get_by_label(field).fill("")
        press(page, "Save")
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert [(task["list"], task["due"]) for task in melian.command("tasks", "list")] == [left]


def test_only_a_model_is_told_of_iso_8601_and_cron(page, melian, model):
    visit(page, "Jobs")
    add_job(page, "rent", "now and then")
    expect(page.locator(".toast.bad")).to_contain_text('"on the 15th of every month"')
    expect(page.locator(".toast.bad")).not_to_contain_text(re.compile("ISO|cron"))
    model.say(Call("create_job", {"when": "now and then", "prompt": "rent"}), "When?")
    assert re.search("ISO 8601.*cron", melian.ask("nudge me over the rent now and then").results[0]["result"])


def test_a_row_that_has_gone_says_so(page, melian):
    melian.call("tasks_add", title="pegs")
    visit(page, "Tasks")
    press(page, "Edit: pegs")
    melian.call("tasks_delete", task="pegs")
    melian.call("tasks_add", title="rope")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("changed or removed elsewhere")
    assert [task["title"] for task in melian.command("tasks", "list")] == ["rope"]
