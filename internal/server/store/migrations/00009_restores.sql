-- +goose Up
-- What tells this database from a copy of it.
CREATE TABLE restore_check (
    id         BIGINT PRIMARY KEY CHECK (id = 1),
    -- Something of its file, or of this row, that no copy keeps.
    place      TEXT NOT NULL DEFAULT '',
    -- It only rises, and the record outside the database never has a later one.
    checked_at BIGINT NOT NULL DEFAULT 0,
    -- The sign of a restore, until a server has dealt with it.
    pending    TEXT NOT NULL DEFAULT ''
);

-- Set by a restore, unless the token is known not to have been revoked since the backup.
ALTER TABLE tokens ADD COLUMN unconfirmed BOOLEAN NOT NULL DEFAULT FALSE;

-- The pull requests that merge into a branch one at a time, in the order of their ids.
CREATE TABLE merge_queue (
    id            {{serial}},
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    branch        TEXT NOT NULL,
    UNIQUE (repository_id, number)
);

-- Open threads are drawn again, since a green check may rest on an approval or a pass that no longer counts.
UPDATE threads SET drawn_under = '' WHERE is_open;

-- What is known of the bot's check on each commit.
CREATE TABLE checks (
    repository_id  BIGINT NOT NULL,
    head           TEXT NOT NULL,
    -- The newest check run while it is known to be unfinished, and its start.
    run_id         BIGINT NOT NULL DEFAULT 0,
    run_at         BIGINT NOT NULL DEFAULT 0,
    green          BOOLEAN NOT NULL DEFAULT FALSE, -- GitHub may show it as green
    green_writes   BIGINT NOT NULL DEFAULT 0,
    green_lands_by BIGINT NOT NULL DEFAULT 0,
    merging_until  BIGINT NOT NULL DEFAULT 0,
    changed_at     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repository_id, head)
);
CREATE INDEX checks_by_age ON checks (changed_at) WHERE NOT green;

-- Schema 8 did not record verdicts. A head may be green if a check was written for its thread,
-- unless the last one is known to be unfinished, or if a check or a merge was tried.
INSERT INTO checks (repository_id, head, green)
SELECT DISTINCT t.repository_id, t.head, TRUE FROM threads AS t
JOIN lanes AS l ON l.kind = 'outbox' AND l.repository_id = t.repository_id AND l.number = t.number
WHERE t.head <> '' AND (
    l.memory LIKE '%"check_at":%' AND NOT (l.memory LIKE '%"check_id":%' AND l.memory LIKE '%"check_head":"' || t.head || '"%')
    OR EXISTS (SELECT 1 FROM outbox AS o
        WHERE o.repository_id = t.repository_id AND o.number = t.number AND o.tried AND o.kind IN ('check', 'merge')));

-- The waiting checks that take such a green away become vetoes.
UPDATE outbox SET kind = 'veto' WHERE kind = 'check' AND body NOT LIKE '%"verdict":"green"%' AND EXISTS (
    SELECT 1 FROM threads AS t JOIN checks AS c ON c.repository_id = t.repository_id AND c.head = t.head
    WHERE t.repository_id = outbox.repository_id AND t.number = outbox.number);
INSERT INTO lanes (kind, repository_id, number, due_at) SELECT 'veto', repository_id, number, created_at FROM outbox WHERE kind = 'veto';
