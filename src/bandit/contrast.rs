//! How surely two sets of results differ. Both change detection and the test for load rest on it.

use crate::sums::Sums;

/// A variance is trusted only if it comes from this many results on each side.
const LEAST_FOR_VARIANCE: f64 = 16.0;

/// The least dispersion of some results. Below it, a difference between constant rewards could be
/// due to rounding. It shrinks near an end, where a far other end makes every dispersion small.
#[inline]
fn least_dispersion(coin_variance: f64) -> f64 {
    (4e-6 * coin_variance).max(1e-9)
}

/// The log likelihood ratio of a mean for each of two sets of results against one mean for both.
pub(super) fn log_ratio(first: &Sums, second: &Sums, dispersion: f64) -> f64 {
    let both = *first + *second;
    (relative_entropy(first, &both) + relative_entropy(second, &both)) / dispersion
}

/// What to divide the ratio for coins by, for rewards that vary less: a quasi-likelihood.
///
/// The variance of the `part` counts if it is the larger, so that one outlier is never a difference.
pub(super) fn dispersion(all: &Sums, part: &Sums) -> f64 {
    if part.count().min(all.count() - part.count()) < LEAST_FOR_VARIANCE {
        return 1.0;
    }
    let coin = all.coin_variance();
    let of_part = part.dispersion() * part.coin_variance() / coin;
    all.dispersion()
        .max(of_part)
        .clamp(least_dispersion(coin), 1.0)
}

/// The log likelihood of `part` at its own mean, less that at the mean of the `whole`.
pub(crate) fn relative_entropy(part: &Sums, whole: &Sums) -> f64 {
    let term = |count: f64, in_whole: f64| {
        let expected = in_whole * part.count() / whole.count();
        if count > 0.0 {
            count * (count / expected).ln()
        } else {
            0.0
        }
    };
    term(part.successes, whole.successes) + term(part.failures, whole.failures)
}

/// Rules out nearly every way to split some results in two, without taking a logarithm.
///
/// The relative entropy of two coins is at most (p − m)² / (m(1 − m)). So with n results of mean m and
/// variance v, a split into b and n − b results has a log ratio of at most e² n / (b(n − b) v), where
/// e is the excess of the first part's sum over b × m.
pub(super) struct Screen {
    count: f64,
    mean: f64,
    /// v / n times the threshold.
    limit: f64,
}

impl Screen {
    #[inline]
    pub fn new(all: &Sums, threshold: f64) -> Self {
        let share = 1.0 / all.count();
        let mean = all.successes * share;
        let coin = mean * all.failures * share;
        let variance = (coin - all.products * share).max(least_dispersion(coin) * coin);
        Self {
            count: all.count(),
            mean,
            limit: variance * share * threshold,
        }
    }

    /// Whether the log ratio of `part` and the rest could be over the threshold.
    #[inline]
    pub fn passes(&self, part: &Sums) -> bool {
        let count = part.count();
        let excess = part.successes - count * self.mean;
        excess * excess > self.limit * count * (self.count - count)
    }
}
