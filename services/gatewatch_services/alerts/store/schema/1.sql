-- `time` is on the cameras' clock. `stored` is on this machine's, and is what retention goes by.

CREATE TABLE passages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    stored REAL NOT NULL,
    time REAL NOT NULL,
    camera TEXT NOT NULL,
    gate TEXT NOT NULL,
    direction TEXT NOT NULL,
    behaviour TEXT NOT NULL,
    confidence REAL NOT NULL,
    alert TEXT,
    withheld TEXT
);
CREATE INDEX passages_by_time ON passages (time);
CREATE INDEX passages_by_gate ON passages (gate, time);

-- Alerts raised, and alerts withheld.
CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    stored REAL NOT NULL,
    time REAL NOT NULL,
    hour INTEGER NOT NULL,
    camera TEXT NOT NULL,
    gate TEXT NOT NULL,
    direction TEXT NOT NULL,
    alert TEXT NOT NULL,
    behaviour TEXT NOT NULL,
    confidence REAL NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    label TEXT,
    note TEXT,
    reviewer TEXT,
    reviewed REAL,
    opinions TEXT NOT NULL
);
CREATE INDEX alerts_by_time ON alerts (time, seq, status, alert, gate);
CREATE INDEX alerts_by_status ON alerts (status, time, seq, alert, gate);

-- Running totals, so that a chart never reads the passages. `hour` is when the local hour began.
-- A dismissed alert moves from its kind's column to `dismissed`.
CREATE TABLE hourly (
    hour INTEGER NOT NULL,
    gate TEXT NOT NULL,
    hour_of_day INTEGER NOT NULL,
    passages INTEGER NOT NULL DEFAULT 0,
    jump_over INTEGER NOT NULL DEFAULT 0,
    sneak_under INTEGER NOT NULL DEFAULT 0,
    tailgate INTEGER NOT NULL DEFAULT 0,
    unpaid INTEGER NOT NULL DEFAULT 0,
    withheld INTEGER NOT NULL DEFAULT 0,
    dismissed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (hour, gate)
) WITHOUT ROWID;

-- The policy's snapshot, the verdicts that wait inside it, and the fares that it has been given.
CREATE TABLE policy (only INTEGER PRIMARY KEY CHECK (only = 1), snapshot BLOB NOT NULL);
CREATE TABLE waiting (id TEXT PRIMARY KEY, crossed REAL NOT NULL, clip BLOB NOT NULL);
CREATE TABLE fares (
    seq INTEGER PRIMARY KEY,
    stored REAL NOT NULL,
    time REAL NOT NULL,
    gate TEXT NOT NULL,
    tag TEXT NOT NULL,
    UNIQUE (time, gate, tag)
);

-- Every change of mode, since a verdict may come after the mode that it fell under has ended.
CREATE TABLE modes (gate TEXT NOT NULL, since REAL NOT NULL, mode TEXT NOT NULL, set_by TEXT NOT NULL);
CREATE INDEX modes_by_gate ON modes (gate, since);
CREATE TABLE faults (
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    reason TEXT NOT NULL,
    since REAL NOT NULL,
    PRIMARY KEY (kind, subject)
);

-- AUTOINCREMENT, because clients resume from a `seq` and must never meet it again.
CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, stored REAL NOT NULL, body TEXT NOT NULL);
CREATE TABLE outbox (
    destination TEXT NOT NULL,
    event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    due REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (destination, event)
) WITHOUT ROWID;
CREATE INDEX outbox_by_event ON outbox (event);

CREATE TABLE skeletons (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    stored REAL NOT NULL,
    purpose TEXT NOT NULL,
    clip BLOB NOT NULL
);
CREATE INDEX skeletons_by_purpose ON skeletons (purpose, seq, id);

-- Infrared still to be fetched, and the files of it beside this database.
CREATE TABLE wanted (id TEXT PRIMARY KEY, stored REAL NOT NULL, passage TEXT NOT NULL);
CREATE TABLE infrared (id TEXT PRIMARY KEY, stored REAL NOT NULL);

CREATE TABLE users (name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, salt BLOB NOT NULL, hash BLOB NOT NULL);
CREATE TABLE tokens (name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, hash BLOB NOT NULL UNIQUE);
CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    name TEXT NOT NULL COLLATE NOCASE REFERENCES users ON DELETE CASCADE,
    expires REAL NOT NULL
);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    stored REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_target ON audit (target);
