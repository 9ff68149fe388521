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

mod builder;
mod definition;
mod handle;
mod mutex;
mod reporting;
mod serving;
mod statistics;
pub mod store;
mod syncing;

pub use self::builder::ExperimentBuilder;
pub use self::definition::settings::{MAX_ACTIVE_ARMS, MAX_ARMS, MAX_NAME_BYTES};
pub use self::definition::ticket::Ticket;
pub use self::handle::Experiment;
pub use self::reporting::history::Slot;
pub use self::reporting::report::{ArmReport, Lift, Report};
pub use self::reporting::verdict::{Verdict, Waiting};
pub use self::serving::assignment::{Assignment, Conversion};
pub use self::serving::desk::MAX_UNSYNCED_CONVERSIONS;
#[cfg(feature = "redis")]
pub use self::store::RedisStore;
#[cfg(feature = "sqlite")]
pub use self::store::SqliteStore;
pub use self::store::{MemoryStore, Store};
pub use self::syncing::replica::Health;

#[cfg(doctest)]
#[doc = include_str!("../../docs/experiments.md")]
struct Guide;

#[cfg(all(doctest, feature = "sqlite", feature = "redis"))]
#[doc = include_str!("../../docs/stores.md")]
struct Stores;
