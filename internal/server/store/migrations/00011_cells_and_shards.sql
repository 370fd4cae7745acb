-- A stage may have several jobs for one flavour. SQLite cannot widen a constraint, so
-- the column that it covers becomes the label: the stage with its cell and shard.

-- +goose Up
ALTER TABLE jobs RENAME COLUMN stage TO label;
ALTER TABLE jobs ADD COLUMN stage TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN cell TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN shard BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN shards BIGINT NOT NULL DEFAULT 0;
UPDATE jobs SET stage = label;
