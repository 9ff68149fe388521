//! Multi-armed bandits: choose an arm, learn from the result, and know how sure you can be.

pub mod analysis;
mod bandit;
mod error;
#[cfg(feature = "experiment")]
pub mod experiment;
mod math;
#[cfg(feature = "plot")]
pub mod plot;
pub mod policy;
mod posterior;
mod prior;
mod reward;
mod rng;
pub mod sim;
mod text;

#[cfg(feature = "serde")]
pub use bandit::Snapshot;
pub use bandit::{ArmRef, Bandit, Builder};
pub use error::Error;
pub use posterior::Posterior;
pub use prior::Prior;
/// The version of `rand` that [`Generator`] belongs to.
pub use rand;
pub use reward::{Reward, RewardScale};
pub use rng::Generator;
