-- +goose Up
-- The queued jobs whose files a runner makes while its cards are busy. A row gives no right to the job.
-- job_id has no foreign key, whose lock would make another runner's claim pass the job over.
CREATE TABLE preparations (
    id        {{serial}},
    runner_id BIGINT NOT NULL REFERENCES runners (id) ON DELETE CASCADE,
    job_id    BIGINT NOT NULL,
    round     BIGINT NOT NULL,
    inputs    TEXT NOT NULL, -- JSON: what the runner may download for it
    UNIQUE (runner_id, job_id)
);
CREATE INDEX preparations_by_job ON preparations (job_id);

-- The milliseconds for which a flavour's cards were there, and ran scripts.
CREATE TABLE card_time (
    flavour TEXT NOT NULL, -- in lower case
    day     BIGINT NOT NULL, -- its start, in UTC
    present BIGINT NOT NULL,
    busy    BIGINT NOT NULL,
    PRIMARY KEY (flavour, day)
);

-- JSON: how much of the session's card time has been counted.
ALTER TABLE runner_sessions ADD COLUMN card_time TEXT NOT NULL DEFAULT '';
