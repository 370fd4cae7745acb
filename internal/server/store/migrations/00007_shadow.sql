-- +goose Up
-- Set by shadow in the configuration, and cleared only by an adoption.
ALTER TABLE repositories ADD COLUMN shadowed BOOLEAN NOT NULL DEFAULT FALSE;
-- GitHub's time when it was taken over from cms-bot; 0 before that, and after turning back.
ALTER TABLE repositories ADD COLUMN adopted_at BIGINT NOT NULL DEFAULT 0;
-- Counts a repository's adoptions. A thread has the count of the last that it took part in.
ALTER TABLE repositories ADD COLUMN adoption BIGINT NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN adoption BIGINT NOT NULL DEFAULT 0;

-- How each pull request of a silent repository compares with what cms-bot has made of it.
CREATE TABLE shadowed_pulls (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    merged_at     BIGINT NOT NULL, -- 0 while it is open
    body          TEXT NOT NULL,   -- JSON; empty until it has been read
    PRIMARY KEY (repository_id, number)
);
