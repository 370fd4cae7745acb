-- +goose Up
-- After a failed fetch no runner gets the job before retry_at, and none that has just tried it before retry_same_at.
ALTER TABLE jobs ADD COLUMN retry_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN retry_same_at BIGINT NOT NULL DEFAULT 0;
