//! A prior from a live bandit's own arms, by empirical Bayes.
//!
//! If the prior is right, then an arm's posterior mean and second moment equal the prior's on
//! average, however the plays were shared out: both are martingales. That gives one equation for the
//! prior's mean m and one for its strength k = α + β. [`Prior::fit`] maximises the likelihood
//! instead, which makes better use of a few arms, but costs far too much to repeat during play.

use crate::prior::Prior;
use crate::sums::Sums;

/// A learned prior is worth at most this many successes, or failures if those are rarer. A firmer
/// one would be slow to believe in an arm that is unlike the rest.
const MOST_EVENTS: f64 = 4.0;

/// The strength of the flat prior, below which a learned one never goes.
const LEAST_STRENGTH: f64 = 2.0;

/// Each halves the range of the strength's logarithm, which leaves it within 4%.
const BISECTIONS: usize = 10;

/// The prior of `arms`, which all hold evidence. There must be at least one.
pub(super) fn estimate(arms: &[Sums]) -> Prior {
    let mut all = Sums::default();
    arms.iter().for_each(|&arm| all += arm);
    // As in `Prior::fit`, the data cannot show a smaller spread than this strength gives.
    let count = arms.len() as f64;
    let firmest = all.count() / count * (count / 2.0).sqrt();

    let (mut low, mut high) = (LEAST_STRENGTH, firmest.max(LEAST_STRENGTH));
    for _ in 0..BISECTIONS {
        let strength = (low * high).sqrt();
        let mean = mean_at(arms, strength);
        let too_firm = strength * mean.min(1.0 - mean) > MOST_EVENTS
            || excess_variance(arms, mean, strength) > 0.0;
        *(if too_firm { &mut high } else { &mut low }) = strength;
    }
    let mean = mean_at(arms, low);
    // A prior counts as yes/no rewards. Beside steadier amounts, fewer of those say as much.
    let strength = (low * all.dispersion()).max(LEAST_STRENGTH);
    Prior::clamped(mean * strength, (1.0 - mean) * strength)
}

/// The m at which the posterior means (s + mk) / (n + k) average m: Σ (s − mn) / (n + k) = 0.
///
/// One more arm, with a success and a failure, keeps it away from 0 and 1.
fn mean_at(arms: &[Sums], strength: f64) -> f64 {
    let mut weighted = Sums::default();
    for &arm in arms.iter().chain([&Sums::yes_no(1.0, 1.0)]) {
        weighted += arm * (1.0 / (arm.count() + strength));
    }
    weighted.mean()
}

/// How far the posteriors' second moments about m add up above the prior's.
fn excess_variance(arms: &[Sums], mean: f64, strength: f64) -> f64 {
    let prior_variance = mean * (1.0 - mean) / (strength + 1.0);
    let excess = |arm: &Sums| {
        let total = arm.count() + strength;
        let own = (arm.successes + mean * strength) / total;
        (own - mean).powi(2) + own * (1.0 - own) / (total + 1.0) - prior_variance
    };
    arms.iter().map(excess).sum()
}
