//! What passes between a replica of a bandit and a store: a log of entries, and its checkpoint.

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::messages::Record;
use crate::Error;

/// The most entries that the built-in stores return from one read.
pub(super) const LOG_PAGE: usize = 500;

/// Digests are below this, so that Lua's doubles work them out exactly.
const DIGESTS: u64 = 1 << 50;

/// A place in a log, between two entries. The default is no place in any log.
///
/// A log has a position if their ids agree, it has as many entries, and it had the same digest after
/// them. The digest of a position that has been trimmed is not checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// A random number other than 0, which tells the log from another made under the same name.
    pub id: u64,
    /// The number of entries before it.
    pub entries: u64,
    /// A hash of those entries' writers and sequence numbers, in order. A store that lost some, and
    /// has since been given as many others, has a different one.
    pub digest: u64,
}

impl Position {
    /// The start of a new log. `seed` is random, so that a log which is created again with its old
    /// id has none of its old positions.
    pub fn start(id: u64, seed: u64) -> Self {
        Self {
            id,
            entries: 0,
            digest: seed % DIGESTS,
        }
    }

    /// The position after `entry`, if that comes next.
    #[must_use]
    pub fn after(self, entry: &Entry) -> Self {
        Self {
            id: self.id,
            entries: self.entries + 1,
            // Multiplying by an odd number loses no bit, and makes the order matter.
            digest: (3 * (self.digest % DIGESTS) + entry.stamp()) % DIGESTS,
        }
    }
}

/// One replica's batch of results, or anything else that all replicas must see in one order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry {
    /// A random number, new each time that a replica joins the log.
    pub writer: u64,
    /// Counts the writer's entries from 1. The next is sent only once this one is acknowledged.
    pub sequence: u64,
    /// The contents. A read returns hundreds of entries, so keep each under a megabyte.
    pub record: Record,
}

impl Entry {
    /// Whether the entry is in the log, given the sequence number of its writer's `last`, if the log
    /// has one, and the [`Trim::forget_through`] that the log has reached. The other two arguments
    /// are those of [`append_log`](super::Store::append_log).
    ///
    /// # Errors
    ///
    /// [`Error::StoreReset`] if an earlier entry was acknowledged and then lost, or if the writer
    /// has been away for so long that the log cannot tell.
    pub fn is_repeat(
        &self,
        last: Option<u64>,
        forgotten: u64,
        read: Position,
        acknowledged: u64,
    ) -> Result<bool, Error> {
        match last {
            Some(last) if self.sequence <= last + 1 => Ok(self.sequence <= last),
            // An earlier try would have landed after `read`, and so would not have been forgotten.
            None if (acknowledged..=read.entries).contains(&forgotten) => Ok(false),
            _ => Err(Error::StoreReset),
        }
    }

    /// What the entry adds to the digest.
    pub(super) fn stamp(&self) -> u64 {
        let both = u128::from(self.writer) << 64 | u128::from(self.sequence);
        SipHasher13::new().hash(&both.to_le_bytes()) % DIGESTS
    }
}

/// What the entries before a position add up to. A log always has exactly one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LogCheckpoint {
    /// Where to go on reading.
    pub at: Position,
    /// A replica's state there.
    pub state: Record,
}

/// A new checkpoint, and what it allows to be freed. Neither bound ever goes back.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trim {
    /// The checkpoint to keep in place of the last.
    pub checkpoint: LogCheckpoint,
    /// How many entries to free, from the log's start, and at most those before the checkpoint.
    pub free_through: u64,
    /// Forgets each writer whose entries are all among this many, and have been freed.
    pub forget_through: u64,
}

/// The answer to [`Store::read_log`](super::Store::read_log).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LogPage {
    /// The store's time.
    pub now: u64,
    /// The checkpoint, if the reader must start from it.
    pub checkpoint: Option<LogCheckpoint>,
    /// The entries, in order.
    pub entries: Vec<Entry>,
    /// The position for the next read.
    pub next: Position,
    /// The number of entries that the log has had. If `next` is before that, there is more to read.
    pub end: u64,
    /// The number of entries before the log's checkpoint.
    pub checkpointed: u64,
    /// The sequence number of the given writer's last entry, unless it has none or is forgotten.
    pub sequence: Option<u64>,
}
