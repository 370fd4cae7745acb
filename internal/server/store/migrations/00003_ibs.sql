-- Integration builds. Columns marked JSON belong to the ib package.

-- +goose Up
-- A series is all the builds whose names start alike. Its id names its lane.
CREATE TABLE ib_series (
    id   {{serial}},
    name TEXT NOT NULL UNIQUE
);

-- How far each schedule has been served. A changed schedule gets a new row.
CREATE TABLE ib_clocks (
    schedule     TEXT PRIMARY KEY,
    served_until BIGINT NOT NULL
);

CREATE TABLE ibs (
    id           {{serial}},
    series       TEXT NOT NULL REFERENCES ib_series (name),
    name         TEXT NOT NULL,
    release_name TEXT NOT NULL,
    arch         TEXT NOT NULL,
    cause        TEXT NOT NULL,
    requester    TEXT NOT NULL,
    slot         BIGINT NOT NULL, -- 0 unless scheduled
    created_at   BIGINT NOT NULL,
    skipped_at   BIGINT NOT NULL DEFAULT 0,
    run_id       BIGINT NOT NULL DEFAULT 0,
    detail       TEXT NOT NULL DEFAULT '',
    -- A digest of what the configuration told it to run.
    recipe       TEXT NOT NULL DEFAULT '',
    -- Set from the end of its run until its failures have been looked at.
    unreviewed   BOOLEAN NOT NULL DEFAULT FALSE,
    UNIQUE (name, arch)
);
CREATE UNIQUE INDEX ibs_by_slot ON ibs (series, arch, slot) WHERE slot > 0;
CREATE INDEX ibs_by_series ON ibs (series, arch, id);
CREATE INDEX ibs_by_run ON ibs (run_id);
CREATE INDEX ibs_pending ON ibs (series) WHERE unreviewed OR (run_id = 0 AND skipped_at = 0);

CREATE TABLE ib_commits (
    ib_id           BIGINT NOT NULL REFERENCES ibs (id),
    position        BIGINT NOT NULL,
    repository_id   BIGINT NOT NULL,
    installation_id BIGINT NOT NULL,
    repository      TEXT NOT NULL,
    private         BOOLEAN NOT NULL,
    clone_url       TEXT NOT NULL,
    branch          TEXT NOT NULL,
    sha             TEXT NOT NULL,
    tag             TEXT NOT NULL,
    tag_problem     TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (ib_id, position)
);
CREATE INDEX ib_commits_by_branch ON ib_commits (repository_id, branch, ib_id);

-- What is newly failing on a branch, and the issue that says so.
CREATE TABLE ib_breakages (
    repository_id BIGINT NOT NULL,
    branch        TEXT NOT NULL,
    version       BIGINT NOT NULL,
    state         TEXT NOT NULL, -- JSON
    PRIMARY KEY (repository_id, branch)
);
