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
mod floor;
mod forward;
mod index;
mod memory;
mod scores;
mod thompson;
mod tournament;
mod uniform;
mod win_stay;
mod wrapper;

pub use arms::Arms;
pub(crate) use arms::Totals;
pub use config::PolicyConfig;
pub(crate) use contract::eligible_probabilities;
pub use contract::{Change, Outcome, Policy};
pub use epsilon_decreasing::EpsilonDecreasing;
pub use epsilon_greedy::EpsilonGreedy;
pub use fixed_exploration::FixedExploration;
pub(crate) use floor::EvenShare;
pub use floor::Floor;
pub use index::{Gittins, IndexPolicy, KlUcb, Ucb1};
pub use memory::Memory;
pub use scores::Scores;
pub use thompson::Thompson;
pub use uniform::Uniform;
pub use win_stay::WinStayLoseShift;
pub use wrapper::Wrapper;
