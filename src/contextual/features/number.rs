//! Turns a raw number into a standard score, and a place on a piecewise linear curve.
//!
//! The knots are quantiles of a sample of the values, so units and skew make no difference.

use std::f64::consts::PI;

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
    /// The basis for a sample of values with their plays, in increasing order, or `None` if all the
    /// values are equal.
    pub fn fit(sorted: &[(f64, f32)]) -> Option<Self> {
        // About 2% is left out at each end, unless that is all the variety there is.
        let trim = (sorted.len() + 42) / 50;
        let varied = |values: &&[(f64, f32)]| values.iter().any(|each| each.0 != values[0].0);
        let trimmed = &sorted[trim..sorted.len() - trim];
        let knots = quantiles([trimmed, sorted].into_iter().find(varied)?);

        let margin = (knots[KNOTS - 1] - knots[0]) * 0.5;
        let (low, high) = (knots[0] - margin, knots[KNOTS - 1] + margin);
        // The moments are taken on a scale from 0 to 1, where squares cannot overflow.
        let range = high - low;
        let scaled = || {
            sorted
                .iter()
                .map(|(x, _)| ((x - low) / range).clamp(0.0, 1.0))
        };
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

/// Knots from the least value to the greatest. The share of the plays below each is one of Chebyshev's
/// nodes. Those lie closer toward the ends, where a long tail spreads the values out.
fn quantiles(sorted: &[(f64, f32)]) -> [f64; KNOTS] {
    let plays = |same: &[(f64, f32)]| same.iter().map(|each| f64::from(each.1)).sum::<f64>();
    let distinct = || sorted.chunk_by(|a, b| a.0 == b.0);
    // Most knots would fall on zero in a column that is mostly zero. So no value's weight may pass that
    // of the eighth commonest.
    let mut weights: Vec<_> = distinct().map(plays).collect();
    let place = weights.len().saturating_sub(KNOTS);
    let most = *weights.select_nth_unstable_by(place, f64::total_cmp).1;

    // Each value, and the middle of its share of the weight.
    let mut total = 0.0;
    let rank = |same: &[(f64, f32)]| {
        let weight = plays(same).min(most) + f64::from(f32::EPSILON);
        total += weight;
        (same[0].0, total - weight / 2.0)
    };
    let ranked: Vec<_> = distinct().map(rank).collect();
    let (first, last) = (ranked[0].1, ranked[ranked.len() - 1].1);
    std::array::from_fn(|knot| {
        let wanted =
            first + (last - first) * (1.0 - (PI * knot as f64 / (KNOTS - 1) as f64).cos()) / 2.0;
        let above = ranked.partition_point(|&(_, rank)| rank <= wanted);
        let Some(&(high, to)) = ranked.get(above) else {
            return ranked[above - 1].0;
        };
        let (low, from) = ranked[above - 1];
        low + (high - low) * ((wanted - from) / (to - from))
    })
}
