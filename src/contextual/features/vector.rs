//! Centres a vector, and scales it so that a typical one has a norm of 1.

use super::encoder::LANES;
use super::field::split_pair;

/// A vector further out than this many typical norms is drawn in, so that it has no leverage.
const FURTHEST: f32 = 4.0;

#[derive(Clone, Debug)]
pub(super) struct Standard {
    mean: Vec<f32>,
    /// The reciprocal of the median distance from the mean.
    factor: f32,
}

/// The sum of products, added up in lanes so that it compiles to vector instructions.
#[inline]
pub(crate) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

fn coordinates(pairs: &[u64]) -> impl Iterator<Item = f64> {
    pairs.iter().copied().flat_map(split_pair).map(f64::from)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.retain(|&value| value > 0.0);
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

impl Standard {
    /// The standard for a sample of packed vectors, or `None` if all are equal.
    pub fn fit(length: usize, sample: &[&[u64]]) -> Option<Self> {
        let distances = |centre: &[f64]| -> Vec<f64> {
            let square = |(x, centre): (f64, &f64)| (x - centre) * (x - centre);
            let distance = |pairs| coordinates(pairs).zip(centre).map(square).sum::<f64>();
            sample.iter().map(|&pairs| distance(pairs).sqrt()).collect()
        };
        let mut mean = vec![0.0; length];
        let norms = distances(&mean);
        let limit = f64::from(FURTHEST) * median(norms.clone())?;
        for (pairs, norm) in sample.iter().zip(norms) {
            let share = (limit / norm).min(1.0) / sample.len() as f64;
            (mean.iter_mut().zip(coordinates(pairs))).for_each(|(sum, x)| *sum += share * x);
        }
        let varied = sample.iter().any(|pairs| *pairs != sample[0]);
        let spread = median(distances(&mean)).filter(|_| varied)?;
        Some(Self {
            mean: mean.into_iter().map(|x| x as f32).collect(),
            factor: (spread.recip() as f32).min(f32::MAX),
        })
    }

    pub fn length(&self) -> usize {
        self.mean.len()
    }

    /// Appends the standardised coordinates, padded with zeros to whole lanes.
    pub fn apply(&self, pairs: &[u64], inputs: &mut Vec<f32>) {
        let (start, length) = (inputs.len(), self.length());
        inputs.resize(start + length.next_multiple_of(LANES), 0.0);
        let new = &mut inputs[start..];
        for (two, &pair) in new.as_chunks_mut().0.iter_mut().zip(pairs) {
            *two = split_pair(pair);
        }
        for (x, mean) in new.iter_mut().zip(&self.mean) {
            // The bound keeps the square of the norm finite.
            *x = ((*x - mean) * self.factor).clamp(-1e9, 1e9);
        }
        let norm = dot(new, new).sqrt();
        if norm > FURTHEST {
            new.iter_mut().for_each(|x| *x *= FURTHEST / norm);
        }
    }
}
