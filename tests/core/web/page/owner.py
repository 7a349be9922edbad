"""What the owner does on the page."""

from playwright.sync_api import expect

from tests.support.harness import eventually


def box(page):
    return page.get_by_label("Message", exact=True)


def say(page, text):
    expect(page.get_by_label("Send", exact=True)).to_be_visible()
    box(page).fill(text)
    page.keyboard.press("Enter")


def replies(page):
    return page.locator(".prose")


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def attach(page, name, data):
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})


def hold(page, pattern):
    """Holds back such requests, and gives the list that they gather in."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def until(page, condition):
    """As `eventually`, but Playwright handles its events meanwhile."""
    return eventually(lambda: page.wait_for_timeout(10) or condition())
