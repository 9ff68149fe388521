//! Turns a raw number into a standard score, and a place on a piecewise linear curve.
//!
//! The knots are quantiles of a sample of the values, so units and skew make no difference.

use super::encoder::LANES;

/// The number of knots, and so of weights in a curve.
const KNOTS: usize = LANES;

/// Values are held within this, so that the difference of any two is finite.
pub(super) const LARGEST: f64 = 1e300;

#[derive(Clone, Debug)]
pub(super) struct Basis {
    /// In increasing order.
    knots: [f64; KNOTS],
    /// A value beyond these counts as the nearer, so that an outlier has no leverage.
    low: f64,
    high: f64,
    mean: f64,
    deviation: f64,
}

impl Basis {
    /// The basis for a sample in increasing order, or `None` if all of it is equal.
    pub fn fit(sorted: &[f64]) -> Option<Self> {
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

        let margin = (distinct[last] - distinct[0]) * 0.5;
        let (low, high) = (distinct[0] - margin, distinct[last] + margin);
        // The moments are taken on a scale from 0 to 1, where squares cannot overflow.
        let range = high - low;
        let scaled = || sorted.iter().map(|x| ((x - low) / range).clamp(0.0, 1.0));
        let count = sorted.len() as f64;
        let mean = scaled().sum::<f64>() / count;
        let variance = scaled().map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
        Some(Self {
            knots,
            low,
            high,
            mean: low + range * mean,
            deviation: (range * variance.sqrt()).max(f64::MIN_POSITIVE),
        })
    }

    #[inline]
    pub fn standardise(&self, value: f64) -> f32 {
        ((value.max(self.low).min(self.high) - self.mean) / self.deviation) as f32
    }

    /// The knot at or below `value`, which is never the last, and how far it lies toward the next.
    #[inline]
    pub fn locate(&self, value: f64) -> (u32, f32) {
        let value = value.max(self.knots[0]).min(self.knots[KNOTS - 1]);
        let inner = &self.knots[1..KNOTS - 1];
        let knot = inner.iter().filter(|&&knot| knot <= value).count();
        let (low, high) = (self.knots[knot], self.knots[knot + 1]);
        // Rounding can make two knots equal.
        let fraction = (value - low) / (high - low).max(f64::MIN_POSITIVE);
        (knot as u32, fraction as f32)
    }
}
