"""What is typed stays, the keyboard keeps its place, and words run their own way."""

from playwright.sync_api import expect

from melian.sdk.testing import Call
from tests.core.web.page.owner import attach, box, button, hold, press, replies, say, until, visit

ARABIC, HEBREW = "اشتري الحليب غدا!", "לקנות חלב מחר!"
# Such a sentence's full stop is at its left, and the line is against the right edge.
RUNS_FROM_THE_RIGHT = """element => {
  const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode();
  const place = (at) => { const range = new Range(); range.setStart(text, at); range.setEnd(text, at + 1);
    return range.getBoundingClientRect(); };
  const [first, last, all] = [place(0), place(text.length - 1), element.getBoundingClientRect()];
  return last.left < first.left && all.right - first.right < 40;
}"""


def test_an_upload_that_ends_late_leaves_the_draft_alone(page):
    uploads = hold(page, "**/files?*")
    box(page).fill("about")
    attach(page, "tides.txt", b"high at six")
    visit(page, "Tasks")
    page.get_by_role("link", name="Main conversation").click()
    box(page).fill("about the tides")
    until(page, lambda: uploads)[0].continue_()
    expect(button(page, "Send")).to_be_enabled()
    page.keyboard.type(", briefly")
    page.reload()
    expect(box(page)).to_have_value("about the tides, briefly")
    expect(page.locator(".composer .file")).to_have_text("tides.txt")
    press(page, "What can you do?")
    expect(box(page)).to_have_value("about the tides, briefly\nWhat can you do?")


def test_typing_outlives_a_slow_entry_and_a_refresh(page, melian):
    visit(page, "Tasks")
    calls, title = hold(page, "**/tools/tasks_add*"), page.get_by_label("New task")
    title.fill("milk")
    page.keyboard.press("Enter")
    page.keyboard.type("bre")
    until(page, lambda: calls)[0].continue_()
    expect(page.get_by_role("checkbox", name="milk")).to_be_visible()
    page.keyboard.type("ad")
    expect(title).to_have_value("bread")
    press(page, "Edit: milk")
    page.get_by_role("dialog").get_by_label("Task", exact=True).fill("oat milk")
    melian.call("tasks_add", title="eggs")
    expect(page.locator(".rows")).to_contain_text("eggs")
    expect(page.get_by_role("dialog").get_by_label("Task", exact=True)).to_have_value("oat milk")
    expect(title).to_have_value("bread")


def test_the_focus_stays_near_and_a_second_key_press_does_nothing(page, melian):
    for title in ("one", "two", "three"):
        melian.call("tasks_add", title=title)
    visit(page, "Tasks")
    button(page, "Edit: two").focus()
    melian.call("tasks_add", title="four")
    expect(page.get_by_role("checkbox")).to_have_count(4)
    expect(button(page, "Edit: two")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type("deux\n")
    expect(page.get_by_role("checkbox", name="deux")).to_be_visible()
    expect(button(page, "Edit: deux")).to_be_focused()
    page.get_by_role("checkbox", name="one").focus()
    page.keyboard.press("Space")
    expect(page.locator("li:focus")).to_contain_text("deux")
    page.keyboard.press("Space")
    button(page, "Delete: three").focus()
    page.keyboard.press("Enter")
    button(page, "Delete").focus()
    page.keyboard.press("Enter")
    expect(page.locator("li:focus")).to_contain_text("four")
    assert [task["title"] for task in melian.command("tasks", "list")] == ["deux", "four"]


def test_after_an_answer_by_keyboard_the_focus_is_in_the_box(page, model):
    model.say(Call("pigeon_send", {"to": "Ana"}), "It has gone.")
    say(page, "write to Ana")
    button(page, "Approve").focus()
    page.keyboard.press("Enter")
    expect(replies(page)).to_have_text("It has gone.")
    expect(box(page)).to_be_focused()


def test_arabic_and_hebrew_run_from_the_right(page, melian, model):
    model.say(f"{HEBREW}\n\nIn English!\n\n- {ARABIC}\n\n> {HEBREW}\n\n# {ARABIC}")
    box(page).fill(ARABIC)
    expect(box(page)).to_have_css("direction", "rtl")
    page.keyboard.press("Enter")
    expect(replies(page).locator("h1")).to_be_visible()
    expect(page.locator(".turn")).not_to_have_attribute("aria-busy", "true")
    for part in (".said p", ".prose > p", ".prose li", ".prose blockquote p", ".prose h1"):
        until(page, lambda part=part: page.locator(part).first.evaluate(RUNS_FROM_THE_RIGHT))
    assert not page.get_by_text("In English!").evaluate(RUNS_FROM_THE_RIGHT)
    melian.call("tasks_add", title=HEBREW)
    melian.call("archival_memory_insert", text=ARABIC)
    for screen in ("Tasks", "Memory"):
        visit(page, screen)
        assert page.locator(".name").first.evaluate(RUNS_FROM_THE_RIGHT)
