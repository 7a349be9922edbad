"""0.1.0 replaced a fact by one that was like it. Its record of changes brings them back."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.homes.life import END
from tests.homes.test_homes import printed, start  # noqa: F401
from tests.support.harness import prompt_text

DAY = 86_400


def replaced_in_turn(db, *wordings):
    """Writes what 0.1.0 wrote for each wording of one fact. None forgets it."""
    fact, before, time = None, None, END.timestamp() - 10 * DAY
    for text in wordings:
        db.execute("DELETE FROM entries WHERE id = ?", (fact,))
        if text:
            sql = "INSERT INTO entries (id, collection, text, volunteer, time) VALUES (?, 'facts', ?, 1, ?)"
            fact = db.execute(sql, (fact, text, time + DAY)).lastrowid
        db.execute(
            "INSERT INTO memory_versions (kind, name, before, after, before_time, time) VALUES ('fact', ?, ?, ?, ?, ?)",
            (str(fact), before, text, time if before else None, time + DAY),
        )
        before, time = text, time + DAY
    return fact


def test_replaced_facts_come_back_with_their_successors(root, start, model):  # noqa: F811
    shutil.unpack_archive(Path(__file__).parent / "0.1.0" / "home.zip", root)
    with closing(sqlite3.connect(root / "melian.db")) as db, db:
        replaced_in_turn(db, "Mum is on Warfarin", "Mum is on Ramipril", "The kettle is blue")
        replaced_in_turn(db, "Rui lives in Porto", "Rui lives in Faro", "rui lives in porto.")
        replaced_in_turn(db, "My PIN is 1111", "My PIN is 2222", None)
        erased = replaced_in_turn(db, "I hide in Oslo", "I hide in Bergen", "I hide in Zanzibar")
        db.execute("DELETE FROM entries WHERE id = ?", (erased,))
        db.execute("DELETE FROM memory_versions WHERE after LIKE '%Zanzibar'")
    melian = start()
    held = {fact["text"]: fact for fact in printed("memory", "list")["facts"]}
    assert {text: [later["text"] for later in fact.get("later", [])] for text, fact in held.items()} == {
        "Mum is on Warfarin": ["Mum is on Ramipril", "The kettle is blue"],
        "Mum is on Ramipril": ["The kettle is blue"],
        "The kettle is blue": [],
        "Rui lives in Faro": ["rui lives in porto."],
        "rui lives in porto.": [],
        "Sam's daughter Inês plays the cello": [],
    }
    assert held["Mum is on Warfarin"]["time"] < held["Mum is on Ramipril"]["time"] < held["The kettle is blue"]["time"]
    melian.indexed()
    melian.ask("is Mum on Warfarin?", conversation="new")
    prompt = prompt_text(model.requests[-1])
    assert prompt.index("Mum is on Warfarin") < prompt.index("The kettle is blue"), "however unlike the successor is"
    melian.restart()
    assert len(printed("memory", "list")["facts"]) == len(held)
