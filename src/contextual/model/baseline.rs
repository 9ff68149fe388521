//! What a bandit knew before it kept its results.

use std::any::Any;
use std::fmt::Debug;

/// Mean amounts to start from. A fit learns only how the results depart from them.
pub(crate) trait Baseline: Any + Debug + Send + Sync {
    /// That of the arm with this serial number, in a packed context.
    fn amount(&self, context: &[u64], serial: u64) -> f64;

    /// The time from which the results are enough, and it is dropped.
    fn expiry(&self) -> u64;
}
