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

pub mod analysis;
mod bandit;
pub mod contextual;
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
pub use bandit::{ArmRef, Bandit, Builder, IntoArm};
pub use error::Error;
pub use posterior::Posterior;
pub use prior::Prior;
/// The version of `rand` that [`Generator`] belongs to.
pub use rand;
pub use reward::{Reward, RewardScale};
pub use rng::Generator;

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
