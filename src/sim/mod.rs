//! Try a policy on simulated arms before trusting it with real ones.
//!
//! A [`Simulation`] plays many seeded runs in an [`Environment`], and returns a [`Summary`] in
//! which every figure has its standard error.
//!
//! | Environment | Its arms |
//! |---|---|
//! | [`Bernoulli`] | Succeed at steady rates |
//! | [`Switching`] | Succeed at rates that change at set plays |
//! | [`Amounts`] | Pay money or take time, each by a [`Payout`] |
//! | [`Segments`] | Are those of another environment for each kind of visitor |
//! | [`Late`] | Are those of another environment, with results that come late |
//!
//! One environment can be played by [a bandit](Simulation::run), by
//! [a bandit for each segment](Simulation::run_segmented) and by
//! [a contextual bandit](Simulation::run_contextual), which shows what context would earn.

mod amounts;
mod bernoulli;
mod environment;
mod estimate;
mod late;
mod learner;
mod payout;
mod run;
mod runner;
mod segments;
mod summary;
mod switching;
mod tally;

pub use amounts::Amounts;
pub use bernoulli::Bernoulli;
pub use environment::Environment;
pub use estimate::Estimate;
pub use late::Late;
pub use payout::Payout;
pub use runner::Simulation;
pub use segments::Segments;
pub use summary::{Checkpoint, Summary};
pub use switching::Switching;
