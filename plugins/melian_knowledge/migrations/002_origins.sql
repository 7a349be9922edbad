-- The file that an imported note was read from, and whether the owner has let a cloud model refine it.
ALTER TABLE knowledge_notes ADD COLUMN imported_from TEXT NOT NULL DEFAULT '';
ALTER TABLE knowledge_notes ADD COLUMN cloud_allowed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE knowledge_deleted ADD COLUMN imported_from TEXT NOT NULL DEFAULT '';
ALTER TABLE knowledge_deleted ADD COLUMN cloud_allowed INTEGER NOT NULL DEFAULT 0;
