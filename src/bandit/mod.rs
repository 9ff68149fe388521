//! The bandit: arms, their posteriors, and the policy that chooses among them.

mod arm_ref;
mod builder;
mod fade;
mod label;
mod read;
mod state;

pub use arm_ref::ArmRef;
pub use builder::Builder;
pub use state::Bandit;
