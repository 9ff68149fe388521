//! How long an experiment will take and what it will cost, from its real rules on simulated counts.

mod audience;
mod plan;
mod run;

pub use self::plan::Plan;
