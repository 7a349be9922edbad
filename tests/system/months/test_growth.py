"""The work of a turn does not grow with the years behind it. It is counted in SQLite's steps, and never timed."""

import sqlite3
from contextlib import closing

import pytest

from melian.config.home import DATA
from melian.sdk.testing import Call
from tests.support.harness import START

YEARS = 5_000  # rows
_NUMBERS = f"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {YEARS})"
OLD_CONVERSATIONS = f"""{_NUMBERS} INSERT INTO conversations (id, last_turn, learned_through)
    SELECT 'old-' || n, 1, ? FROM numbers"""


def steps(melian, work):
    melian.indexed()
    melian.settle()
    counted = []

    def count(every):
        melian.run(melian.daemon.store.run(lambda db: db.set_progress_handler(lambda: counted.append(1), every)))

    count(1)
    work()
    melian.indexed()
    melian.settle()
    count(0)
    return len(counted)


def assert_no_dearer_after(melian, work, statement, *parameters):
    work()
    before = steps(melian, work)
    melian.sql(statement, *parameters)
    assert 0 < steps(melian, work) < before + YEARS


@pytest.mark.parametrize("learning", [True, False])
def test_a_turn_does_not_go_through_old_conversations(melian, learning):
    melian.configure(memory={"learn": learning})
    assert_no_dearer_after(melian, lambda: melian.ask("hello"), OLD_CONVERSATIONS, learning)


def test_listing_questions_does_not_go_through_those_that_were_answered(melian):
    melian.ask("hello")
    answered = f"""{_NUMBERS} INSERT INTO approvals (code, turn, items, reason, state, expires)
        SELECT n, 1, '[]', '', 'answered', 0 FROM numbers"""
    assert_no_dearer_after(melian, lambda: melian.data("approvals"), answered)


def test_keeping_a_long_result_does_not_go_through_the_others(melian, model):
    (melian.home.workspace / "long.txt").write_text("Many words on a line.\n" * 1_000)

    def read():
        model.say(Call("read_file", {"path": "long.txt", "lines": 1_000}))
        assert "[Page 1 of" in melian.ask("read long.txt").results[0]["result"]

    others = f"{_NUMBERS} INSERT INTO long_results (text, marked, time) SELECT n, 0, ? FROM numbers"
    assert_no_dearer_after(melian, read, others, START.timestamp())


def test_a_database_from_before_these_indexes_opens_whole(unstarted):
    index = "SELECT 1 FROM sqlite_schema WHERE name = 'conversations_unread'"
    with closing(sqlite3.connect(unstarted.home.database)) as db:
        for script in sorted((DATA / "migrations").glob("00[1-4]_*.sql")):
            db.executescript(script.read_text())
        db.executescript(
            """CREATE TABLE versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL);
               INSERT INTO versions VALUES ('core', 4);
               INSERT INTO conversations (id, last_turn) VALUES ('main', 1);
               INSERT INTO turns (key, conversation, channel, reply_to, origin, text, sent, time, state, answer)
               VALUES ('a', 'main', 'terminal', 'main', 'owner', 'hello', 1, 1, 'done',
                       '[{"type": "text", "content": "OK."}]');
               INSERT INTO messages (turn, role, content, author, marked, time)
               VALUES (1, 'assistant', 'OK.', 'model', 0, 1);"""
        )
        assert not db.execute(index).fetchall()
    assert unstarted.start().history() == [("user", "hello"), ("assistant", "OK.")]
    assert unstarted.sql(index)
