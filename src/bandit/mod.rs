//! The bandit: a table of named arms, and an agent that chooses and learns by their positions.

mod agent;
mod arm_ref;
mod builder;
mod changes;
mod in_flight;
mod label;
mod probes;
mod read;
mod select;
mod shared;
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
pub use shared::{Play, SharedBandit};
#[cfg(feature = "serde")]
pub use snapshot::Snapshot;
pub use state::Bandit;
pub(crate) use table::ArmTable;
