-- +goose Up
-- What the last round of a pull request's run came to, against the integration builds of that moment.
CREATE TABLE triage (
    run_id BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    round  BIGINT NOT NULL,
    report TEXT NOT NULL -- JSON
);
