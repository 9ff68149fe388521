//! Sending a replica's events to the store, and reading back those of all replicas.

pub(super) mod background;
pub(super) mod outbox;
pub(super) mod replica;
pub(super) mod state;
