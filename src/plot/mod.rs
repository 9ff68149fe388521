//! Charts, as the text of an SVG file (feature `plot`).
//!
//! They need no fonts or C libraries. The colours are Paul Tol's muted scheme, which colour-blind
//! readers can tell apart. There are nine, so with more series the leading nine get a colour and
//! the rest are grey.
//!
//! ```
//! use multiarm::policy::Thompson;
//! use multiarm::sim::{Bernoulli, Simulation};
//!
//! let summary = Simulation::new(Bernoulli::new([0.5, 0.4])?, 500).runs(20).run(Thompson::new)?;
//! let svg = multiarm::plot::regret("Two machines", [("Thompson", &summary)])?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), multiarm::Error>(())
//! ```

mod curves;
mod densities;
mod figure;
mod render;
mod shares;

pub use curves::{payout_rate, regret};
pub use densities::{bandit_densities, densities};
pub use shares::{shares, traffic};
