//! From stored counts to weights and a verdict. Nothing here does I/O.
//!
//! ```text
//! cells -> row -> checkpoint -+-> rates ------------------+-> allocation (weights and floors)
//!                             +-> evidence -> comparison -+-> judgement (the verdict)
//!                             +-> guardrails -------------+-> stops
//! ```
//!
//! [`Results`] holds the rows that may still change, and keeps their fold up to date. `bet` has the
//! test that every comparison uses. `lateness` and `overdue` forecast the late events that could
//! undo one. `docs/methods.md` has the method as a whole.

mod allocation;
mod bet;
mod checkpoint;
mod comparison;
mod evidence;
mod guardrails;
mod judgement;
mod lateness;
mod overdue;
mod rates;
mod results;
mod row;
mod totals;

pub(super) use self::checkpoint::Checkpoint;
pub(super) use self::comparison::{Comparison, Finding};
pub(super) use self::judgement::Judgement;
pub(super) use self::results::Results;
pub(super) use self::row::{ArmCounts, Rows};
