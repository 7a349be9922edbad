from melian.sdk.testing import Call


def test_ask_prints_receipts_apart_from_the_reply(spawned, model):
    model.say([Call("tasks_add", {"title": "milk"}), Call("delete_file", {"path": "gone.txt"})], "Bitte sehr.")
    ran = spawned.cli("ask", "wir brauchen Milch")
    assert ran.stdout == "Bitte sehr.\n"
    assert "✓ Added “milk”" in ran.stderr and "✗ Cannot delete gone.txt" in ran.stderr
    assert "✓" not in spawned.cli("ask", "add eggs to my list").stderr, "the reply is the receipt"
