-- +goose Up
-- The search for whose fault the failures of a run are.
CREATE TABLE investigations (
    run_id        BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    repository_id BIGINT NOT NULL,
    -- It rises with each change, and with each end of a trial.
    version       BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    due_at        BIGINT NOT NULL, -- 0 once it has ended
    state         TEXT NOT NULL    -- JSON
);
CREATE INDEX investigations_due ON investigations (repository_id, due_at) WHERE due_at > 0;

-- A run that repeats one job of an investigated run, on the same or on other commits.
CREATE TABLE trials (
    run_id        BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    repeats_job   BIGINT NOT NULL,
    -- Digests of its commits, and of those with all else that makes its job what it is.
    code          TEXT NOT NULL,
    recipe        TEXT NOT NULL,
    flavour       TEXT NOT NULL,   -- in lower case
    expected_time BIGINT NOT NULL, -- milliseconds, times cards
    created_at    BIGINT NOT NULL
);
CREATE INDEX trials_by_code ON trials (code, run_id);
CREATE INDEX trials_by_age ON trials (created_at);

-- The card time that all trials have ever taken.
CREATE TABLE trial_time (
    flavour TEXT PRIMARY KEY, -- in lower case
    spent   BIGINT NOT NULL   -- milliseconds, times cards
);
