-- Times are Unix milliseconds, and 0 means "not yet". Columns marked JSON belong
-- to the queue package; no query looks inside them.

-- +goose Up
CREATE TABLE tokens (
    id         {{serial}},
    name       TEXT NOT NULL,
    role       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    scope      TEXT NOT NULL, -- JSON
    created_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL DEFAULT 0,
    -- Of a ticket, which is a single-use token that a launcher asked for.
    launcher_id BIGINT NOT NULL DEFAULT 0,
    shape       TEXT NOT NULL DEFAULT '', -- JSON
    session     TEXT NOT NULL DEFAULT '',
    attempt_id  BIGINT NOT NULL DEFAULT 0,
    -- Of a launcher.
    polled_at BIGINT NOT NULL DEFAULT 0,
    launched  TEXT NOT NULL DEFAULT '' -- JSON: the flavours that it has asked tickets for
);
CREATE INDEX tokens_by_launcher ON tokens (launcher_id, id) WHERE revoked_at = 0;
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at = 0;
CREATE INDEX tokens_revoked ON tokens (revoked_at) WHERE revoked_at > 0;

CREATE TABLE runners (
    id       {{serial}},
    token_id BIGINT NOT NULL REFERENCES tokens (id),
    name     TEXT NOT NULL,
    report   TEXT NOT NULL,            -- JSON: what it last said of itself
    ability  TEXT NOT NULL DEFAULT '', -- JSON: equal for runners that can serve the same jobs
    -- JSON: its cards, counted by flavour. The list of one flavour's runners looks for its key in this text.
    equipment TEXT NOT NULL DEFAULT '',
    leaving  BOOLEAN NOT NULL DEFAULT FALSE,
    seen_at  BIGINT NOT NULL,
    UNIQUE (token_id, name)
);
CREATE INDEX runners_seen ON runners (seen_at);

-- Every process that a runner has been, so that a restart is noticed only once.
CREATE TABLE runner_sessions (
    runner_id BIGINT NOT NULL REFERENCES runners (id) ON DELETE CASCADE,
    session   TEXT NOT NULL,
    PRIMARY KEY (runner_id, session)
);

-- A drain goes by name, so that it outlasts the runner's process and its token.
CREATE TABLE drains (
    runner TEXT PRIMARY KEY,
    reason TEXT NOT NULL
);

CREATE TABLE pauses (
    flavour   TEXT PRIMARY KEY, -- in lower case
    reason    TEXT NOT NULL,
    paused_by TEXT NOT NULL,
    paused_at BIGINT NOT NULL
);

CREATE TABLE runs (
    id             {{serial}},
    owner_kind     TEXT NOT NULL,
    repository_id  BIGINT NOT NULL,
    owner_number   BIGINT NOT NULL,
    owner_sequence BIGINT NOT NULL,
    requester      TEXT NOT NULL,
    spec           TEXT NOT NULL, -- JSON
    urgent         BOOLEAN NOT NULL,
    round          BIGINT NOT NULL,
    outcome        TEXT NOT NULL DEFAULT '',
    detail         TEXT NOT NULL DEFAULT '',
    created_at     BIGINT NOT NULL,
    ended_at       BIGINT NOT NULL DEFAULT 0,
    -- The runs of one share take turns with those of others.
    share          TEXT NOT NULL,
    turn           BIGINT NOT NULL,
    -- The ended_at for which the files were removed. A retest ends a run anew.
    logs_pruned_for      BIGINT NOT NULL DEFAULT 0,
    artifacts_pruned_for BIGINT NOT NULL DEFAULT 0,
    UNIQUE (owner_kind, repository_id, owner_number, owner_sequence)
);
CREATE INDEX runs_by_share ON runs (share, turn) WHERE ended_at = 0;
CREATE INDEX runs_by_repository ON runs (repository_id, id);
CREATE INDEX runs_with_logs ON runs (ended_at) WHERE ended_at > logs_pruned_for;
CREATE INDEX runs_with_artifacts ON runs (ended_at) WHERE ended_at > artifacts_pruned_for;

