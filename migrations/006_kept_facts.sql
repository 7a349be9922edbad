-- Two facts on one subject. Their dates say which is the later. A row outlives a deleted fact, for the sake of undo.
CREATE TABLE fact_links (fact INTEGER NOT NULL, other INTEGER NOT NULL, PRIMARY KEY (fact, other)) STRICT, WITHOUT ROWID;
-- The turns in which a fact was told.
CREATE TABLE fact_sources (fact INTEGER NOT NULL, turn INTEGER NOT NULL, PRIMARY KEY (fact, turn)) STRICT, WITHOUT ROWID;
CREATE INDEX fact_sources_by_turn ON fact_sources (turn);

-- What the owner deleted or replaced, so that learning does not draw it again from the turns up to `turn`.
CREATE TABLE withdrawn (
    kind TEXT NOT NULL,                         -- fact or trait
    text TEXT NOT NULL,
    turn INTEGER NOT NULL
) STRICT;
CREATE INDEX withdrawn_by_turn ON withdrawn (turn);
INSERT INTO withdrawn SELECT 'fact', before, (SELECT coalesce(max(id), 0) FROM turns)
    FROM memory_versions WHERE kind = 'fact' AND before IS NOT NULL AND after IS NULL;

-- The ids of the messages that a change took out of automatic recall, which undoing it puts back.
ALTER TABLE memory_versions ADD COLUMN silenced TEXT NOT NULL DEFAULT '[]';

-- How a trait was worded before, and when that was last said.
CREATE TABLE trait_wordings (
    trait INTEGER NOT NULL REFERENCES traits ON DELETE CASCADE,
    wording TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (trait, wording)
) STRICT, WITHOUT ROWID;
-- The prompt now goes by time, so a trait that was overruled must not be the later of two with one time.
UPDATE traits SET reinforced = reinforced - 0.001 WHERE overruled;
ALTER TABLE traits DROP COLUMN overruled;

-- 0.1.0 replaced facts by likeness. Each wording that it replaced becomes a fact again, if its successor is still there.
CREATE TEMP TABLE wordings AS
    SELECT memory_versions.id AS version, entries.id AS successor, entries.time AS successor_time,
        before AS text, before_marked AS marked, before_time AS time, lower(rtrim(before, '.')) AS words
    FROM memory_versions JOIN entries ON entries.id = CAST(name AS INTEGER) AND collection = 'facts'
    WHERE kind = 'fact' AND before IS NOT NULL AND after IS NOT NULL;
CREATE TEMP TABLE restored AS
    SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'entries') + row_number() OVER (ORDER BY max(version)) AS id,
        successor, text, marked, min(time, successor_time - 0.001) AS time, words
    FROM wordings
    WHERE words NOT IN (SELECT lower(rtrim(text, '.')) FROM entries WHERE collection = 'facts')
        AND words NOT IN (SELECT lower(rtrim(text, '.')) FROM withdrawn)
    GROUP BY words;
INSERT INTO entries (id, collection, text, marked, volunteer, time)
    SELECT id, 'facts', text, marked, NOT marked, time FROM restored ORDER BY id;
-- Each is linked to the fact that stands today, and to the one that took its place.
INSERT OR IGNORE INTO fact_links SELECT DISTINCT id, wordings.successor FROM restored JOIN wordings USING (words);
INSERT OR IGNORE INTO fact_links
    SELECT * FROM (SELECT id, lead(id) OVER (PARTITION BY successor ORDER BY id) AS next FROM restored) WHERE next;
INSERT OR IGNORE INTO fact_links SELECT other, fact FROM fact_links;
DROP TABLE wordings;
DROP TABLE restored;
