-- From format 2 to format 3. It runs in one transaction, and rewrites no row.

-- The key of each experiment and log. It outlives them until their rows have been swept, a few
-- thousand at a time, so that deleting holds no long lock and no key is used again too soon.
CREATE TABLE owners (key INTEGER PRIMARY KEY) STRICT;
INSERT INTO owners SELECT key FROM experiments;
DROP TRIGGER delete_experiment;
DROP TRIGGER delete_users;

-- The view's items other than 0. `late` is now 2 for a view that has only those.
ALTER TABLE tickets ADD COLUMN items BLOB NOT NULL DEFAULT x'';

CREATE TABLE logs (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    id INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    trimmed INTEGER NOT NULL,
    forgotten INTEGER NOT NULL,
    checkpoint INTEGER NOT NULL
) STRICT;

-- These rows are large, so they are kept apart from the index of their keys.
CREATE TABLE entries (
    log INTEGER,
    number INTEGER,
    digest INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (log, number)
) STRICT;

CREATE TABLE writers (
    log INTEGER,
    writer INTEGER,
    entries INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (log, writer)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_checkpoints (
    log INTEGER PRIMARY KEY,
    entries INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    state BLOB NOT NULL
) STRICT;
