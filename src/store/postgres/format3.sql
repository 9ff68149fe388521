
-- Times are milliseconds since the Unix epoch. Random 64-bit ids are stored as signed. Names are
-- UTF-8 in bytea, since text cannot hold a zero byte.

CREATE TABLE multiarm.format (version bigint PRIMARY KEY);
INSERT INTO multiarm.format VALUES (3);

-- The key of each experiment and log. It outlives them until their rows have been swept.
CREATE TABLE multiarm.owners (key bigint PRIMARY KEY);

-- The ids of what has been deleted, which no replica may create again.
CREATE TABLE multiarm.deleted (id bigint PRIMARY KEY);

CREATE TABLE multiarm.experiments (
    name bytea PRIMARY KEY,
    key bigint NOT NULL,
    id bigint NOT NULL,
    records bigint NOT NULL,
    version bigint NOT NULL,
    horizon bigint NOT NULL,
    views bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE multiarm.records (
    experiment bigint,
    number bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (experiment, number)
);

CREATE TABLE multiarm.cells (
    experiment bigint,
    slot bigint,
    period bigint,
    arm bigint,
    version bigint NOT NULL,
    views bigint NOT NULL,
    conversions bigint NOT NULL,
    late bigint NOT NULL,
    value bigint NOT NULL,
    capped bigint NOT NULL,
    squares bigint NOT NULL,
    cubes bigint NOT NULL,
    full_value bigint NOT NULL,
    full_squares bigint NOT NULL,
    PRIMARY KEY (experiment, slot, period, arm)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX cells_by_version ON multiarm.cells (experiment, version);

-- The views that have converted, kept to spot repeats.
CREATE TABLE multiarm.tickets (
    experiment bigint,
    slot bigint,
    late bigint NOT NULL,
    in_window bigint NOT NULL,
    at_any_time bigint NOT NULL,
    ticket bytea,
    items bytea NOT NULL,
    PRIMARY KEY (experiment, slot, ticket)
);

-- Each replica's last batch.
CREATE TABLE multiarm.receipts (
    experiment bigint,
    replica bigint,
    last_slot bigint NOT NULL,
    sequence bigint NOT NULL,
    horizon bigint NOT NULL,
    PRIMARY KEY (experiment, replica)
) WITH (fillfactor = 50);

CREATE TABLE multiarm.checkpoints (
    experiment bigint PRIMARY KEY,
    records bigint NOT NULL,
    version bigint NOT NULL,
    state bytea NOT NULL
);

-- Each user's view, by a keyed hash of their id.
CREATE TABLE multiarm.users (
    experiment bigint,
    "user" bytea,
    view bytea NOT NULL,
    PRIMARY KEY (experiment, "user")
);

CREATE TABLE multiarm.logs (
    name bytea PRIMARY KEY,
    key bigint NOT NULL,
    id bigint NOT NULL,
    entries bigint NOT NULL,
    digest bigint NOT NULL,
    trimmed bigint NOT NULL,
    forgotten bigint NOT NULL,
    checkpoint bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE multiarm.entries (
    log bigint,
    number bigint,
    digest bigint NOT NULL,
    writer bigint NOT NULL,
    sequence bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (log, number)
);

-- Each writer's last entry.
CREATE TABLE multiarm.writers (
    log bigint,
    writer bigint,
    entries bigint NOT NULL,
    sequence bigint NOT NULL,
    PRIMARY KEY (log, writer)
) WITH (fillfactor = 50);

CREATE TABLE multiarm.log_checkpoints (
    log bigint PRIMARY KEY,
    entries bigint NOT NULL,
    digest bigint NOT NULL,
    state bytea NOT NULL
);

-- Compressing would be done under the lock, and would have to be undone for every reader.
ALTER TABLE multiarm.entries ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE multiarm.log_checkpoints ALTER state SET STORAGE EXTERNAL;
