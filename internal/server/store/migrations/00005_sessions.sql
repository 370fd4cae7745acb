-- +goose Up
-- People who have signed in. Neither their cookie nor a token of GitHub's is stored.
CREATE TABLE sessions (
    hash         TEXT PRIMARY KEY,
    user_id      BIGINT NOT NULL,
    login        TEXT NOT NULL,
    repositories TEXT NOT NULL, -- JSON: the ids of those in which they had a role at sign-in
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX sessions_of_user ON sessions (user_id, created_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Set while the App cannot see a repository, and so would not learn that it has turned private.
ALTER TABLE repositories ADD COLUMN unreachable BOOLEAN NOT NULL DEFAULT FALSE;
