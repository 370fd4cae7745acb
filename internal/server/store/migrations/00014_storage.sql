-- +goose Up
-- What all replicas know of the data directory.
CREATE TABLE storage (
    id           BIGINT PRIMARY KEY CHECK (id = 1),
    -- A server used this database before there were limits on history and on the total of files.
    upgraded     BOOLEAN NOT NULL,
    -- The last run from that time, and what is left of those runs' artifacts.
    last_old_run BIGINT NOT NULL,
    old_bytes    BIGINT NOT NULL DEFAULT 0,
    used_bytes   BIGINT NOT NULL DEFAULT 0,
    evicted_at   BIGINT NOT NULL DEFAULT 0,
    refused_at   BIGINT NOT NULL DEFAULT 0
);
INSERT INTO storage (id, upgraded, last_old_run) VALUES (1,
    EXISTS (SELECT 1 FROM configuration) OR EXISTS (SELECT 1 FROM threads) OR EXISTS (SELECT 1 FROM runs),
    (SELECT COALESCE(MAX(id), 0) FROM runs));

-- The ended_at for which the files were removed before their time, to make room.
ALTER TABLE runs ADD COLUMN logs_evicted_for BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN artifacts_evicted_for BIGINT NOT NULL DEFAULT 0;

-- The highest ids that retention has deleted, by which a link to a pruned run is told from a wrong one.
ALTER TABLE storage ADD COLUMN last_pruned_run BIGINT NOT NULL DEFAULT 0;
ALTER TABLE storage ADD COLUMN last_pruned_job BIGINT NOT NULL DEFAULT 0;

-- A thread that has been closed for longer than history is kept. It is in this table or in threads, never in both.
CREATE TABLE archived_threads (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    packed        {{bytes}} NOT NULL,
    PRIMARY KEY (repository_id, number)
);

CREATE INDEX runs_by_age ON runs (created_at, id);
CREATE INDEX threads_closed ON threads (changed_at, repository_id, number) WHERE NOT is_open;
CREATE INDEX ibs_skipped ON ibs (skipped_at) WHERE skipped_at > 0;
ALTER TABLE runner_sessions ADD COLUMN started_at BIGINT NOT NULL DEFAULT 0;
