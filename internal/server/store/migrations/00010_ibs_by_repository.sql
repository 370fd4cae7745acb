-- The name of an integration build becomes unique only within its repository.
-- SQLite cannot drop a constraint, so ibs is made anew, and with it ib_commits, which refers to it.

-- +goose Up
CREATE TABLE old_ibs AS SELECT * FROM ibs;
CREATE TABLE old_ib_commits AS SELECT * FROM ib_commits;
DROP TABLE ib_commits;
DROP TABLE ibs;

CREATE TABLE ibs (
    id            {{serial}},
    series        TEXT NOT NULL,
    name          TEXT NOT NULL,
    release_name  TEXT NOT NULL,
    arch          TEXT NOT NULL,
    cause         TEXT NOT NULL,
    requester     TEXT NOT NULL,
    slot          BIGINT NOT NULL, -- 0 unless scheduled
    created_at    BIGINT NOT NULL,
    skipped_at    BIGINT NOT NULL DEFAULT 0,
    run_id        BIGINT NOT NULL DEFAULT 0,
    detail        TEXT NOT NULL DEFAULT '',
    -- A digest of what the configuration told it to run.
    recipe        TEXT NOT NULL DEFAULT '',
    -- Set from the end of its run until its failures have been looked at.
    unreviewed    BOOLEAN NOT NULL DEFAULT FALSE,
    -- The number of the lane that starts and reviews it.
    lane          BIGINT NOT NULL REFERENCES ib_series (id),
    -- The configured name of its repository. It is empty only in a series that had never started before this migration.
    repository    TEXT NOT NULL DEFAULT '',
    -- 0 while the App has not seen that repository.
    repository_id BIGINT NOT NULL DEFAULT 0,
    UNIQUE (name, arch, repository)
);
CREATE UNIQUE INDEX ibs_by_slot ON ibs (series, arch, slot, repository) WHERE slot > 0;
CREATE INDEX ibs_by_series ON ibs (series, arch, id);
CREATE INDEX ibs_by_run ON ibs (run_id);
CREATE INDEX ibs_pending ON ibs (lane) WHERE unreviewed OR (run_id = 0 AND skipped_at = 0);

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

INSERT INTO ibs SELECT b.*, s.id, '', 0 FROM old_ibs b JOIN ib_series s ON s.name = b.series;
INSERT INTO ib_commits SELECT * FROM old_ib_commits;
DROP TABLE old_ibs;
DROP TABLE old_ib_commits;
{{postgres}} SELECT setval(pg_get_serial_sequence('ibs', 'id'), MAX(id)) FROM ibs;

-- A build belongs to the repository of its first commit. One without commits follows the newest of its series that has some.
UPDATE ibs SET repository_id = COALESCE(
    (SELECT c.repository_id FROM ib_commits c WHERE c.ib_id = ibs.id AND c.position = 0),
    (SELECT c.repository_id FROM ibs b JOIN ib_commits c ON c.ib_id = b.id AND c.position = 0
        WHERE b.series = ibs.series AND b.arch = ibs.arch ORDER BY b.id DESC LIMIT 1),
    0);
UPDATE ibs SET repository = COALESCE((SELECT r.policy_name FROM repositories r WHERE r.id = ibs.repository_id), '');
