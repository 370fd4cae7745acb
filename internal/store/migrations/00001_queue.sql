-- Times are Unix milliseconds, and 0 means "not yet".

-- +goose Up
CREATE TABLE tokens (
    id {{serial}}
);
