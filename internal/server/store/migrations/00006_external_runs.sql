-- +goose Up
-- Of a run that something else carries out. Its jobs have no class, and their attempts no runner.
CREATE TABLE external_runs (
    run_id      BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    deadline_at BIGINT NOT NULL, -- 0 once the run has ended
    result_text TEXT NOT NULL
);
CREATE INDEX external_runs_by_deadline ON external_runs (deadline_at) WHERE deadline_at > 0;