CREATE TABLE jobs (
    id              {{serial}},
    run_id          BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    stage           TEXT NOT NULL,
    flavour         TEXT NOT NULL,
    class           TEXT NOT NULL, -- JSON: equal for jobs that ask the same of a runner
    spec            TEXT NOT NULL, -- JSON
    state           TEXT NOT NULL,
    round           BIGINT NOT NULL,
    -- Jobs are handed out by priority, then turn, then id, lowest first.
    priority        BIGINT NOT NULL,
    turn            BIGINT NOT NULL,
    epoch           BIGINT NOT NULL DEFAULT 0, -- counts every attempt
    tries           BIGINT NOT NULL DEFAULT 0, -- counts those of this round
    handed_back     BIGINT NOT NULL DEFAULT 0, -- counts those that cost no try
    attempt_id      BIGINT NOT NULL DEFAULT 0,
    runner          TEXT NOT NULL DEFAULT '',
    simulated       BOOLEAN NOT NULL DEFAULT FALSE,
    avoid_runner_id BIGINT NOT NULL DEFAULT 0,
    outcome         TEXT NOT NULL DEFAULT '',
    detail          TEXT NOT NULL DEFAULT '',
    result          TEXT NOT NULL DEFAULT '', -- JSON
    queued_at       BIGINT NOT NULL DEFAULT 0,
    deadline_at     BIGINT NOT NULL DEFAULT 0,
    started_at      BIGINT NOT NULL DEFAULT 0,
    ended_at        BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run_id, stage, flavour)
);
CREATE INDEX jobs_by_class ON jobs (class, priority, turn, id) WHERE state = 'queued';
CREATE INDEX jobs_by_flavour ON jobs (flavour, priority, turn, id) WHERE state = 'queued';
CREATE INDEX jobs_running ON jobs (flavour) WHERE state = 'running';
CREATE INDEX jobs_by_deadline ON jobs (deadline_at) WHERE state = 'queued';
CREATE INDEX jobs_avoiding ON jobs (avoid_runner_id) WHERE avoid_runner_id > 0;

CREATE TABLE attempts (
    id            {{serial}},
    job_id        BIGINT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    run_id        BIGINT NOT NULL,
    epoch         BIGINT NOT NULL,
    token_id      BIGINT NOT NULL,
    runner_id     BIGINT NOT NULL,
    runner        TEXT NOT NULL,
    session       TEXT NOT NULL,
    claim_key     TEXT NOT NULL,
    cards         TEXT NOT NULL, -- JSON
    started_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    limit_at      BIGINT NOT NULL, -- renewals after it extend nothing
    cancel_reason TEXT NOT NULL DEFAULT '',
    reported      BOOLEAN NOT NULL DEFAULT FALSE,
    outcome       TEXT NOT NULL DEFAULT '',
    detail        TEXT NOT NULL DEFAULT '',
    ended_at      BIGINT NOT NULL DEFAULT 0,
    queued_at     BIGINT NOT NULL,
    environment   TEXT NOT NULL, -- JSON
    inputs        TEXT NOT NULL, -- JSON
    artifact_bytes   BIGINT NOT NULL DEFAULT 0,
    artifact_sha256  TEXT NOT NULL DEFAULT '',
    artifacts_pruned BOOLEAN NOT NULL DEFAULT FALSE,
    UNIQUE (job_id, epoch)
);
CREATE INDEX attempts_by_start ON attempts (started_at);
CREATE INDEX attempts_by_runner ON attempts (runner_id) WHERE ended_at = 0;
CREATE INDEX attempts_by_expiry ON attempts (expires_at) WHERE ended_at = 0;

-- What an attempt's reports came to.
CREATE TABLE results (
    attempt_id BIGINT PRIMARY KEY REFERENCES attempts (id) ON DELETE CASCADE,
    results    TEXT NOT NULL -- JSON
);

CREATE TABLE passed_tests (
    attempt_id BIGINT PRIMARY KEY REFERENCES attempts (id) ON DELETE CASCADE,
    tests      {{bytes}} NOT NULL
);
