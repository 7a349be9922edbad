def test_an_erased_draft_is_gone(owner):
    draft, _ = owner.draft("create", title="Lunch with José", start="tomorrow 1pm")
    other, _ = owner.draft("create", title="Dentist", start="tomorrow 3pm")
    assert owner.daemon.data("memory_erase", phrase="josé", really=True)["counts"]["calendar drafts"] == 1
    assert f"Open drafts: {other}" in owner.refused("reject_draft", draft_id=draft)
