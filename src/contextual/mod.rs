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
//! [The guide](crate::guides::context) shows how to use it.

// `features` turns a context into inputs, `model` keeps the results and fits weights to them, and
// `choosing` turns scores into choices. Each imports only from those before it, and from `pace`,
// which spreads a fit over many calls. The other files are the public face of the three.
mod bandit;
mod builder;
mod choosing;
mod features;
mod model;
mod monitor;
mod pace;
mod read;
#[cfg(feature = "replicated")]
mod remote;
mod select;
mod shared;
#[cfg(feature = "serde")]
mod snapshot;
mod update;

pub use bandit::ContextualBandit;
pub use builder::Builder;
pub use choosing::Influence;
pub use features::Context;
#[cfg(feature = "replicated")]
pub(crate) use features::Packed;
pub use shared::{Play, SharedContextualBandit};
#[cfg(feature = "serde")]
pub use snapshot::Snapshot;
