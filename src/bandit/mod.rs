//! The bandit: arms, their posteriors, and the policy that chooses among them.

mod arm_ref;
mod builder;
mod fade;
mod label;
mod read;
#[cfg(feature = "serde")]
mod snapshot;
mod state;

pub use arm_ref::{ArmRef, IntoArm};
pub use builder::Builder;
#[cfg(feature = "serde")]
pub use snapshot::Snapshot;
pub use state::Bandit;
