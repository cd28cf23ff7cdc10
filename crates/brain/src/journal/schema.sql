CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    started TEXT NOT NULL,
    task    TEXT NOT NULL,
    device  TEXT NOT NULL,
    address TEXT NOT NULL,
    model   TEXT,
    status  TEXT NOT NULL,
    message TEXT NOT NULL DEFAULT ''
);

CREATE TABLE steps (
    run      TEXT NOT NULL REFERENCES runs (id),
    number   INTEGER NOT NULL,
    time     TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    tool     TEXT NOT NULL,
    args     TEXT NOT NULL, -- JSON
    state    TEXT NOT NULL,
    decision TEXT,
    audit    TEXT,
    result   TEXT,
    message  TEXT,
    observed TEXT,          -- JSON
    PRIMARY KEY (run, number)
);
