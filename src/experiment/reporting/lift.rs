//! How much more one arm earns than another.

use std::fmt;

use super::figures::places;
use crate::experiment::statistics::Comparison;

/// How much more than another arm an arm would have earned: −0.1 is a tenth less.
///
/// Like the verdict, the bounds may be read at any time, and they rest on the same results. The
/// [guide to verdicts](crate::guides::verdicts) says how sure they are. `Display` gives
/// `+25% (+3.1% to +52%)`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Lift {
    /// The best guess, which lies between the bounds. It is infinite if the other arm has earned
    /// nothing. At a first verdict it tends to be too large, since a lucky start brings one sooner.
    pub estimate: f64,
    /// The lower bound, which is −1 until there is evidence.
    pub low: f64,
    /// The upper bound, which is infinite until there is evidence.
    pub high: f64,
}

/// By how much the arm that a verdict names is ahead, from [`Report::lead`](crate::experiment::Report::lead).
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Lead {
    /// The control or, if there is none or the verdict names it, the closest rival.
    pub over: String,
    /// The lift over that arm.
    pub lift: Lift,
}

impl Lift {
    /// From the arm's rate as a multiple of the other's, and the bounds on that.
    pub(super) fn new(estimate: f64, (low, high): (f64, f64)) -> Self {
        Self {
            estimate: estimate - 1.0,
            low: low - 1.0,
            high: high - 1.0,
        }
    }

    /// `None` if neither arm has earned anything.
    pub(super) fn of(comparison: &Comparison<'_>) -> Option<Self> {
        Some(Self::new(comparison.estimate()?, comparison.bounds()))
    }

    /// The bounds, rounded outward so that the text claims no more than the numbers.
    pub(super) fn bounds_text(&self) -> String {
        let low = signed_percent(self.low, f64::floor);
        if self.high.is_finite() {
            format!("{low} to {}", signed_percent(self.high, f64::ceil))
        } else if self.low > -1.0 {
            format!("{low} or more")
        } else {
            "no bounds yet".into()
        }
    }
}

/// Keeps two significant digits, so that a bound near zero still shows which side it is on.
fn signed_percent(share: f64, round: fn(f64) -> f64) -> String {
    let places = places(share * 100.0, 2);
    let scale = 10_f64.powi(places as i32);
    format!("{:+.places$}%", round(share * 100.0 * scale) / scale)
}

impl fmt::Display for Lift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.estimate.is_finite() {
            let estimate = signed_percent(self.estimate, f64::round);
            write!(f, "{estimate} ({})", self.bounds_text())
        } else {
            f.write_str(&self.bounds_text())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_rounded_outward_and_never_to_zero() {
        let text = |estimate, low, high| {
            Lift {
                estimate,
                low,
                high,
            }
            .to_string()
        };
        assert_eq!(text(0.254, 0.0319, 0.511), "+25% (+3.1% to +52%)");
        assert_eq!(text(-0.2, -0.351, -0.000_012_9), "-20% (-36% to -0.0012%)");
        assert_eq!(text(0.0, -1.0, f64::INFINITY), "+0% (no bounds yet)");
        assert_eq!(text(f64::INFINITY, 2.5, f64::INFINITY), "+250% or more");
    }
}
