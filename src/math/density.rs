//! The density of a Beta variable's log-odds, pᵅ qᵝ / B(α, β).
//!
//! It is computed as its peak times its fall from the peak, in the saddle-point form of Loader
//! (2000). Differences of `lgamma` would lose all precision at large counts.

use std::f64::consts::TAU;

use super::point::Point;

/// The distribution of the log-odds of a Beta(α, β) rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Beta {
    pub alpha: f64,
    pub beta: f64,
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

    /// α · ln(p / mean).
    #[inline]
    fn ln_factor(&self, at: &Point) -> f64 {
        let decay = self.decay(at);
        // A large α magnifies the rounding of a ratio near 1, so it gets the slower `ln_1p`.
        let log = if self.alpha > 256.0 && decay > -0.5 * self.alpha {
            (decay / self.alpha).ln_1p()
        } else if at.p > 1e-300 {
            (at.p * self.total() / self.alpha).ln()
        } else {
            at.logit + (self.total() / self.alpha).ln()
        };
        self.alpha * log
    }
}

/// ln Γ(x) less Stirling's approximation to it.
fn stirling_error(x: f64) -> f64 {
    if x < 12.0 {
        return libm::lgamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln();
    }
    const SERIES: [f64; 5] = [
        1.0 / 1188.0,
        -1.0 / 1680.0,
        1.0 / 1260.0,
        -1.0 / 360.0,
        1.0 / 12.0,
    ];
    let inverse = 1.0 / x;
    let square = inverse * inverse;
    inverse * SERIES.iter().fold(0.0, |sum, term| sum * square + term)
}
