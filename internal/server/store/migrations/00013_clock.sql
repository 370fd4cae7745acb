-- +goose Up
-- The servers' time is that of the database's machine, plus a correction for the jumps of its clock.
CREATE TABLE clock (
    id         BIGINT PRIMARY KEY CHECK (id = 1),
    correction BIGINT NOT NULL DEFAULT 0, -- in milliseconds
    -- It rises with each change of the correction, which every process then follows.
    version    BIGINT NOT NULL DEFAULT 0,
    -- The time when a server last saved this row.
    latest     BIGINT NOT NULL DEFAULT 0,
    -- A stretch of time that no server saw pass. Both are 0 once it is confirmed.
    gap_start  BIGINT NOT NULL DEFAULT 0,
    gap_end    BIGINT NOT NULL DEFAULT 0
);
INSERT INTO clock (id) VALUES (1);
