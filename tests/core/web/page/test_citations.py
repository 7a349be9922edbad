from playwright.sync_api import expect

from melian.sdk.testing import Call


def test_a_chip_opens_its_passage_as_text_even_after_a_reload(page, melian, model, tmp_path):
    (tmp_path / "boiler.md").write_text("# Boiler Manual\n\n## Pressure\n\nKeep it at 1.5 bar. <img src=x onerror=y>")
    melian.command("library", "add", path=str(tmp_path / "boiler.md"))
    cited = "(Boiler Manual, § Pressure)"
    model.say(Call("library_search", {"query": "pressure"}), f"1.5 bar {cited}, when cold {cited}.")
    page.get_by_label("Message", exact=True).fill("what does the manual say about pressure?")
    page.keyboard.press("Enter")
    chip, panel = page.get_by_role("group", name="Sources").get_by_role("button"), page.get_by_label("Evidence")
    expect(chip).to_have_accessible_name("Boiler Manual, § Pressure")
    page.reload()
    chip.click()
    expect(panel).to_contain_text("Keep it at 1.5 bar. <img src=x onerror=y>")
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)
    expect(chip).to_be_focused()


def test_a_passage_that_the_reply_does_not_cite_is_related_reading(page, melian, model, tmp_path):
    (tmp_path / "boiler.md").write_text("# Boiler Manual\n\n## Pressure\n\nKeep the gauge at 1.5 bar.")
    melian.command("library", "add", path=str(tmp_path / "boiler.md"))
    model.say(Call("library_search", {"query": "pressure"}), "Keep the gauge at 1.5 bar.")
    page.get_by_label("Message", exact=True).fill("what does the manual say about pressure?")
    page.keyboard.press("Enter")
    chip = page.get_by_role("group", name="Related reading").get_by_role("button")
    expect(chip).to_contain_text("Related:")
    page.reload()
    chip.click()
    expect(page.get_by_role("dialog", name="Related reading")).to_contain_text("The reply does not cite this.")
    expect(page.get_by_role("group", name="Sources")).to_have_count(0)
