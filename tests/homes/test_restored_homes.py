"""0.1.0 noted a restore as an empty turn. That becomes a row of its own, and still holds back what may be done."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from melian.sdk import Received
from tests.homes.life import END
from tests.homes.test_homes import assert_conversations_are_whole, start  # noqa: F401
from tests.support.harness import eventually

RESTORED, STARTED, NOW = (END + timedelta(minutes=minutes) for minutes in (10, 30, 60))


@pytest.mark.parametrize(("starts", "time", "first_start"), [(0, RESTORED, NOW), (1, STARTED, STARTED)])
def test_an_earlier_restore_is_carried_over(root, start, model, starts, time, first_start):  # noqa: F811
    shutil.unpack_archive(Path(__file__).parent / "0.1.0" / "home.zip", root)
    with closing(sqlite3.connect(root / "melian.db")) as db, db:
        db.execute(
            """INSERT INTO turns (key, conversation, channel, reply_to, origin, text, sent, time, state, starts)
               VALUES (?, 'main', 'terminal', 'main', 'notice', '', ?, ?, 'done', ?)""",
            (f"restored:{RESTORED.isoformat()}", END.timestamp(), time.timestamp(), starts),
        )
    start().stop()
    (root / "stamp.json").unlink()  # the copy from before the upgrade, which has that turn, must now vouch for it
    melian = start()
    assert melian.sql("SELECT 1 FROM turns WHERE key LIKE 'restored:%'") == []
    assert melian.sql("SELECT * FROM restores") == [
        {"made": END.timestamp(), "restored": RESTORED.timestamp(), "first_start": first_start.timestamp()}
    ]
    assert_conversations_are_whole(melian, model)
    melian.run(melian.daemon.host.receive(Received("terminal", "old", "pay Al", first_start - timedelta(minutes=1))))
    eventually(lambda: any("from before the restore: “pay Al”" in each["preview"] for each in melian.data("approvals")))
