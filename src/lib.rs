//! Multi-armed bandits: choose an arm, learn from the result, and know how sure you can be.
//!
//! ```
//! use multiarm::Bandit;
//!
//! let mut bandit = Bandit::new(["plain", "question", "number"])?;
//! let headline = bandit.select();
//! bandit.update(headline, true)?;
//! println!("{}", bandit.report());
//! # Ok::<(), multiarm::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Choose and learn, in one process | [`Bandit`] and its [`Builder`] |
//! | Choose by another rule than Thompson sampling | [`policy`] |
//! | Say what you already know | [`Prior`] |
//! | Learn from cents or milliseconds | [`RewardScale`] |
//! | Find out which arm is winning | [`Bandit::report`] and [`analysis`] |
//! | Try a policy before you use it | [`sim`], in parallel with feature `rayon` |
//! | Draw charts | `plot`, with that feature |
//! | Survive a restart | `Snapshot`, with feature `serde` |
//! | Run a test in a service, with late conversions and many replicas | `experiment`, with that feature, `sqlite` or `redis` |
//!
//! The guides are in the package's `docs` folder.

// Lets a built-in policy be written exactly as a user would write it.
extern crate self as multiarm;

pub mod analysis;
mod bandit;
pub mod contextual;
mod error;
#[cfg(feature = "experiment")]
pub mod experiment;
mod math;
mod moments;
#[cfg(feature = "plot")]
pub mod plot;
pub mod policy;
mod posterior;
mod prior;
mod reward;
mod rng;
mod scale;
pub mod sim;
mod sums;
mod text;

#[cfg(feature = "serde")]
pub use bandit::Snapshot;
pub use bandit::{ArmRef, Bandit, Builder, Decision, IntoArm, Iter, Play, SharedBandit};
pub use error::Error;
pub use posterior::Posterior;
pub use prior::Prior;
/// The version of `rand` that [`Generator`] belongs to.
pub use rand;
pub use reward::Reward;
pub use rng::Generator;
pub use scale::RewardScale;

#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../README.md")]
    struct Readme;

    #[doc = include_str!("../docs/policies.md")]
    struct Policies;

    #[doc = include_str!("../docs/reports.md")]
    struct Reports;

    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/saving.md")]
    struct Saving;
}
