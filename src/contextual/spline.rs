//! Turns a raw number into the inputs of a straight line and of a piecewise linear curve.
//!
//! The knots are quantiles of a sample of the values seen. So units, skew and outliers make no
//! difference, and a value beyond an end knot counts as that knot.

use crate::math::GOLDEN;

/// The size of the sample.
pub(super) const SAMPLE: usize = 256;

/// The number of knots, and so of weights in a curve.
pub(super) const KNOTS: usize = 9;

/// Values are held within this, so that the difference of any two is finite.
pub(super) const LARGEST: f64 = 1e300;

/// Once the sample is full, the knots move only if the share of values below one of them has
/// changed by this much. Moving them blurs what the weights have learned. Two samples of one
/// distribution differ so at any point with a chance of about 1e-4 (Kolmogorov–Smirnov).
const DRIFT: f64 = 0.2;

/// What is known of the distribution of one number.
#[derive(Clone, Debug, Default)]
pub(super) struct Spline {
    /// A reservoir sample of the values.
    pub sample: Vec<f64>,
    pub seen: u64,
    /// The value of `seen` at which the knots are next reviewed.
    pub review_at: u64,
    /// `None` until two values have differed: a constant says nothing.
    pub basis: Option<Basis>,
}

#[derive(Clone, Debug)]
pub(super) struct Basis {
    /// In increasing order.
    pub knots: [f64; KNOTS],
    /// The share of the sample that was below each knot when it was placed.
    pub shares: [f64; KNOTS],
    pub mean: f64,
    pub deviation: f64,
}

/// One value, as the model sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    /// Its standard score, within ±3.
    pub standardised: f64,
    /// The knot at or below it, which is never the last.
    pub knot: usize,
    /// How far it lies toward the next knot, from 0 to 1.
    pub fraction: f64,
}

impl Spline {
    /// Takes note of a value. The sample stands for about the last `window` values.
    #[inline]
    pub fn observe(&mut self, value: f64, window: u64) {
        let value = value.clamp(-LARGEST, LARGEST);
        self.seen = self.seen.saturating_add(1);
        let population = self.seen.min(window.max(SAMPLE as u64));
        if self.sample.len() < SAMPLE {
            self.sample.push(value);
        } else {
            // Multiples of the golden ratio stand in for random fractions, so that learning needs
            // no generator and a restored bandit learns as the original would.
            let fraction = self.seen.wrapping_mul(GOLDEN);
            let place = (u128::from(fraction) * u128::from(population)) >> 64;
            if place < SAMPLE as u128 {
                self.sample[place as usize] = value;
            }
        }
        if self.seen >= self.review_at {
            self.review_at = self.seen.saturating_add(population / 4 + 1);
            self.review();
        }
    }

    #[cold]
    fn review(&mut self) {
        let mut sorted = self.sample.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let settled = self.basis.as_ref().is_some_and(|basis| {
            let near = |(&knot, share): (_, f64)| (below(&sorted, knot) - share).abs() < DRIFT;
            sorted.len() == SAMPLE && basis.knots.iter().zip(basis.shares).all(near)
        });
        if !settled && let Some(basis) = Basis::fit(&sorted) {
            self.basis = Some(basis);
        }
    }
}

/// The share of `sorted` below `value`, with ties counted as half.
fn below(sorted: &[f64], value: f64) -> f64 {
    let less = sorted.partition_point(|&other| other < value);
    let at_most = sorted.partition_point(|&other| other <= value);
    (less + at_most) as f64 / (2 * sorted.len()) as f64
}

impl Basis {
    /// `None` if all the values are equal.
    fn fit(sorted: &[f64]) -> Option<Self> {
        // About 2% is left out at each end, unless that is all the variety there is.
        let trim = (sorted.len() + 42) / 50;
        let varied = |values: &&[f64]| values.first() != values.last();
        let trimmed = &sorted[trim..sorted.len() - trim];
        let mut distinct = [trimmed, sorted].into_iter().find(varied)?.to_vec();
        // Without repeats, a column that is mostly zero spends its knots on the other values.
        distinct.dedup();

        let last = distinct.len() - 1;
        let knots = std::array::from_fn(|knot| {
            let (rank, rest) = (knot * last / (KNOTS - 1), knot * last % (KNOTS - 1));
            let (low, high) = (distinct[rank], distinct[last.min(rank + 1)]);
            low + (high - low) * (rest as f64 / (KNOTS - 1) as f64)
        });

        // The moments are taken on a scale from 0 to 1, where squares cannot overflow.
        let (low, range) = (distinct[0], distinct[last] - distinct[0]);
        let scaled = || sorted.iter().map(|x| ((x - low) / range).clamp(0.0, 1.0));
        let count = sorted.len() as f64;
        let mean = scaled().sum::<f64>() / count;
        let variance = scaled().map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
        Some(Self {
            knots,
            shares: knots.map(|knot| below(sorted, knot)),
            mean: low + range * mean,
            deviation: (range * variance.sqrt()).max(f64::MIN_POSITIVE),
        })
    }

    #[inline]
    pub fn locate(&self, value: f64) -> Point {
        let value = value.max(self.knots[0]).min(self.knots[KNOTS - 1]);
        let inner = &self.knots[1..KNOTS - 1];
        let knot = inner.iter().filter(|&&knot| knot <= value).count();
        let (low, high) = (self.knots[knot], self.knots[knot + 1]);
        Point {
            standardised: ((value - self.mean) / self.deviation).clamp(-3.0, 3.0),
            knot,
            // Rounding can make two knots equal.
            fraction: (value - low) / (high - low).max(f64::MIN_POSITIVE),
        }
    }
}
