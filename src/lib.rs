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
//! | To | Use | Guide |
//! |---|---|---|
//! | Choose, and learn from yes or no | [`Bandit`] | [Reading a report](guides::reports) |
//! | Learn from money or milliseconds | [`Builder::scale`] | [Amounts](guides::amounts) |
//! | Route requests from many threads, around queues and outages | [`Bandit::share`], [`Builder::detect_changes`] | [Routing](guides::routing) |
//! | Rank thousands of items | [`Bandit::select_many`] | [Catalogues](guides::catalogues) |
//! | Choose by what is known of the visitor and the arms | [`contextual`] | [Context](guides::context), [attributes](guides::attributes) |
//! | Share one bandit between machines | `replicated`, with a store's feature | [Replicas](guides::replicas) |
//! | Run a test across replicas, to a verdict | `experiment`, with that feature | [Experiments](guides::experiments) |
//! | Judge a new policy from a log | [`Bandit::decide`], [`analysis::evaluate`] | [Logs](guides::logs) |
//! | Use another policy, or simulate one | [`policy`], [`sim`] | [Policies](guides::policies) |
//! | Survive a restart | `Snapshot`, with feature `serde` | [Saving](guides::saving) |
//! | Look something up | | [Glossary](guides::glossary), [map](guides::map), [methods](guides::methods), [studies](guides::studies) |

// On docs.rs, this labels each item with the feature that it needs.
#![cfg_attr(docsrs, feature(doc_cfg))]

// Lets a built-in policy be written exactly as a user would write it.
extern crate self as multiarm;

#[cfg(all(feature = "store", target_family = "wasm", target_os = "unknown"))]
compile_error!(
    "experiments and replicated bandits need a clock and threads, which this target lacks"
);

pub mod analysis;
mod bandit;
pub mod contextual;
mod error;
#[cfg(feature = "experiment")]
pub mod experiment;
#[cfg(doc)]
pub mod guides;
mod math;
mod moments;
mod mutex;
#[cfg(feature = "plot")]
pub mod plot;
pub mod policy;
mod posterior;
mod prior;
#[cfg(feature = "replicated")]
pub mod replicated;
mod reward;
mod rng;
mod scale;
pub mod sim;
#[cfg(feature = "store")]
pub mod store;
mod sums;
mod text;

#[cfg(feature = "serde")]
pub use bandit::Snapshot;
pub use bandit::{
    ArmRef, Bandit, Builder, Decision, IntoArm, Iter, Learner, Play, Shared, SharedBandit,
};
pub use error::Error;
pub use posterior::Posterior;
pub use prior::Prior;
/// The version of `rand` that [`Generator`] belongs to.
pub use rand;
pub use reward::Reward;
pub use rng::Generator;
pub use scale::RewardScale;
