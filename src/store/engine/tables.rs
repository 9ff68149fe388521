//! The tables that a back end keeps. Their names and columns are part of the stored format.

/// What a name in a store stands for. Each kind has a table of heads, with a row for each name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Experiment,
    Log,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Experiment, Self::Log];

    /// The name of the table of heads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Experiment => "experiments",
            Self::Log => "logs",
        }
    }

    /// The columns of a head's numbers.
    pub fn numbers(self) -> &'static [&'static str] {
        match self {
            Self::Experiment => &["records", "version", "horizon", "views"],
            Self::Log => &["entries", "digest", "trimmed", "forgotten", "checkpoint"],
        }
    }

    /// The column that says which head a row belongs to.
    pub fn owner_column(self) -> &'static str {
        match self {
            Self::Experiment => "experiment",
            Self::Log => "log",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Records,
    Cells,
    /// What has been claimed for each recent view.
    Tickets,
    /// What became of each replica's last batch.
    Receipts,
    Checkpoints,
    Users,
    /// Each has the digest of the position before it.
    Entries,
    /// Each writer's last entry.
    Writers,
    LogCheckpoints,
}

/// A table's columns, in the order of the fields of a row.
pub(crate) struct Layout {
    pub kind: Kind,
    pub name: &'static str,
    /// The numbers in the key.
    pub key: &'static [&'static str],
    /// The 16 bytes that end the key.
    pub id: Option<&'static str>,
    pub numbers: &'static [&'static str],
    pub bytes: Option<&'static str>,
    /// Whether rows are scanned and pruned by the first of `numbers`, and not the first of `key`.
    pub is_ranked_by_number: bool,
}

const EMPTY: Layout = Layout {
    kind: Kind::Experiment,
    name: "",
    key: &[],
    id: None,
    numbers: &[],
    bytes: None,
    is_ranked_by_number: false,
};

impl Table {
    pub const ALL: [Self; 9] = [
        Self::Records,
        Self::Cells,
        Self::Tickets,
        Self::Receipts,
        Self::Checkpoints,
        Self::Users,
        Self::Entries,
        Self::Writers,
        Self::LogCheckpoints,
    ];

    pub fn layout(self) -> &'static Layout {
        match self {
            Self::Records => &Layout {
                name: "records",
                key: &["number"],
                bytes: Some("bytes"),
                ..EMPTY
            },
            Self::Cells => &Layout {
                name: "cells",
                key: &["slot", "period", "arm"],
                numbers: &[
                    "version",
                    "views",
                    "conversions",
                    "late",
                    "value",
                    "capped",
                    "squares",
                    "cubes",
                    "full_value",
                    "full_squares",
                ],
                is_ranked_by_number: true,
                ..EMPTY
            },
            Self::Tickets => &Layout {
                name: "tickets",
                key: &["slot"],
                id: Some("ticket"),
                numbers: &["late", "in_window", "at_any_time"],
                bytes: Some("items"),
                ..EMPTY
            },
            Self::Receipts => &Layout {
                name: "receipts",
                key: &["replica"],
                numbers: &["last_slot", "sequence", "horizon"],
                is_ranked_by_number: true,
                ..EMPTY
            },
            Self::Checkpoints => &Layout {
                name: "checkpoints",
                numbers: &["records", "version"],
                bytes: Some("state"),
                ..EMPTY
            },
            Self::Users => &Layout {
                name: "users",
                // The word is reserved in PostgreSQL.
                id: Some("\"user\""),
                bytes: Some("view"),
                ..EMPTY
            },
            Self::Entries => &Layout {
                kind: Kind::Log,
                name: "entries",
                key: &["number"],
                numbers: &["digest", "writer", "sequence"],
                bytes: Some("bytes"),
                ..EMPTY
            },
            Self::Writers => &Layout {
                kind: Kind::Log,
                name: "writers",
                key: &["writer"],
                numbers: &["entries", "sequence"],
                is_ranked_by_number: true,
                ..EMPTY
            },
            Self::LogCheckpoints => &Layout {
                kind: Kind::Log,
                name: "log_checkpoints",
                numbers: &["entries", "digest"],
                bytes: Some("state"),
                ..EMPTY
            },
        }
    }
}

impl Layout {
    pub fn key_columns(&self) -> impl Iterator<Item = &'static str> {
        self.key.iter().copied().chain(self.id)
    }

    pub fn columns(&self) -> impl Iterator<Item = &'static str> {
        let values = self.numbers.iter().copied().chain(self.bytes);
        self.key_columns().chain(values)
    }

    /// The SQL for a row's rank. It is 0 in a table that has no number to rank by.
    pub fn rank(&self) -> &'static str {
        let columns = match self.is_ranked_by_number {
            true => self.numbers,
            false => self.key,
        };
        columns.first().copied().unwrap_or("0")
    }
}
