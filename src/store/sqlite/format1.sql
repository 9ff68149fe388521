-- Format 1, which the later files then upgrade, in a new file as in an old one.
-- Times are milliseconds since the Unix epoch. Random 64-bit ids are stored as signed.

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
    experiment INTEGER,
    number INTEGER,
    bytes BLOB NOT NULL,
    PRIMARY KEY (experiment, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE cells (
    experiment INTEGER,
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
    experiment INTEGER,
    slot INTEGER,
    ticket BLOB,
    late INTEGER NOT NULL,
    PRIMARY KEY (experiment, slot, ticket)
) STRICT, WITHOUT ROWID;

-- Each replica's last batch.
CREATE TABLE receipts (
    experiment INTEGER,
    replica INTEGER,
    sequence INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    last_slot INTEGER NOT NULL,
    PRIMARY KEY (experiment, replica)
) STRICT, WITHOUT ROWID;

-- Unlike a foreign key, this needs no pragma on the connection that deletes.
CREATE TRIGGER delete_experiment AFTER DELETE ON experiments BEGIN
    DELETE FROM records WHERE experiment = old.key;
    DELETE FROM cells WHERE experiment = old.key;
    DELETE FROM tickets WHERE experiment = old.key;
    DELETE FROM receipts WHERE experiment = old.key;
END;
