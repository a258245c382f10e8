-- What diffs and audits read of the answer to a question. The key is an item's task.
CREATE TABLE digests (
    key TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    body BYTEA NOT NULL
);

-- Pruning goes by it.
ALTER TABLE documents ADD COLUMN stamp TEXT NOT NULL DEFAULT '';

-- The overview at one trip reads nothing else.
DROP INDEX regrets_by_subject;
CREATE INDEX regrets_by_subject ON regrets (subject, trip, regret);
