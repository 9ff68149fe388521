//! The density of a Beta variable's log-odds, pᵅ qᵝ / B(α, β).
//!
//! It is computed as its peak times its fall from the peak, in the saddle-point form of Loader
//! (2000). Differences of `lgamma` would lose all precision at large counts.

use std::f64::consts::TAU;

use super::gamma::stirling_error;
use super::point::Point;
use super::root::find_root;
use crate::posterior::Posterior;

/// The distribution of the log-odds of a Beta(α, β) rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Beta {
    pub alpha: f64,
    pub beta: f64,
}

impl From<&Posterior> for Beta {
    #[inline]
    fn from(posterior: &Posterior) -> Self {
        Self {
            alpha: posterior.alpha(),
            beta: posterior.beta(),
        }
    }
}

impl Beta {
    /// The distribution of 1 − p.
    #[inline]
    pub fn mirrored(&self) -> Self {
        Self {
            alpha: self.beta,
            beta: self.alpha,
        }
    }

    /// α + β.
    #[inline]
    pub fn total(&self) -> f64 {
        self.alpha + self.beta
    }

    /// The log-odds at which the density peaks.
    pub fn mode(&self) -> f64 {
        (self.alpha / self.beta).ln()
    }

    /// The standard deviation of the normal curve that matches the peak.
    pub fn width(&self) -> f64 {
        (1.0 / self.alpha + 1.0 / self.beta).sqrt()
    }

    /// Minus the slope of the log density: positive above the mode.
    #[inline]
    pub fn decay(&self, at: &Point) -> f64 {
        self.beta * at.p - self.alpha * at.q
    }

    /// Minus the second derivative of the log density.
    #[inline]
    pub fn curvature(&self, at: &Point) -> f64 {
        self.total() * at.p * at.q
    }

    /// The density at the mode.
    pub fn peak(&self) -> f64 {
        let correction =
            stirling_error(self.total()) - stirling_error(self.alpha) - stirling_error(self.beta);
        (self.alpha * self.beta / (TAU * self.total())).sqrt() * correction.exp()
    }

    /// The log of the density at `at` over the density at the mode.
    #[inline]
    pub fn ln_relative(&self, at: &Point) -> f64 {
        self.ln_factor(at) + self.mirrored().ln_factor(&at.mirrored())
    }

    pub fn density(&self, at: &Point) -> f64 {
        self.peak() * self.ln_relative(at).exp()
    }

    /// The log-odds above the mode at which the log density has fallen by `depth`. The search ends
    /// one Newton step after it is within the relative `tolerance` of that.
    pub fn fallen_by(&self, depth: f64, tolerance: f64) -> f64 {
        let mode = self.mode();
        // The search starts at a normal curve's distance. With small shapes that is far too long:
        // the log density then falls like α·exp(distance) at first, and like β·distance later.
        let by_tail = (depth / self.alpha).ln_1p() + 1.0 + depth / self.beta;
        let guess = ((2.0 * depth).sqrt() * self.width()).min(by_tail);
        mode + find_root((0.0, 1e4), guess, tolerance, |distance| {
            let at = Point::from_logit(mode + distance);
            let fall = -self.ln_relative(&at);
            ((fall / depth).ln(), self.decay(&at) / fall)
        })
    }

    /// α · ln(p / mean). The ratio is 1 + decay / α, and where p underflows ln p is the log-odds.
    #[inline]
    fn ln_factor(&self, at: &Point) -> f64 {
        let decay = self.decay(at);
        // A large α magnifies the rounding of a ratio near 1, so it gets the slower `ln_1p`.
        let log = if self.alpha > 2_048.0 && decay > -0.5 * self.alpha {
            (decay / self.alpha).ln_1p()
        } else if at.p > 1e-300 {
            (at.p * self.total() / self.alpha).ln()
        } else {
            at.logit + (self.total() / self.alpha).ln()
        };
        self.alpha * log
    }
}
