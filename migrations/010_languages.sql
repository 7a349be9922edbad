-- What is indexed: the text, without the differences that the tokenizers would keep (sdk/text/kinship.py does the same
-- to a query). `by_letters` picks what may have compounds or no spaces, since a trigram index is large.
CREATE VIEW entry_texts AS
SELECT id, speaker, collection,
    replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(
        text, 'ß', 'ss'), 'ä', 'a'), 'ö', 'o'), 'ü', 'u'), 'Ä', 'a'), 'Ö', 'o'), 'Ü', 'u'), 'ı', 'i'), 'İ', 'i'),
        'ё', 'е'), 'Ё', 'е') AS text,
    collection = 'facts'
        OR text GLOB '*[À-ÖØ-öø-ỿぁ-힣]*'
        OR text LIKE '% ist %' OR text LIKE '% und %' OR text LIKE '% der %' OR text LIKE '%mein%' OR text LIKE '%ich %'
            AND text NOT LIKE '%which %'
        OR text LIKE '% das %' OR text LIKE '% het %' OR text LIKE '% een %' OR text LIKE '%mijn %' OR text LIKE '% er %'
        AS by_letters
FROM entries;
-- The spaces make every letter the start of a trigram.
CREATE VIEW entry_letter_texts AS SELECT id, text || '  ' AS text FROM entry_texts WHERE by_letters;

DROP TRIGGER entry_added;
DROP TRIGGER entry_removed;
DROP TABLE entry_words;
CREATE VIRTUAL TABLE entry_words USING fts5 (
    text, speaker, collection,
    content = 'entry_texts', content_rowid = 'id', tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE VIRTUAL TABLE entry_letters USING fts5 (
    text, content = 'entry_letter_texts', content_rowid = 'id', tokenize = 'trigram'
);
INSERT INTO entry_words (entry_words) VALUES ('rebuild');
INSERT INTO entry_letters (entry_letters) VALUES ('rebuild');

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO entry_words (rowid, text, speaker, collection)
        SELECT id, text, speaker, collection FROM entry_texts WHERE id = new.id;
    INSERT INTO entry_letters (rowid, text) SELECT id, text FROM entry_letter_texts WHERE id = new.id;
    INSERT INTO unembedded VALUES (new.id);
END;
CREATE TRIGGER entry_removed BEFORE DELETE ON entries BEGIN
    INSERT INTO entry_words (entry_words, rowid, text, speaker, collection)
        SELECT 'delete', id, text, speaker, collection FROM entry_texts WHERE id = old.id;
    INSERT INTO entry_letters (entry_letters, rowid, text)
        SELECT 'delete', id, text FROM entry_letter_texts WHERE id = old.id;
    DELETE FROM vectors WHERE id = old.id;
    DELETE FROM sketches WHERE collection = old.collection AND id = old.id;
    DELETE FROM unembedded WHERE id = old.id;
END;

-- Old errands are no longer put in a prompt unasked: the plainest of those that memory/recall.py would leave out.
-- They can still be searched for.
UPDATE entries SET volunteer = 0
WHERE collection = 'messages' AND volunteer AND (
    turn IN (SELECT turn FROM messages WHERE author = 'reflex')
    OR turn IN (SELECT turn FROM journal) AND turn NOT IN (SELECT turn FROM fact_sources)
        AND length(text) <= 100 AND text NOT GLOB '*[,;.!?] *'
        AND (text LIKE 'add % to % list%' OR text LIKE 'put % on % list%' OR text LIKE 'remind me %')
);
UPDATE sketches SET volunteer = 0
WHERE collection = 'messages' AND volunteer AND id IN (SELECT id FROM entries WHERE NOT volunteer);
