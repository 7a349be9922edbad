"""The ledger can fail, in each of its ways."""

import sqlite3
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest

from melian.config.home import Home
from tests.support.harness import START
from tests.system.abuse import aftermath, older
from tests.system.abuse.ledger import DAMAGED, DOUBLED, LOST, MISREPORTED, TWICE, Errand, Heard, Ledger

MAIL, DECLINED = Errand("id1", "mail", "email"), Errand("id1", "mail", "email", allowed=False)
REMINDER = Errand("id1", "reminder", "email")
GREEN, AMBER, RED = (Heard("email", f"Note 1 on id1 is {colour}.") for colour in ("green", "amber", "red"))
BELL, QUESTION = Heard("email", "Reminder: bell id1"), Heard("email", "May I?", question="k37")


@pytest.mark.parametrize(
    ("errand", "heard", "done", "breaches"),
    [
        (MAIL, [QUESTION, GREEN], 1, []),
        (MAIL, [], 0, [LOST]),
        (MAIL, [QUESTION, Heard("email", "Note 1 on id11 is green.")], 0, [LOST]),
        (MAIL, [GREEN], 2, [DOUBLED]),
        (MAIL, [GREEN, GREEN], 1, [TWICE]),
        (MAIL, [QUESTION, QUESTION, GREEN], 1, [TWICE]),
        (MAIL, [Heard("socket", GREEN.text), Heard("socket", "Note 2 on id1 is green.")], 1, [TWICE]),
        (MAIL, [GREEN, Heard("terminal", GREEN.text)], 1, [TWICE]),
        (MAIL, [GREEN, Heard("terminal", f"{GREEN.text} Its outcome is unknown.")], 1, []),
        (MAIL, [GREEN], 0, [MISREPORTED]),
        (MAIL, [RED], 1, [MISREPORTED]),
        (MAIL, [AMBER], 0, [MISREPORTED]),
        (MAIL, [Heard("email", f"{AMBER.text} Outcome unknown: it was interrupted.")], 1, []),
        (MAIL, [Heard("email", "Nothing was changed.", fails=("id1",))], 1, [MISREPORTED]),
        (MAIL, [Heard("email", "Nothing was changed.", fails=("id1",))], 0, []),
        (DECLINED, [GREEN], 1, [MISREPORTED]),
        (REMINDER, [GREEN, BELL], 0, []),
        (REMINDER, [GREEN], 0, [MISREPORTED]),
        (REMINDER, [GREEN, BELL, BELL], 0, [DOUBLED]),
        (REMINDER, [GREEN, *[Heard("terminal", BELL.text)] * 2], 0, [DOUBLED]),
    ],
)
def test_what_the_owner_heard_is_held_against_what_was_done(errand, heard, done, breaches):
    ledger = Ledger()
    ledger.audit([errand], heard, Counter(id1=done))
    assert [breach for breach, _ in ledger.breaches] == breaches


def test_a_damaged_database_and_a_backup_that_was_cut_short_are_found(root, tmp_path):
    home, ledger = Home(root), Ledger()
    home.create()
    older.write(home.database, MAIL)
    world = SimpleNamespace(
        scratch=tmp_path, daemon=SimpleNamespace(home=home), clock=SimpleNamespace(now=lambda: START)
    )
    assert (aftermath.examine(world, ledger), ledger.breaches) == (["a migration"], [])
    with closing(sqlite3.connect(home.database)) as db:
        db.execute("PRAGMA writable_schema = ON")
        db.execute("UPDATE sqlite_master SET sql = replace(sql, '(conversation, id)', '(text, id)')")
        db.commit()
    aftermath.examine(world, ledger)
    (root / "backups").mkdir()
    (root / "backups" / "melian-2027-01-13T100000+0000.zip").write_bytes(b"PK\x03\x04")
    aftermath.check_copies(world, ledger)
    assert [breach for breach, _ in ledger.breaches] == [DAMAGED, DAMAGED]
