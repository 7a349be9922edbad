-- When another file was added at its path. Such a document is kept, and not ready, so that it can be restored.
ALTER TABLE library_documents ADD COLUMN replaced REAL;

-- It was read before superscripts, struck-out text and empty cells were kept, so adding it again reads it again.
ALTER TABLE library_documents ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
UPDATE library_documents SET outdated = 1;
