//! A prior from a live bandit's own arms, by empirical Bayes.
//!
//! If the prior is right, then an arm's posterior mean and second moment equal the prior's on
//! average, however the plays were shared out: both are martingales. That gives one equation for the
//! prior's mean m and one for its strength k = α + β. [`Prior::fit`] maximises the likelihood
//! instead, which makes better use of a few arms, but costs far too much to repeat during play.

use crate::bandit::agent::scales::Scales;
use crate::prior::Prior;
use crate::scale::RewardScale;
use crate::sums::Sums;

/// A learned prior is worth at most this many successes, or failures if those are rarer. A firmer
/// one would be slow to believe in an arm that is unlike the rest.
const MOST_EVENTS: f64 = 4.0;

/// The strength of the flat prior, below which a learned one never goes.
const LEAST_STRENGTH: f64 = 2.0;

/// Each halves the range of the strength's logarithm, which leaves it within 4%.
const BISECTIONS: usize = 10;

/// The log likelihood ratio by which a fit must beat the flat prior. A fit to a few results is noisy,
/// which costs a policy that explores little.
const TO_REJECT_FLAT: f64 = 4.0;

/// Arms that all hold evidence, as the yes/no results that would tell as much as theirs do.
pub(super) struct Sample<'a> {
    arms: &'a [Sums],
    /// That of all their results, each of which counts as 1 / this yes/no results.
    dispersion: f64,
    /// The scale that they have been put on, and the bandit's, if those differ.
    rescaled: Option<(RewardScale, RewardScale)>,
}

impl<'a> Sample<'a> {
    /// The sample of two or more `arms`.
    ///
    /// One extreme amount must move no other arm. So the arm whose amounts lie furthest from the
    /// median arm's is left out, and the rest are put on the usual scale if their mean lies on it.
    pub fn new(arms: &'a mut Vec<Sums>, scales: Option<&Scales>) -> Self {
        let (mut dispersion, mut rescaled) = (1.0, None);
        if arms.iter().any(|arm| arm.products > 0.0) {
            drop_furthest(arms);
            rescaled = scales
                .map(|scales| (scales.usual(), scales.support))
                .filter(|(usual, support)| {
                    let all = support.convert(arms.iter().copied().sum(), usual);
                    usual != support && all.successes.min(all.failures) > 0.0
                });
            if let Some((usual, support)) = &rescaled {
                // Subtracting nothing leaves no sum negative.
                arms.iter_mut()
                    .for_each(|arm| *arm = support.convert(*arm, usual) - Sums::default());
            }
            dispersion = arms.iter().copied().sum::<Sums>().dispersion().max(1e-9);
            arms.iter_mut().for_each(|arm| {
                *arm = Sums::yes_no(arm.successes, arm.failures) * dispersion.recip()
            });
        }
        Self {
            arms,
            dispersion,
            rescaled,
        }
    }

    /// The α and β of the distribution of the arms' means.
    pub fn estimate(&self) -> (f64, f64) {
        // As in `Prior::fit`, the data cannot show a smaller spread than this strength gives.
        let (arms, count) = (self.arms, self.arms.len() as f64);
        let firmest = arms.iter().copied().sum::<Sums>().count() / count * (count / 2.0).sqrt();

        let (mut low, mut high) = (LEAST_STRENGTH, firmest.max(LEAST_STRENGTH));
        for _ in 0..BISECTIONS {
            let strength = (low * high).sqrt();
            let mean = mean_at(arms, strength);
            let too_firm = strength * mean.min(1.0 - mean) > MOST_EVENTS
                || excess_variance(arms, mean, strength) > 0.0;
            *(if too_firm { &mut high } else { &mut low }) = strength;
        }
        let mean = mean_at(arms, low);
        (mean * low, (1.0 - mean) * low)
    }

    /// Whether Beta(α, β) explains the arms far better than Beta(1, 1). The likelihood of an arm's
    /// results is B(α + s, β + f) / B(α, β), however the plays were shared out.
    pub fn rejects_flat(&self, (alpha, beta): (f64, f64)) -> bool {
        let ln_beta = |a: f64, b: f64| libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
        let gain = |arm: &Sums| {
            ln_beta(alpha + arm.successes, beta + arm.failures)
                - ln_beta(1.0 + arm.successes, 1.0 + arm.failures)
        };
        self.arms.iter().map(gain).sum::<f64>() - self.arms.len() as f64 * ln_beta(alpha, beta)
            > TO_REJECT_FLAT
    }

    /// The results that Beta(α, β) counts as, beside results like the arms'.
    ///
    /// Fewer steady amounts say as much as its k = α + β yes/no results. If there are n, of dispersion
    /// d, they give a Beta of strength (n + 1) / d − 1, which is k at d = (n + 1) / (k + 1).
    pub fn as_results(&self, (alpha, beta): (f64, f64)) -> Sums {
        let strength = alpha + beta;
        let count = (strength * self.dispersion).max(LEAST_STRENGTH);
        let mut results = Prior::clamped(alpha, beta).results();
        if count < strength {
            results = Sums::of(alpha / strength) * count;
            results.products *= 1.0 - (count + 1.0) / (strength + 1.0);
        }
        self.rescaled
            .map_or(results, |(usual, support)| usual.convert(results, &support))
    }
}

/// Removes the arm whose results have the greatest mean squared distance from the median arm's mean.
fn drop_furthest(arms: &mut Vec<Sums>) {
    let (middle, last) = (arms.len() / 2, arms.len() - 1);
    let median = arms
        .select_nth_unstable_by(middle, |a, b| a.mean().total_cmp(&b.mean()))
        .1
        .mean();
    let squared_distance =
        |arm: &Sums| arm.dispersion() * arm.coin_variance() + (arm.mean() - median).powi(2);
    arms.select_nth_unstable_by(last, |a, b| {
        squared_distance(a).total_cmp(&squared_distance(b))
    });
    arms.pop();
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
