-- +goose Up
-- Requests to Jenkins. They have a lane of their own, so that they never hold up a write to GitHub.
CREATE TABLE handovers (
    id            {{serial}},
    run_id        BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    is_abort      BOOLEAN NOT NULL,
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL, -- 0 for an integration build
    created_at    BIGINT NOT NULL,
    sent_at       BIGINT NOT NULL DEFAULT 0,
    due_at        BIGINT NOT NULL, -- 0 when there is nothing left to do
    notes         TEXT NOT NULL DEFAULT '{}', -- JSON
    UNIQUE (run_id, is_abort)
);
CREATE INDEX handovers_open ON handovers (repository_id, number, id) WHERE due_at > 0;
