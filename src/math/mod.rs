//! The numerics of the Beta distribution. Nothing here knows of arms.
//!
//! Everything works in log-odds, t = ln(p / (1 − p)). There every Beta density is smooth,
//! bounded and log-concave, and rates too close to 0 or 1 for an `f64` stay distinct.

mod density;
mod draw;
mod exp;
mod gamma;
mod gauss;
mod odds;
mod panel;
mod point;
mod root;
mod tail;
#[cfg(test)]
mod tests;
mod ziggurat;

pub(crate) use density::Beta;
pub(crate) use draw::PreparedBeta;
pub(crate) use gamma::digamma;
pub(crate) use gauss::{NODES, Rule};
pub(crate) use odds::Odds;
pub(crate) use panel::Panel;
pub(crate) use point::Point;
pub(crate) use root::{Bracket, find_root};
pub(crate) use ziggurat::Variates;

/// The fractional part of the golden ratio, times 2⁶⁴. Its wrapping multiples are spread evenly over
/// the 64-bit numbers.
pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The normal quantile that leaves 2.5% above it.
pub(crate) const Z_95: f64 = 1.959_963_984_540_054;
