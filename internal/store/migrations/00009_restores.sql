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
