-- A thread is named by its repository's id and its number. Number 0 stands for
-- the repository itself, and repository 0 for the App. Columns marked JSON belong
-- to the bot; no query looks inside them.

-- +goose Up
CREATE TABLE repositories (
    id              BIGINT PRIMARY KEY,
    installation_id BIGINT NOT NULL,
    name            TEXT NOT NULL,
    -- The name under which the configuration knew it, which outlives a rename.
    policy_name     TEXT NOT NULL,
    private         BOOLEAN NOT NULL,
    clone_url       TEXT NOT NULL,
    html_url        TEXT NOT NULL,
    -- When the bot began to serve it; 0 while it is not installed or not configured.
    served_since    BIGINT NOT NULL,
    swept_at        BIGINT NOT NULL DEFAULT 0,
    label_digest    TEXT NOT NULL DEFAULT ''
);

-- The configuration that a server last put in force, for commands that have only the database.
CREATE TABLE configuration (
    id     BIGINT PRIMARY KEY CHECK (id = 1),
    source {{bytes}} NOT NULL
);

-- Each configured login, with the id of the account that had it first.
CREATE TABLE accounts (
    login TEXT PRIMARY KEY,
    id    BIGINT NOT NULL
);

CREATE TABLE team_members (
    team       TEXT NOT NULL,
    account_id BIGINT NOT NULL,
    login      TEXT NOT NULL, -- in lower case, when it was checked; it grants nothing
    member     BOOLEAN NOT NULL,
    checked_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, team)
);
CREATE INDEX team_members_by_login ON team_members (login);

-- A lane is a thread's inbox or outbox as a unit of work, held by one worker at a time.
CREATE TABLE lanes (
    kind          TEXT NOT NULL,
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    due_at        BIGINT NOT NULL,           -- 0 when there is nothing to do
    priority      BIGINT NOT NULL DEFAULT 0, -- lowest first
    epoch         BIGINT NOT NULL DEFAULT 0,
    expires_at    BIGINT NOT NULL DEFAULT 0,
    failures      BIGINT NOT NULL DEFAULT 0,
    last_error    TEXT NOT NULL DEFAULT '',
    failing_since BIGINT NOT NULL DEFAULT 0,
    -- How many holders in a row never released it, and whether the last was one of them.
    abandoned     BIGINT NOT NULL DEFAULT 0,
    taken_over    BOOLEAN NOT NULL DEFAULT FALSE,
    parked_at     BIGINT NOT NULL DEFAULT 0,
    memory        TEXT NOT NULL DEFAULT '',  -- JSON, kept for the next holder
    PRIMARY KEY (kind, repository_id, number)
);
CREATE INDEX lanes_due ON lanes (kind, priority, due_at) WHERE due_at > 0;
CREATE INDEX lanes_parked ON lanes (parked_at) WHERE parked_at > 0;

CREATE TABLE inbox (
    id            {{serial}},
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    kind          TEXT NOT NULL,
    received_at   BIGINT NOT NULL,
    due_at        BIGINT NOT NULL,
    body          {{bytes}} NOT NULL
);
CREATE INDEX inbox_by_thread ON inbox (repository_id, number, due_at);

-- The GUID of every delivery that was accepted, so that a second copy is not.
CREATE TABLE deliveries (
    guid        TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- The failed deliveries that GitHub has been asked to send again.
CREATE TABLE redeliveries (
    guid     TEXT PRIMARY KEY,
    asks     BIGINT NOT NULL,
    asked_at BIGINT NOT NULL
);

CREATE TABLE threads (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    pull_request  BOOLEAN NOT NULL,
    is_open       BOOLEAN NOT NULL,
    head          TEXT NOT NULL,
    -- GitHub's time when the thread and its comments were last read in full.
    listed_at     BIGINT NOT NULL,
    changed_at    BIGINT NOT NULL,
    -- The fingerprint of the configuration under which it was last drawn.
    drawn_under   TEXT NOT NULL,
    notes         TEXT NOT NULL, -- JSON
    state         TEXT NOT NULL, -- JSON
    PRIMARY KEY (repository_id, number)
);
CREATE INDEX threads_by_head ON threads (repository_id, head) WHERE is_open;

-- What a list shows of each open pull request, so that no list reads a thread's state.
CREATE TABLE listed_pulls (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    summary       TEXT NOT NULL, -- JSON
    PRIMARY KEY (repository_id, number)
);

-- A row for each list that such a pull request is on.
CREATE TABLE pull_lists (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    list          TEXT NOT NULL,
    changed_at    BIGINT NOT NULL,
    author        TEXT NOT NULL, -- as the configuration knows them
    PRIMARY KEY (repository_id, number, list)
);
CREATE INDEX pull_lists_in_order ON pull_lists (list, repository_id, changed_at, number, author);

-- The audit trail: what was learnt of a thread, and what became of each command.
CREATE TABLE facts (
    id            {{serial}},
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    at            BIGINT NOT NULL,
    kind          TEXT NOT NULL,
    body          TEXT NOT NULL -- JSON
);
CREATE INDEX facts_by_thread ON facts (repository_id, number, id);

-- Which threads must hear when a pull request, named as "owner/name#n", merges or closes.
CREATE TABLE watches (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    watched       TEXT NOT NULL,
    checked_at    BIGINT NOT NULL,
    PRIMARY KEY (repository_id, number, watched)
);
CREATE INDEX watches_by_watched ON watches (watched);

CREATE TABLE outbox (
    id            {{serial}},
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    kind          TEXT NOT NULL,
    -- Desired state has one row for each kind, which a newer value replaces.
    desired       BOOLEAN NOT NULL,
    version       BIGINT NOT NULL DEFAULT 1,
    priority      BIGINT NOT NULL,
    tried         BOOLEAN NOT NULL DEFAULT FALSE,
    created_at    BIGINT NOT NULL,
    body          TEXT NOT NULL -- JSON
);
CREATE INDEX outbox_by_thread ON outbox (repository_id, number, id);
CREATE UNIQUE INDEX outbox_desired ON outbox (repository_id, number, kind) WHERE desired;

-- The last hour's writes to GitHub, for pacing.
CREATE TABLE sent_writes (
    installation_id BIGINT NOT NULL,
    number          BIGINT NOT NULL, -- counts the installation's writes
    at              BIGINT NOT NULL,
    PRIMARY KEY (installation_id, number)
);

-- A row for each thing that replicas must do one at a time, or only once in a while.
CREATE TABLE turns (
    name     TEXT PRIMARY KEY,
    taken_at BIGINT NOT NULL
);
