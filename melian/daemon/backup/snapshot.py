"""A copy of the database, as it goes into a backup and as it comes out."""

import json
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from melian.daemon.turns.after_restore import RESTORED
from melian.sdk.host.database import Connection
from melian.sdk.text import count, shorten
from melian.store.database import open_copy
from melian.store.inspection import columns, reading, tables

_CUT_SHORT = [
    {"type": "error", "message": "This was unfinished when the backup was made, so it was not taken up again."},
    {"type": "done", "usage": {}, "cost": 0.0},
]
_NAMED = 5
MASK = "[a secret]"


def take(database: Path, copy: Path, emptied: Sequence[str], secrets: Sequence[str]) -> bool:
    """One read transaction, which holds up no writer. Returns whether it held any of `secrets`."""
    raw = copy.with_suffix(".raw")
    with reading(database) as live, closing(open_copy(raw)) as db:
        live.backup(db)
        live.close()
        db.execute("PRAGMA journal_mode = OFF")
        masked, triggers = 0, db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for name, _ in triggers:  # one may forbid the change, or copy the old value elsewhere
            db.execute(f'DROP TRIGGER "{name}"')
        for table in tables(db):
            if table in emptied:
                db.execute(f'DELETE FROM "{table}"')
            for column in columns(db, table) if secrets else []:
                sql = f"""UPDATE OR REPLACE "{table}" SET "{column}" = replace("{column}", ?1, '{MASK}')
                          WHERE typeof("{column}") = 'text' AND instr("{column}", ?1)"""
                masked += db.executemany(sql, [(secret,) for secret in secrets]).rowcount
        for _, definition in triggers:
            db.execute(definition)
        if masked:
            db.execute("INSERT INTO entry_words (entry_words) VALUES ('rebuild')")
        db.commit()
        # What was taken out must not stay in free pages. Some builds do a plain VACUUM wholly in memory.
        db.execute("VACUUM INTO ?", (str(copy),))
    raw.unlink()
    return bool(masked)


def stand_down(db: Connection, made: datetime, now: datetime) -> str:
    """Close what was in flight, since the old home may have finished it. Returns what the owner is told."""
    unfinished = db.execute(
        "UPDATE turns SET state = 'done', answer = ? WHERE state != 'done' RETURNING text", (json.dumps(_CUT_SHORT),)
    ).fetchall()
    db.execute("UPDATE approvals SET state = 'stopped' WHERE state = 'pending'")
    unsent = db.execute(
        "UPDATE outbox SET channel = 'terminal', conversation = 'main', parts_sent = 0 WHERE channel != 'terminal'"
    ).rowcount
    db.execute(
        """INSERT INTO turns (key, conversation, channel, reply_to, origin, text, sent, time, state)
           VALUES (?, 'main', 'terminal', 'main', 'notice', '', ?, ?, 'done')""",
        (f"{RESTORED}{now.isoformat()}", made.timestamp(), now.timestamp()),
    )
    db.commit()
    lines = [f"{count(len(unfinished), 'unfinished request')} will not be taken up again:"] if unfinished else []
    lines += [f"  {shorten(row[0], 100)}" for row in unfinished[:_NAMED]]
    lines += [f"{count(unsent, 'unsent message')} for you will be shown in the terminal instead."] if unsent else []
    return "\n".join(lines)
