-- Each restore from a backup. One from an earlier format has made this table already, so it must match snapshots.py.
CREATE TABLE IF NOT EXISTS restores (made REAL NOT NULL, restored REAL NOT NULL, first_start REAL) STRICT;

-- A restore used to leave an empty turn, whose time became that of the first start.
INSERT INTO restores SELECT sent, coalesce(strftime('%s', substr(key, 10)), time), iif(starts, time, NULL)
    FROM turns WHERE key GLOB 'restored:*' AND origin = 'notice';
DELETE FROM turns WHERE key GLOB 'restored:*' AND origin = 'notice';

-- It dates from before the first start after a restore, so the old home may have done it.
ALTER TABLE turns ADD COLUMN maybe_done INTEGER NOT NULL DEFAULT 0;
