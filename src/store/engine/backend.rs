//! All that the engine needs of a database: transactions that read some rows, then write some.
//!
//! A transaction names all its reads at the start and makes all its writes at the end, so a database
//! across a network takes one round trip to read and two to write, however many rows there are.

use super::tables::{Kind, Table};
use crate::Error;

/// How many rows one step of pruning or sweeping need remove. It keeps each transaction short.
pub(crate) const CHUNK: usize = 10_000;

pub(crate) trait Backend: Send + Sync + 'static {
    /// Reads at one moment. It must work with no right to write.
    fn read(&self, request: &Request<'_>) -> Result<Found, Error>;

    /// Reads, and then makes all the writes that `decide` gives or none, durably. No other write to
    /// the same name comes in between.
    fn write<T>(
        &self,
        request: &Request<'_>,
        decide: impl Fn(Found) -> Decision<T>,
    ) -> Result<T, Error>;

    fn names(&self, kind: Kind) -> Result<Vec<String>, Error>;

    /// Frees some of the rows of discarded heads, and returns whether there may be more.
    fn sweep(&self) -> Result<bool, Error>;

    fn location(&self) -> String;
}

/// The writes to make, and the reply for the caller.
pub(crate) type Decision<T> = Result<(Vec<Write>, T), Error>;

/// The head of one name, and some of the rows that belong to it.
pub(crate) struct Request<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// The id to look for among the deleted.
    pub id: u64,
    pub reads: &'a [Read],
}

pub(crate) enum Read {
    /// The rows that have these keys, in the order of the keys, which are sorted and distinct.
    Get(Table, Vec<Key>),
    /// The first rows whose rank is at least `from`, in order of rank.
    Scan {
        table: Table,
        from: u64,
        limit: usize,
    },
}

pub(crate) struct Found {
    /// The database's time.
    pub now: u64,
    pub head: Option<Head>,
    pub is_deleted: bool,
    /// For each read.
    pub rows: Vec<Vec<Row>>,
}

pub(crate) enum Write {
    Create(Head),
    Update(Head),
    /// Removes the head, and adds this id to the deleted. Its rows can no longer be read.
    Discard(u64),
    /// Adds or replaces rows, whose keys are distinct.
    Put(Table, Vec<Row>),
    /// The same, for rows that are known to be new, which a database may add more quickly.
    Insert(Table, Vec<Row>),
    Remove(Table, Key),
    /// Removes the rows whose rank is at most this: all of them, or at least [`CHUNK`].
    Prune(Table, u64),
}

/// It has as many numbers as its kind has columns for, and the rest are 0.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Head {
    pub id: u64,
    pub numbers: [u64; 5],
}

/// The parts for which its table has no column are 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub numbers: [u64; 3],
    pub id: [u8; 16],
}

impl Key {
    pub fn of(number: u64) -> Self {
        Self::with_id(number, 0)
    }

    pub fn with_id(number: u64, id: u128) -> Self {
        Self {
            numbers: [number, 0, 0],
            id: id.to_be_bytes(),
        }
    }
}

/// The parts for which its table has no column are 0 or empty.
#[derive(Clone, Default)]
pub(crate) struct Row {
    pub key: Key,
    pub numbers: [u64; 10],
    pub bytes: Vec<u8>,
}

impl Row {
    pub fn new(key: Key, numbers: &[u64], bytes: &[u8]) -> Self {
        let mut row = Self {
            key,
            numbers: [0; 10],
            bytes: bytes.to_vec(),
        };
        row.numbers[..numbers.len()].copy_from_slice(numbers);
        row
    }

    /// From a database's row, whose columns are those of the table's layout.
    pub fn parse<E>(
        table: Table,
        number: impl Fn(usize) -> Result<i64, E>,
        bytes: impl Fn(usize) -> Result<Vec<u8>, E>,
    ) -> Result<Self, E> {
        let (layout, mut row) = (table.layout(), Self::default());
        for column in 0..layout.key.len() {
            row.key.numbers[column] = number(column)?.cast_unsigned();
        }
        if layout.id.is_some() {
            row.key.id = bytes(layout.key.len())?.try_into().unwrap_or_default();
        }
        let first = layout.key_columns().count();
        for place in 0..layout.numbers.len() {
            row.numbers[place] = number(first + place)?.cast_unsigned();
        }
        if layout.bytes.is_some() {
            row.bytes = bytes(first + layout.numbers.len())?;
        }
        Ok(row)
    }

    /// What the row is scanned and pruned by.
    pub fn rank(&self, table: Table) -> u64 {
        match table.layout().is_ranked_by_number {
            true => self.numbers[0],
            false => self.key.numbers[0],
        }
    }
}
