-- What a model thought before a step, and which backend it was, as JSON. Providers want it back.
ALTER TABLE messages ADD COLUMN reasoning TEXT;
CREATE INDEX messages_with_reasoning ON messages (time) WHERE reasoning IS NOT NULL;
