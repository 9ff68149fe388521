-- From format 1 to format 2. It runs in one transaction, and rewrites no row.

ALTER TABLE experiments RENAME COLUMN forgotten TO horizon;
-- The views added since the upgrade.
ALTER TABLE experiments ADD COLUMN views INTEGER NOT NULL DEFAULT 0;

ALTER TABLE cells ADD COLUMN value INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN capped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN squares INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN cubes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN full_value INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN full_squares INTEGER NOT NULL DEFAULT 0;

-- The largest totals sent for the view. The first is 0 if the ticket is late.
ALTER TABLE tickets ADD COLUMN in_window INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tickets ADD COLUMN at_any_time INTEGER NOT NULL DEFAULT 0;

CREATE TABLE checkpoints (
    experiment INTEGER PRIMARY KEY,
    records INTEGER NOT NULL,
    version INTEGER NOT NULL,
    state BLOB NOT NULL
) STRICT;

-- Each user's view, by a keyed hash of their id.
CREATE TABLE users (
    experiment INTEGER,
    user BLOB,
    view BLOB NOT NULL,
    PRIMARY KEY (experiment, user)
) STRICT, WITHOUT ROWID;

-- The ids of deleted experiments, which no replica may create again.
CREATE TABLE deleted (id INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER delete_users AFTER DELETE ON experiments BEGIN
    DELETE FROM checkpoints WHERE experiment = old.key;
    DELETE FROM users WHERE experiment = old.key;
    REPLACE INTO deleted VALUES (old.id);
END;
