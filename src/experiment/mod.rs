//! Bandits for a service, whose results come late, twice, or to another replica.
//!
//! An [`Experiment`] hands each visitor an arm and a signed [`Ticket`], and takes the ticket back
//! if they convert. Once a period it moves traffic toward the arms that do best, and its [`Report`]
//! has a [`Verdict`] that may be read at any time. Its state lives in a [`store`].
//!
//! ```
//! use multiarm::experiment::{Experiment, MemoryStore, Verdict};
//!
//! let experiment = Experiment::builder("headline", ["a", "b", "c"]).open(MemoryStore::new())?;
//!
//! let shown = experiment.assign();
//! println!("show headline {}", shown.arm());
//! experiment.convert(&shown.ticket())?;
//!
//! if let Verdict::Winner(arm) = experiment.report().verdict() {
//!     println!("{arm} is the best");
//! }
//! experiment.close()?;
//! # Ok::<(), multiarm::Error>(())
//! ```
//!
//! The repository's `docs/experiments.md` is the guide.

mod assignment;
mod background;
mod builder;
mod calendar;
mod desk;
mod handle;
mod history;
mod journal;
mod outbox;
mod replica;
mod report;
mod settings;
mod state;
mod stats;
pub mod store;
mod ticket;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::assignment::{Assignment, Conversion};
pub use self::builder::ExperimentBuilder;
pub use self::desk::MAX_UNSYNCED_CONVERSIONS;
pub use self::handle::Experiment;
pub use self::history::Slot;
pub use self::replica::Health;
pub use self::report::{ArmReport, Lift, Report};
pub use self::settings::{MAX_ACTIVE_ARMS, MAX_ARMS, MAX_NAME_BYTES};
#[cfg(feature = "redis")]
pub use self::store::RedisStore;
#[cfg(feature = "sqlite")]
pub use self::store::SqliteStore;
pub use self::store::{MemoryStore, Store};
pub use self::ticket::Ticket;
pub use self::verdict::{Verdict, Waiting};

/// Only a user's store, clock or logger can panic under a lock, and that leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/experiments.md")]
struct Guide;

#[cfg(all(doctest, feature = "sqlite", feature = "redis"))]
#[doc = include_str!("../../docs/stores.md")]
struct Stores;
