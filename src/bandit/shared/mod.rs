//! One bandit for many threads and tasks, of either kind.

mod handle;
pub(crate) mod learner;
mod plain;

pub use self::handle::{Play, Shared};
pub use self::learner::Learner;
pub use self::plain::SharedBandit;
