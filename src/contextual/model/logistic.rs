//! The logistic link, between a score and a mean reward from 0 to 1.

/// Mean rewards keep about this far from 0 and 1.
const MARGIN: f64 = 1e-15;
const LARGEST_SCORE: f64 = 34.5;

/// The curvature changes by at most a factor of e when a score moves by this. So a Newton step that
/// moves none further lowers the loss.
pub(super) const SAFE_MOVE: f64 = 1.0;

/// The mean reward p at a score, and 1 − p. Each is precise when it is small.
#[inline]
pub(super) fn chances(score: f64) -> (f64, f64) {
    let odds_against = (-score.clamp(-LARGEST_SCORE, LARGEST_SCORE)).exp();
    let mean = 1.0 / (1.0 + odds_against);
    (mean, odds_against * mean)
}

#[inline]
pub(crate) fn logistic(score: f64) -> f64 {
    chances(score).0
}

pub(crate) fn logit(mean: f64) -> f64 {
    let mean = mean.clamp(MARGIN, 1.0 - MARGIN);
    (mean / (1.0 - mean)).ln()
}

/// The negative log likelihood of so many successes and failures at a score.
#[inline]
pub(super) fn loss(score: f64, successes: f64, failures: f64) -> f64 {
    let of_likelier = (-score.abs()).exp().ln_1p();
    (successes + failures) * of_likelier + failures * score.max(0.0) - successes * score.min(0.0)
}
