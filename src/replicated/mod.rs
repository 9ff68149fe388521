//! One bandit that the replicas of a service play and learn together, through a
//! [store](crate::store). Start with [`Replicated`] and [the guide](crate::guides::replicas).

// The store holds one ordered log of batches, and a checkpoint. Each replica learns its own results
// at once, and the others' as it reads them. Each of these imports only from those above it.
//
//   settings, arm, format      what is stored
//   ticket                     what a visitor is given
//   kinds                      the two kinds of bandit, behind one trait
//   merging, outbox, deferred  what waits on this replica
//   ledger, reader, writer     following the log, and adding to it
//   local                      what requests use
//   syncing                    what syncs do
//   handle, calls, catalog     the public face

mod arm;
mod calls;
mod catalog;
mod deferred;
mod format;
mod handle;
mod kinds;
mod ledger;
mod local;
mod merging;
mod outbox;
mod reader;
mod settings;
mod syncing;
mod ticket;
mod writer;

pub use self::catalog::{delete, list, report};
pub use self::deferred::{MAX_DEFERRED, MAX_DEFERRED_BYTES};
pub use self::handle::{ReadGuard, Replicated, ReplicatedBuilder};
pub use self::kinds::Replicable;
pub use self::local::MAX_WINDOW;
pub use crate::store::Health;
