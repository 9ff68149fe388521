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
//! Start with [the guide](crate::guides::experiments).
//!
//! # The way of a view and of a conversion
//!
//! ```text
//!              serving (no I/O)               syncing (each second)      store
//!
//! assign ----> the thread's shard counts --+
//!   |          the view, by cell           |
//!   v                                      +--> outbox: numbered ------> counts by cell; each batch
//! ticket                                   |    batches                  and ticket adds once
//!   |                                      |                               |
//!   v          the signature is checked,   |                               |
//! convert ---> and the claim waits --------+                               v
//!                                               state: what changed <--- read
//!              routing: weights, time <-------- and its statistics
//!                                                 |         |
//!                                      report <---+         +----------> the next period's weights;
//!                                                                        the first to append wins
//! ```
//!
//! A *cell* is one arm, under one period's weights, in one slot of time. A ticket names its cell, so
//! any replica can take the conversion.

// One folder a job. Each imports only from those above it.
//
//   definition   settings, the calendar, the journal of arms, periods and status, and tickets
//   statistics   from counts to weights and evidence
//   serving      the request path
//   syncing      the replica: batches, reads, checkpoints, and recovery
//   reporting    the report, the verdict and the history
//   planning     how long a verdict will take, by simulation
//
// `handle`, `control`, `builder` and `catalog` are the public calls on top of them.

mod builder;
mod catalog;
mod control;
mod definition;
mod handle;
mod planning;
mod reporting;
mod serving;
mod statistics;
mod syncing;

pub use self::builder::ExperimentBuilder;
pub use self::catalog::{delete, list, report};
pub use self::definition::settings::{
    MAX_ACTIVE_ARMS, MAX_ARMS, MAX_GUARDRAILS, MAX_NAME_BYTES, MAX_USER_BYTES, MAX_VALUE,
};
pub use self::definition::ticket::Ticket;
pub use self::handle::Experiment;
pub use self::planning::Plan;
pub use self::reporting::arm::{ArmReport, GuardrailReport};
pub use self::reporting::history::{Slot, SlotPart};
pub use self::reporting::lift::{Lead, Lift};
pub use self::reporting::report::Report;
pub use self::reporting::span::Span;
pub use self::reporting::verdict::{Verdict, Waiting};
pub use self::serving::assignment::{Assignment, Conversion};
pub use self::serving::conversions::MAX_UNSYNCED_CONVERSIONS;
pub use crate::store::Health;
#[cfg(feature = "postgres")]
pub use crate::store::PostgresStore;
#[cfg(feature = "redis")]
pub use crate::store::RedisStore;
#[cfg(feature = "sqlite")]
pub use crate::store::SqliteStore;
pub use crate::store::{self, MemoryStore, Store};
