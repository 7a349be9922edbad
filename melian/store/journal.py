"""The journal: a call that changes something is entered before it runs, so that a crash cannot make it run twice."""

from melian.sdk.host.database import Connection


def add(db: Connection, turn: int, call_id: str, name: str, allowed_by: str, now: float) -> None:
    db.execute("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", (turn, call_id, name, allowed_by, now))


def remove(db: Connection, turn: int, call_id: str) -> None:
    """For a call that stopped to ask before it did anything."""
    db.execute("DELETE FROM journal WHERE turn = ? AND call_id = ?", (turn, call_id))


def has(db: Connection, turn: int, call_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM journal WHERE turn = ? AND call_id = ?", (turn, call_id)).fetchone())


def count_allowed_by(db: Connection, turn: int, allowed_by: str) -> int:
    return len(db.execute("SELECT 1 FROM journal WHERE turn = ? AND allowed_by = ?", (turn, allowed_by)).fetchall())
