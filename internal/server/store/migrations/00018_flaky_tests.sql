-- +goose Up
-- A failure of merged code that shows a test to be flaky. It goes with its run.
CREATE TABLE flakes (
    repository_id BIGINT NOT NULL,
    test          TEXT NOT NULL,
    attempt_id    BIGINT NOT NULL,
    run_id        BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    job_id        BIGINT NOT NULL,
    stage         TEXT NOT NULL,
    flavour       TEXT NOT NULL,
    cell          TEXT NOT NULL,
    source        TEXT NOT NULL,
    headline      TEXT NOT NULL,
    failure       TEXT NOT NULL, -- JSON: its causes, and how its job ended
    failed_at     BIGINT NOT NULL,
    PRIMARY KEY (repository_id, test, attempt_id)
);
CREATE INDEX flakes_by_run ON flakes (run_id);

-- What a flaky test has cost in one run.
CREATE TABLE flake_costs (
    repository_id BIGINT NOT NULL,
    test          TEXT NOT NULL,
    run_id        BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    part          TEXT NOT NULL, -- tells apart the costs of one run
    runs          BIGINT NOT NULL,
    card_time     BIGINT NOT NULL, -- in milliseconds
    spent_at      BIGINT NOT NULL,
    PRIMARY KEY (repository_id, test, run_id, part)
);
CREATE INDEX flake_costs_by_run ON flake_costs (run_id);

-- The last word on a test. One that has ended stays for a while, so that an older command cannot bring it back.
CREATE TABLE quarantines (
    repository_id BIGINT NOT NULL,
    test          TEXT NOT NULL,
    -- The thread and the comment that asked, and GitHub's time of that.
    number        BIGINT NOT NULL,
    comment_id    BIGINT NOT NULL,
    asked_at      BIGINT NOT NULL,
    login         TEXT NOT NULL,
    reason        TEXT NOT NULL,
    ends_at       BIGINT NOT NULL,
    released_at   BIGINT NOT NULL,
    -- The integration builds that it has passed since clean_since, the last of which was last_run_id.
    passes        BIGINT NOT NULL,
    clean_since   BIGINT NOT NULL,
    last_run_id   BIGINT NOT NULL,
    PRIMARY KEY (repository_id, test)
);
