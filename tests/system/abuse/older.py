"""A database as an older Melian left it, with a long past and a message still to answer."""

from contextlib import closing

from melian.config.home import DATA
from melian.store.sqlite import open_copy
from tests.support.harness import START
from tests.system.abuse.script import words_for

FORMAT = 2
PAST_TURNS = 3_000
_TURN = """INSERT INTO turns (key, conversation, channel, reply_to, origin, text, sent, time, state)
           VALUES (?1, ?2, 'terminal', ?2, 'owner', ?3, ?4, ?4, ?5)"""


def write(database, unanswered):
    now = START.timestamp()
    with closing(open_copy(database)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        scripts = [path.read_text() for path in sorted((DATA / "migrations").glob("*.sql"))[:FORMAT]]
        db.executescript(";".join(["BEGIN", *scripts]))
        db.execute("CREATE TABLE versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL)")
        db.execute("INSERT INTO versions VALUES ('core', ?)", (FORMAT,))
        past = [(f"past:{n}", "past", "words " * 50, now - 600 * (PAST_TURNS - n), "done") for n in range(PAST_TURNS)]
        db.executemany(_TURN, [*past, ("unanswered", "main", words_for(unanswered), now, "queued")])
        db.commit()
