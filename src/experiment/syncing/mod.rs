//! Sending a replica's events to the store, and reading back those of all replicas.
//!
//! A `Replica` runs the steps of a sync, on the caller's thread or on one of the sync threads. Events
//! go out through its `Outbox`. What comes back is its `State`: a copy of the store's `Contents`,
//! the statistics on them, and the time by its `Timekeeper`.

pub(super) mod contents;
mod outbox;
mod recovery;
pub(super) mod replica;
mod schedule;
pub(super) mod state;
mod timekeeper;
mod users;
