//! Where experiments and replicated bandits keep their state, and the trait for a store of your own.
//! Start with [the guide](crate::guides::stores).
//!
//! A store does no statistics. For each experiment it holds:
//!
//! - a list of [`Record`]s, each written once: the experiment's definition, then its periods;
//! - a table of [`Counts`] by [`Cell`], to which replicas add in [`Batch`]es;
//! - the [`Claims`] of each recent ticket, so that a repeat counts once;
//! - the *horizon*, a time before which the counts are final;
//! - a [`Checkpoint`], and the view of each user who is known by id.
//!
//! For each replicated bandit it holds a *log*: a [`LogCheckpoint`], and each [`Entry`] since, in
//! one order for all replicas.
//!
//! Times are milliseconds since the Unix epoch. A store tells the time, but acts on it in no way:
//! replicas move the horizon, since they can allow for a clock that is wrong.

// Each imports only from those above it.
//
//   counts, messages, logs     what passes to and from a store
//   contract                   the `Store` trait
//   process, breaker           forks, and stores that hang
//   connections, tls           reaching a server
//   engine                     the trait's rules, over a back end that only keeps rows
//   memory, sqlite, postgres   the back ends
//   redis                      the same rules as Lua scripts
//   open, conformance          a store by its address, and the tests for any store
//   replica                    what the replicas of both layers share

// Some of the shared parts serve only one layer, or only the stores that speak SQL.
#![cfg_attr(not(feature = "sqlite"), allow(dead_code, unused_imports))]

#[cfg(any(feature = "sqlite", feature = "redis", feature = "postgres"))]
mod breaker;
#[cfg(feature = "conformance")]
pub mod conformance;
#[cfg(any(feature = "redis", feature = "postgres"))]
mod connections;
mod contract;
mod counts;
mod engine;
mod logs;
mod memory;
mod messages;
mod open;
#[cfg(feature = "postgres")]
mod postgres;
mod process;
#[cfg(feature = "redis")]
mod redis;
pub(crate) mod replica;
#[cfg(feature = "sqlite")]
mod sqlite;
pub(crate) mod time;
#[cfg(any(feature = "redis-tls", feature = "postgres-tls"))]
mod tls;

pub use self::contract::Store;
pub use self::counts::{Cell, Claim, Claimed, Claims, Counts};
pub(crate) use self::counts::{FULL_SQUARE_UNIT, MOMENT_UNIT, VALUE_UNIT};
pub use self::logs::{Entry, LogCheckpoint, LogPage, Position, Trim};
pub use self::memory::MemoryStore;
pub use self::messages::{Batch, Changes, Checkpoint, Cursor, Enrollment, Record};
pub use self::open::{open, open_existing};
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub use self::replica::Health;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
#[cfg(feature = "redis-tls")]
pub use self::tls::Certificates;
pub use crate::error::StoreCause;
