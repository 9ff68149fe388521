//! Try a policy on simulated arms before trusting it with real ones.
//!
//! A [`Simulation`] plays many seeded runs in an [`Environment`], and returns a [`Summary`] in
//! which every figure has its standard error.

mod bernoulli;
mod environment;
mod late;
mod run;
mod runner;
mod summary;
mod switching;

pub use bernoulli::Bernoulli;
pub use environment::Environment;
pub use late::Late;
pub use runner::Simulation;
pub use summary::{Checkpoint, Estimate, Summary};
pub use switching::Switching;
