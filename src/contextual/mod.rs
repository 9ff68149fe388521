//! Choose by what is known of the visitor or the request.
//!
//! ```
//! use multiarm::contextual::{Context, ContextualBandit};
//!
//! let mut bandit = ContextualBandit::new(["news", "sport", "travel"])?;
//! let context = Context::new().category("country", "de").number("age", 31.0);
//! let story = bandit.select(&context)?;
//! bandit.update(&context, story, true)?;
//! println!("{}", bandit.report(&context)?);
//! # Ok::<(), multiarm::Error>(())
//! ```
//!
//! [The guide](crate::guides::context) has the limits and the measurements.

// A `Context` is hashed into `Key`s. `features` turns it into terms, with `slots` for categories
// and `spline` for numbers. `model` scores and learns from terms, with `weights`, `priors`,
// `dispersion` and `exploration`. `choice` draws from the scores, and `highest` gives its
// probabilities. `early` and `batch` put results in a fair order. The rest is the public face of
// those.
mod bandit;
mod batch;
mod builder;
mod choice;
mod context;
mod dispersion;
mod early;
mod exploration;
mod features;
mod highest;
mod influence;
mod key;
mod model;
mod observation;
mod priors;
mod read;
mod select;
mod slots;
#[cfg(feature = "serde")]
mod snapshot;
mod spline;
mod weights;

pub use bandit::ContextualBandit;
pub use builder::Builder;
pub use context::Context;
pub use influence::Influence;
#[cfg(feature = "serde")]
pub use snapshot::Snapshot;
