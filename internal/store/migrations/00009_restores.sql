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
