//! Where experiments keep their state, and the trait for writing a store of your own.
//!
//! For each experiment a store holds these, and does no statistics on them:
//!
//! - a list of [`Record`]s, each written once: the experiment's definition, then its periods;
//! - a table of [`Counts`] by [`Cell`], to which replicas add in [`Batch`]es;
//! - what was [`Claimed`] for each recent ticket, so that a repeat counts once;
//! - the *horizon*, a time before which the counts are final;
//! - a [`Checkpoint`], and the view of each user who is known by id.
//!
//! Times are milliseconds since the Unix epoch. A store tells the time, but acts on it in no way:
//! replicas move the horizon, since they can allow for a clock that is wrong.

#[cfg(any(feature = "sqlite", feature = "redis"))]
mod breaker;
mod contract;
mod counts;
mod memory;
mod messages;
pub(crate) mod pool;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;
pub(crate) mod time;

pub use self::contract::Store;
pub use self::counts::{Cell, Claimed, Counts};
pub(crate) use self::counts::{FULL_SQUARE_UNIT, MOMENT_UNIT, VALUE_UNIT};
pub use self::memory::MemoryStore;
pub use self::messages::{Batch, Changes, Checkpoint, Claim, Cursor, Enrollment, Record};
#[cfg(feature = "redis-tls")]
pub use self::redis::Certificates;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub use crate::error::StoreCause;
