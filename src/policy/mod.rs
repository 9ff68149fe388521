//! The rules by which a bandit chooses, and the trait for writing your own.
//!
//! [`Thompson`] is the default and suits most uses.

mod arms;
mod built_in;
mod config;
mod contract;
mod epsilon_decreasing;
mod epsilon_greedy;
mod fixed_exploration;
mod leader;
mod memory;
mod thompson;
mod uniform;
mod win_stay;

pub use arms::Arms;
pub use config::PolicyConfig;
pub use contract::{Change, Outcome, Policy};
pub use epsilon_decreasing::EpsilonDecreasing;
pub use epsilon_greedy::EpsilonGreedy;
pub use fixed_exploration::FixedExploration;
pub use memory::Memory;
pub use thompson::Thompson;
pub use uniform::Uniform;
pub use win_stay::WinStayLoseShift;
