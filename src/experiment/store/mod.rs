//! Where experiments keep their state, and the trait for writing a store of your own.
//!
//! For each experiment a store holds two things, and understands neither:
//!
//! - a list of [`Record`]s, each written once: the experiment's definition, then its periods;
//! - a table of [`Counts`] by [`Cell`], to which replicas add in [`Batch`]es.
//!
//! Times are milliseconds since the Unix epoch, by the store's clock.

mod memory;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use self::memory::MemoryStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
use super::definition::calendar::millis;
use crate::Error;

/// The most records, and the most cells, that the built-in stores return from one read.
const PAGE: usize = 5_000;

/// State shared by the replicas of any number of experiments.
///
/// Each method is one atomic step, is safe to repeat after a lost reply, and first applies
/// [`Cursor::check`] to what is stored. A write that returns `Ok` must be durable. Experiments
/// whose names differ share nothing.
///
/// # Errors
///
/// Each method returns [`Error::StoreReset`] if the check fails, [`Error::StoreFormat`] for data
/// that it does not know, and [`Error::Store`] for any other failure.
///
/// # Examples
///
/// A store that times another:
///
/// ```
/// use multiarm::Error;
/// use multiarm::experiment::store::{Batch, Changes, Cursor, Record, Store};
/// use multiarm::experiment::{Experiment, MemoryStore};
///
/// struct Timed<S>(S);
///
/// impl<S: Store> Store for Timed<S> {
///     fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
///         self.0.read(experiment, cursor)
///     }
///
///     fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
///         self.0.append(experiment, cursor, record)
///     }
///
///     fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
///         let start = std::time::Instant::now();
///         let result = self.0.apply(experiment, cursor, batch);
///         println!("a batch took {:?}", start.elapsed());
///         result
///     }
/// }
///
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(Timed(MemoryStore::new()))?;
/// # Ok::<(), Error>(())
/// ```
#[expect(
    clippy::missing_errors_doc,
    reason = "the methods share the errors given above"
)]
pub trait Store: Send + Sync + 'static {
    /// Returns what has changed since `cursor`. An experiment that does not exist has no changes.
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error>;

    /// Adds `record` if the list has exactly `cursor.records` records, and otherwise does nothing.
    ///
    /// The first record creates the experiment, with `cursor.id` as its id.
    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error>;

    /// Adds `batch` to the counts, and returns the *horizon*: the events of slots that end at or
    /// before it were left out.
    ///
    /// - The horizon is [`Batch::retention`] before now, or the latest slot of which the store has
    ///   forgotten anything, if that is later. The store may forget the tickets of slots up to the
    ///   horizon, and a replica whose batches had no slot after it.
    /// - A batch that [`Batch::is_repeat`] adds nothing, and gets the horizon that its replica's
    ///   last batch got.
    /// - A ticket adds to its cell once, as [`Claim::change`] says.
    /// - Each cell that changes takes the next version number of the experiment.
    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error>;
}

macro_rules! forward_store {
    ($($pointer:ident),*) => {$(
        impl<S: Store + ?Sized> Store for $pointer<S> {
            fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
                S::read(self, name, cursor)
            }

            fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
                S::append(self, name, cursor, record)
            }

            fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
                S::apply(self, name, cursor, batch)
            }
        }
    )*};
}
forward_store!(Box, Arc);

/// How much of an experiment a replica has read, or a store holds. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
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
#[derive(Clone, PartialEq, Eq)]
pub struct Record(pub Vec<u8>);

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Record({} bytes)", self.0.len())
    }
}

/// What counts are kept by: one arm, under one set of weights, in one slot of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    /// The time at which the slot ends.
    pub slot: u64,
    /// The number of the set of weights.
    pub period: u32,
    /// The arm's id.
    pub arm: u16,
}

/// The totals of one cell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Views.
    pub views: u64,
    /// Views that converted within the window.
    pub conversions: u64,
    /// Views that converted only after it.
    pub late: u64,
}

/// A claim that a view converted. Several replicas may send one for the same view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    /// Where the view was counted.
    pub cell: Cell,
    /// Identifies the view, and always comes with the same cell. Tickets sort by time, so that a
    /// batch's are close together in an index.
    pub ticket: u128,
    /// Whether the conversion came after the window.
    pub late: bool,
}

impl Claim {
    /// The claim for the view with this `id`, made at `time`.
    pub(super) fn new(cell: Cell, time: u64, id: u64, late: bool) -> Self {
        let ticket = u128::from(time) << 64 | u128::from(id);
        Self { cell, ticket, late }
    }

    pub(super) fn view_time(&self) -> u64 {
        (self.ticket >> 64) as u64
    }

    /// What to add to the cell's conversions and to its late count, or `None` for a repeat.
    ///
    /// `was_late` is the `late` of the last claim for this view that changed anything. A claim on
    /// time replaces a late one, so the totals do not depend on which replica syncs first.
    pub fn change(&self, was_late: Option<bool>) -> Option<(u64, i64)> {
        match (was_late, self.late) {
            (None, false) => Some((1, 0)),
            (None, true) => Some((0, 1)),
            (Some(true), false) => Some((1, -1)),
            (Some(_), _) => None,
        }
    }
}

/// Events from one replica, to be applied together and at most once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Batch {
    /// A random number, new each time that an experiment is opened.
    pub replica: u64,
    /// Counts the replica's batches from 1. The next is sent only once this one is acknowledged.
    pub sequence: u64,
    /// For how many milliseconds after a slot ends its events are taken.
    pub retention: u64,
    /// Views to add.
    pub views: Vec<(Cell, u64)>,
    /// Conversions to add, unless they are repeats.
    pub claims: Vec<Claim>,
}

impl Batch {
    /// Whether the batch has been applied, given the sequence number of its replica's `last`.
    ///
    /// # Errors
    ///
    /// [`Error::StoreReset`] if a batch between the two is missing: it was acknowledged, then lost.
    pub fn is_repeat(&self, last: u64) -> Result<bool, Error> {
        if self.sequence > last + 1 {
            return Err(Error::StoreReset);
        }
        Ok(self.sequence <= last)
    }

    /// The latest slot of any event in the batch, or 0 if there is none.
    pub fn last_slot(&self) -> u64 {
        let views = self.views.iter().map(|(cell, _)| cell.slot);
        let claims = self.claims.iter().map(|claim| claim.cell.slot);
        views.chain(claims).max().unwrap_or(0)
    }
}

/// The answer to [`Store::read`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// The store's time.
    pub now: u64,
    /// The records after the cursor, in order.
    pub records: Vec<Record>,
    /// The totals of the cells whose version is above the cursor's.
    pub cells: Vec<(Cell, Counts)>,
    /// The cursor for the next read.
    pub next: Cursor,
    /// Whether the store held back later records or versions, to keep the answer short.
    pub more: bool,
}

impl Changes {
    /// One page of experiment `id`, from `cursor`. `cells` come with their versions, in order.
    fn page(
        now: u64,
        cursor: Cursor,
        id: u64,
        records: Vec<Record>,
        cells: Vec<(u64, Cell, Counts)>,
    ) -> Self {
        Self {
            now,
            next: Cursor {
                id,
                records: cursor.records + records.len() as u64,
                version: cells
                    .last()
                    .map_or(cursor.version, |&(version, ..)| version),
            },
            more: records.len() == PAGE || cells.len() == PAGE,
            records,
            cells: cells
                .into_iter()
                .map(|(_, cell, counts)| (cell, counts))
                .collect(),
        }
    }
}

fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, millis)
}
