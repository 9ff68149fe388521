//! The rule for choosing.
//!
//! Each arm draws from a normal distribution of its own, and the highest draw wins. That is
//! Thompson sampling, except that the draw is narrower than the posterior and is moved up: the
//! model treats correlated weights as independent, so it overstates the spread, and a draw far
//! below an arm's mean explores nothing.

use rand::RngExt;

use super::highest::{Draw, win_probabilities};
use super::model::{Model, Term};
use super::weights::Normal;
use crate::math::Variates;
use crate::policy::EvenShare;
use crate::rng::Generator;

/// A draw's mean is this many posterior deviations above the arm's.
const OPTIMISM: f64 = 0.8;

/// A draw's deviation, in posterior deviations.
const SPREAD: f64 = 0.45;

/// The draw that an arm competes with.
#[inline]
pub(super) fn draw_for(arm: usize, advantage: Normal) -> Draw {
    let deviation = advantage.variance.sqrt();
    Draw::new(
        arm,
        advantage.mean + OPTIMISM * deviation,
        SPREAD * deviation,
    )
}

/// Replaces `draws` with those of all the arms.
pub(super) fn draws_for_all(model: &Model, terms: &[Term], draws: &mut Vec<Draw>) {
    draws.clear();
    model.advantages(terms, |first, block| {
        draws.extend(
            (first..)
                .zip(block)
                .map(|(arm, advantage)| draw_for(arm, advantage)),
        );
    });
    draws.truncate(model.arms());
}

/// Each draw's value, with its place.
#[inline(always)]
fn sample(draws: &[Draw], rng: &mut Generator) -> impl Iterator<Item = (f64, usize)> {
    let variates = Variates::get();
    let values = draws
        .iter()
        .map(|draw| draw.mean + draw.deviation * variates.normal(rng).0);
    values.zip(0..)
}

/// The place of the chosen draw.
pub(super) fn choose(draws: &[Draw], floor: Option<EvenShare>, rng: &mut Generator) -> usize {
    if floor.is_some_and(|floor| floor.takes_play(rng)) {
        return rng.random_range(0..draws.len());
    }
    let higher = |best: (f64, usize), next: (f64, usize)| if next.0 > best.0 { next } else { best };
    sample(draws, rng).fold((f64::NEG_INFINITY, 0), higher).1
}

/// The chance that [`choose`] returns each place.
pub(super) fn probabilities(draws: &[Draw], floor: Option<EvenShare>) -> Vec<f64> {
    let mix = |chance| floor.map_or(chance, |floor| floor.mix(chance, draws.len()));
    win_probabilities(draws).into_iter().map(mix).collect()
}

/// The places of the `count` highest draws, highest first.
pub(super) fn rank(
    draws: &[Draw],
    count: usize,
    floor: Option<EvenShare>,
    rng: &mut Generator,
) -> Vec<usize> {
    let mut values: Vec<_> = sample(draws, rng).collect();
    let count = count.min(values.len());
    let descending = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
    if count < values.len() {
        values.select_nth_unstable_by(count, descending);
    }
    values[..count].sort_unstable_by(descending);
    let ranking = values[..count].iter().map(|&(_, place)| place).collect();
    match floor {
        Some(floor) => floor.rank(ranking, count, rng, |rng| rng.random_range(0..draws.len())),
        None => ranking,
    }
}
