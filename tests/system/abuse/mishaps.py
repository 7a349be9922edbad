"""Faults at one exact point, for tests of a daemon that runs in the test's own process."""

from contextlib import contextmanager


@contextmanager
def refusing(melian, write):
    """The disk is full for just this write, as in "DELETE ON outbox"."""
    melian.sql(f"CREATE TEMP TRIGGER no_room BEFORE {write} BEGIN SELECT raise(ABORT, 'database or disk is full'); END")
    try:
        yield
    finally:
        melian.sql("DROP TRIGGER no_room")
