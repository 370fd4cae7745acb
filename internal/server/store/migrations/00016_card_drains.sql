-- +goose Up
-- A card that gets no job. It refers to no other table, so that it outlasts its runner and its evidence.
CREATE TABLE card_drains (
    runner        TEXT NOT NULL,
    card          TEXT NOT NULL,
    flavour       TEXT NOT NULL, -- in lower case
    reason        TEXT NOT NULL,
    -- The run that shows the evidence, and the pull request whose investigation asked. All are 0 for an admin.
    run_id        BIGINT NOT NULL,
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    drained_at    BIGINT NOT NULL,
    PRIMARY KEY (runner, card)
);
