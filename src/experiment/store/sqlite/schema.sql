-- Format 1. Times are milliseconds since the Unix epoch. Random 64-bit ids are stored as signed.

CREATE TABLE experiments (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    id INTEGER NOT NULL,
    records INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,
    -- The latest slot of which a ticket or a receipt has been deleted.
    forgotten INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE records (
    experiment INTEGER REFERENCES experiments ON DELETE CASCADE,
    number INTEGER,
    bytes BLOB NOT NULL,
    PRIMARY KEY (experiment, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE cells (
    experiment INTEGER REFERENCES experiments ON DELETE CASCADE,
    slot INTEGER,
    period INTEGER,
    arm INTEGER,
    views INTEGER NOT NULL,
    conversions INTEGER NOT NULL,
    late INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (experiment, slot, period, arm)
) STRICT, WITHOUT ROWID;

CREATE INDEX cells_by_version ON cells (experiment, version);

-- The views that have converted, kept to spot repeats.
CREATE TABLE tickets (
    experiment INTEGER REFERENCES experiments ON DELETE CASCADE,
    slot INTEGER,
    ticket BLOB,
    late INTEGER NOT NULL,
    PRIMARY KEY (experiment, slot, ticket)
) STRICT, WITHOUT ROWID;

-- Each replica's last batch.
CREATE TABLE receipts (
    experiment INTEGER REFERENCES experiments ON DELETE CASCADE,
    replica INTEGER,
    sequence INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    last_slot INTEGER NOT NULL,
    PRIMARY KEY (experiment, replica)
) STRICT, WITHOUT ROWID;
