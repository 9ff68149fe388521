//! The bandit: a table of named arms, and an agent that chooses and learns by their positions.

mod agent;
mod arm_ref;
mod builder;
pub(crate) mod changes;
pub(crate) mod contrast;
pub(crate) mod detours;
mod in_flight;
mod label;
pub(crate) mod load;
mod probes;
mod read;
#[cfg(feature = "replicated")]
mod remote;
mod select;
pub(crate) mod shared;
#[cfg(feature = "serde")]
pub(crate) mod snapshot;
mod state;
mod table;
mod update;

pub use arm_ref::{ArmRef, IntoArm};
pub use builder::Builder;
pub(crate) use in_flight::InFlight;
pub use read::Iter;
pub use select::Decision;
pub use shared::{Learner, Play, Shared, SharedBandit};
#[cfg(feature = "serde")]
pub use snapshot::Snapshot;
pub use state::Bandit;
pub(crate) use table::ArmTable;
