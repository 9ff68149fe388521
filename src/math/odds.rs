//! The form in which draws are compared.

/// A drawn rate, in a form that keeps its order however close it is to 0 or 1.
///
/// It holds p / (1 − p) while the log-odds are within ±600. Below that it holds the log-odds, which
/// are negative, and above it a number that grows linearly with them. Most draws thus need no
/// logarithm.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Odds(f64);

impl Odds {
    /// Below every draw.
    pub const LEAST: Self = Self(f64::NEG_INFINITY);
    /// The log-odds at which the linear part starts, and the odds there.
    const EDGE: f64 = 600.0;
    const EDGE_ODDS: f64 = 3.773_020_300_929_94e260;

    /// The value with these odds, whose log is within ±600.
    #[inline]
    pub fn new(odds: f64) -> Self {
        Self(odds)
    }

    #[inline]
    pub fn from_logit(logit: f64) -> Self {
        Self(if logit < -Self::EDGE {
            logit
        } else if logit > Self::EDGE {
            Self::EDGE_ODDS * (logit - Self::EDGE + 1.0)
        } else {
            logit.exp()
        })
    }

    #[inline]
    pub fn logit(self) -> f64 {
        if self.0 < 0.0 {
            self.0
        } else if self.0 > Self::EDGE_ODDS {
            self.0 / Self::EDGE_ODDS + Self::EDGE - 1.0
        } else {
            self.0.ln()
        }
    }

    /// A close lower bound on how far this is above `other` in log-odds, or 0 if it is not above.
    /// It takes no logarithm, since ln r ≥ 2(r − 1) / (r + 1) for r ≥ 1.
    #[inline]
    pub fn lead_over(self, other: Self) -> f64 {
        // Above the edge, the stored values grow more slowly than the odds, so the bound holds.
        let bound = 2.0 * (self.0 - other.0) / (self.0 + other.0);
        if other.0 > 0.0 && self > other {
            bound
        } else {
            0.0
        }
    }

    pub fn total_cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}
