//! What passes between a replica of an experiment and a store.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::counts::{Cell, Claim, Counts};
use crate::Error;

/// The most records, and the most cells, that the built-in stores return from one read.
pub(super) const PAGE: usize = 5_000;

/// How much of an experiment a replica has read, or a store holds. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// A random number that tells the experiment from another made later under the same name.
    pub id: u64,
    /// The number of records.
    pub records: u64,
    /// The version of the cell that changed last.
    pub version: u64,
}

impl Cursor {
    /// Checks that a store, which now holds `stored`, still has all that this cursor has read.
    ///
    /// # Errors
    ///
    /// [`Error::StoreReset`] if the experiment is gone, was made anew, or has lost writes.
    pub fn check(self, stored: Cursor) -> Result<(), Error> {
        let intact = stored.id == self.id
            && stored.records >= self.records
            && stored.version >= self.version;
        if intact || self.records == 0 {
            Ok(())
        } else {
            Err(Error::StoreReset)
        }
    }
}

/// Bytes for a store to keep as they are. They may hold the ticket secret, so `Debug` hides them.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record(pub Vec<u8>);

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Record({} bytes)", self.0.len())
    }
}

/// All that a replica knew at one cursor, from which others can start instead of reading it all.
///
/// It is derived from the records and counts, so losing it costs only time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    /// Where to go on reading.
    pub cursor: Cursor,
    /// The replica's state.
    pub state: Record,
}

/// Events from one replica, to be applied together and at most once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Batch {
    /// A random number, new each time that a replica joins the experiment.
    pub replica: u64,
    /// Counts the replica's batches from 1. The next is sent only once this one is acknowledged.
    pub sequence: u64,
    /// The latest slot of any event in the replica's earlier batches, or 0 if there is none.
    pub acknowledged_slot: u64,
    /// The last of the cursor's records. A store that lost some, and has since been given as many
    /// others, passes [`Cursor::check`] but has a different record there.
    pub last_record: Record,
    /// Counts to add as they are, such as views.
    pub additions: Vec<(Cell, Counts)>,
    /// Conversions to add, unless they are repeats.
    pub claims: Vec<Claim>,
    /// The experiment's cap on a view's value, for [`Counts::claim`], or 0 if it has no values.
    pub cap: u64,
    /// Once the events are added, the store's horizon is to be at least this.
    pub horizon: u64,
    /// A checkpoint to keep in place of the last.
    pub checkpoint: Option<Checkpoint>,
}

impl Batch {
    /// Whether the batch has been applied, given the sequence number of its replica's `last`, if
    /// the store has one, and the store's `horizon`.
    ///
    /// # Errors
    ///
    /// [`Error::StoreReset`] if an earlier batch is missing: it was acknowledged, then lost.
    pub fn is_repeat(&self, last: Option<u64>, horizon: u64) -> Result<bool, Error> {
        match last {
            Some(last) if self.sequence <= last + 1 => Ok(self.sequence <= last),
            // A store forgets a replica only once the horizon has passed all its events.
            None if self.acknowledged_slot <= horizon => Ok(false),
            _ => Err(Error::StoreReset),
        }
    }

    /// The latest slot of any event in the batch, or 0 if there is none.
    pub fn last_slot(&self) -> u64 {
        let additions = self.additions.iter().map(|(cell, _)| cell.slot);
        let claims = self.claims.iter().map(|claim| claim.cell.slot);
        additions.chain(claims).max().unwrap_or(0)
    }
}

/// An offer of a view to a user, for [`Store::enroll`](super::Store::enroll).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Enrollment {
    /// A keyed hash of the user's id.
    pub user: u128,
    /// As in [`Batch::last_record`].
    pub last_record: Record,
    /// Where to count the view, or `None` if it has been counted already.
    pub cell: Option<Cell>,
    /// What to keep for the user. Its first two bytes are the arm's id, little-endian.
    pub view: Record,
    /// The ids of the retired arms. A user who has one of those is enrolled anew.
    pub retired: Vec<u16>,
}

impl Enrollment {
    /// Whether the offer is to take the place of the user's `stored` view.
    pub fn replaces(&self, stored: &Record) -> bool {
        let is_stored = |arm: &u16| stored.0.starts_with(&arm.to_le_bytes());
        self.retired.iter().any(is_stored)
    }
}

/// The answer to [`Store::read`](super::Store::read).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// The store's time.
    pub now: u64,
    /// The checkpoint, if the read started from it.
    pub checkpoint: Option<Checkpoint>,
    /// The records after the cursor, in order.
    pub records: Vec<Record>,
    /// The totals of the cells whose version is above the cursor's.
    pub cells: Vec<(Cell, Counts)>,
    /// The slots that end at or before this take no more events.
    pub horizon: u64,
    /// A running total of the views added to all cells, if the store keeps one. A replica checks
    /// that it rises by as much as the cells that it reads do, which shows that it has missed none.
    pub views: Option<u64>,
    /// The cursor for the next read.
    pub next: Cursor,
    /// Whether the store held back later records or versions, to keep the answer short.
    pub more: bool,
}

impl Changes {
    /// One page of experiment `id`, from `cursor`. `cells` come with their versions, in order.
    pub(super) fn page(
        cursor: Cursor,
        id: u64,
        records: Vec<Record>,
        cells: Vec<(u64, Cell, Counts)>,
    ) -> Self {
        let version = cells
            .last()
            .map_or(cursor.version, |&(version, ..)| version);
        Self {
            next: Cursor {
                id,
                records: cursor.records + records.len() as u64,
                version,
            },
            more: records.len() == PAGE || cells.len() == PAGE,
            records,
            cells: cells
                .into_iter()
                .map(|(_, cell, counts)| (cell, counts))
                .collect(),
            ..Self::default()
        }
    }
}
