"""Sessions and reminders, across tabs."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.core.web.page.owner import box, hold, until, visit

# Headless Chromium hides no tab, and shows no notification.
CAN_HIDE = """
Object.defineProperty(document, "hidden", { get: () => Boolean(window.isHidden) });
window.notified = [];
window.Notification = class { static permission = "granted"; constructor(_, { body }) { notified.push(body); } };
window.hide = (now) => ((window.isHidden = now), document.dispatchEvent(new Event("visibilitychange")));"""


def second_tab(page, address="#/usage"):
    tab = page.context.new_page()
    tab.goto(page.url.partition("#")[0] + address)
    expect(tab.get_by_label("Sign out")).to_be_visible()
    return tab


def status_with(page, session):
    url, headers = page.url.partition("#")[0], {"Authorization": f"Bearer {session}"}
    return httpx.get(f"{url}status", headers=headers, trust_env=False).status_code


def remind(melian):
    melian.call("create_job", when="in 5 minutes", prompt="take the bread out")
    melian.clock.advance(minutes=5)


def reminder(tab):
    return tab.get_by_role("link", name="Reminder: take the bread out")


@pytest.fixture
def hidden(page):
    page.context.add_init_script(CAN_HIDE)
    page.reload()
    expect(box(page)).to_be_visible()
    page.evaluate("hide(true)")
    return page


def test_signing_out_ends_the_session_for_every_tab_and_copy(page):
    tab, session = second_tab(page), page.evaluate("localStorage['melian-session']")
    assert status_with(page, session) == 200
    page.get_by_label("Sign out").click()
    for each in (page, tab):
        expect(each.get_by_text("Sign in to Melian")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert status_with(page, session) == 401


def test_signing_out_with_no_line_says_that_the_session_stands(page):
    page.route("**/session", lambda route: route.abort())
    page.get_by_label("Sign out").click()
    expect(page.get_by_role("alert")).to_contain_text("would still get in")


def test_a_reminder_reaches_the_tab_in_sight(hidden, melian):
    tab = second_tab(hidden)
    remind(melian)
    expect(reminder(tab)).to_have_count(1)
    until(tab, lambda: not melian.sql("SELECT 1 FROM outbox"))
    expect(reminder(tab)).to_have_count(1)


def test_a_reminder_that_only_the_hidden_tab_was_sent_shows_in_the_other(hidden, melian):
    tab = second_tab(hidden)
    hold(tab, "**/events?*")
    tab.reload()
    remind(melian)
    expect(reminder(tab)).to_be_visible()
    assert hidden.evaluate("notified") == ["Reminder: take the bread out"]


def test_a_reminder_outlives_the_hidden_tab_that_took_it(hidden, melian):
    remind(melian)
    until(hidden, lambda: hidden.evaluate("notified") and not melian.sql("SELECT 1 FROM outbox"))
    tab = second_tab(hidden)
    hidden.close()
    expect(reminder(tab)).to_be_visible()
    tab.reload()
    visit(tab, "Tasks")
    expect(reminder(tab)).to_be_hidden()


def test_a_reminder_shows_above_a_conversation_that_is_scrolled_up(page, melian):
    said = [{"role": role, "content": f"{role} {n}"} for n in range(25) for role in ("user", "assistant")]
    melian.data("begin_with", conversation="main", messages=said)
    page.reload()
    expect(page.get_by_text("assistant 24")).to_be_in_viewport()
    page.get_by_text("assistant 3", exact=True).click()
    remind(melian)
    expect(reminder(page)).to_be_in_viewport()
