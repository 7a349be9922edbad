-- Whether a message holds the owner's private text, or was written in sight of some. Of older ones that is not known.
ALTER TABLE messages ADD COLUMN private INTEGER NOT NULL DEFAULT 1;
