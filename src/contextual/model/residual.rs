//! How far some results are from what the model expects.

use crate::sums::Sums;

#[derive(Clone, Copy, Debug)]
pub(super) struct Residual {
    /// Σ (r − p), and the variance np(1 − p) that it would have if the rewards were yes/no.
    pub sum: f64,
    pub curvature: f64,
    pub dispersion: f64,
    /// The variance of the score, with the weights taken to be independent.
    pub variance: f64,
}

impl Residual {
    /// That of `sums`, where the model expects p and 1 − p.
    #[inline]
    pub fn new(sums: Sums, (p, q): (f64, f64), dispersion: f64, variance: f64) -> Self {
        Self {
            sum: sums.successes * q - sums.failures * p,
            curvature: sums.count() * p * q,
            dispersion,
            variance,
        }
    }

    /// About how many standard errors the fit would move without these results. Those that agree
    /// with the model still hold it in place.
    #[inline]
    pub fn pull(&self) -> f64 {
        let gradient = self.sum.abs() + self.curvature * self.dispersion.min(1.0).sqrt();
        gradient / self.dispersion * self.variance.sqrt()
    }
}
