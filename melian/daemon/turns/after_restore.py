"""After a restore, what came due since the backup may have been done already, in the old home. So it asks first."""

from melian.store.database import Store

RESTORED = "restored:"
"""Starts the key of the turn that a restore leaves. Its `time` becomes that of the first start afterwards."""
CATCHING_UP_SECONDS = 60
_MARKS = f"key > '{RESTORED}' AND key < '{RESTORED}~'"


async def note_first_start(store: Store, now: float) -> None:
    await store.execute(f"UPDATE turns SET time = ?, starts = 1 WHERE {_MARKS} AND starts = 0", (now,), flush=False)


async def may_be_done(store: Store, written: float) -> bool:
    return bool(await store.row(f"SELECT 1 FROM turns WHERE {_MARKS} AND time > ?", (written,)))
