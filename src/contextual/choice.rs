//! The rule for choosing.
//!
//! Each arm draws from a normal distribution of its own, and the highest draw wins. That is
//! Thompson sampling, except that the draw is narrower than the posterior and is moved up by the
//! arm's optimism, since a draw far below an arm's mean explores nothing.

use std::hint::select_unpredictable;

use rand::RngExt;

use super::exploration::Exploration;
use super::highest::{Draw, win_probabilities};
use super::model::{Model, Term};
use super::weights::{Advantages, LANES};
use crate::math::Variates;
use crate::policy::EvenShare;
use crate::rng::Generator;

/// The draws that the eligible arms compete with. It is reused, so that a round does not allocate.
#[derive(Debug, Default)]
pub(super) struct Draws {
    list: Vec<Draw>,
}

/// The draws of `N` neighbouring arms, the first of which is `first`.
#[inline(always)]
fn draws_of<const N: usize>(
    advantages: Advantages<N>,
    first: usize,
    optimism: &[f64; N],
    spread: f64,
) -> [Draw; N] {
    let Advantages { means, deviations } = advantages;
    std::array::from_fn(|lane| {
        let mean = means[lane] + optimism[lane] * deviations[lane];
        Draw::new(first + lane, mean, spread * deviations[lane])
    })
}

impl Draws {
    /// Sets up a draw for every arm.
    pub fn prepare_all(&mut self, model: &Model, terms: &[Term]) {
        self.list.clear();
        // Two blocks at a time share the work of finding each term's weights.
        let blocks = model.arms().div_ceil(LANES);
        for pair in 0..blocks / 2 {
            self.add_blocks::<2>(model, terms, 2 * pair);
        }
        if blocks % 2 == 1 {
            self.add_blocks::<1>(model, terms, blocks - 1);
        }
        self.list.truncate(model.arms());
    }

    #[inline(always)]
    fn add_blocks<const N: usize>(&mut self, model: &Model, terms: &[Term], first: usize) {
        let Exploration {
            optimism, spread, ..
        } = &model.exploration;
        for (block, &advantages) in (first..).zip(&model.advantages::<N>(terms, first)) {
            let optimism = &optimism.as_chunks().0[block];
            self.list
                .extend(draws_of(advantages, block * LANES, optimism, *spread));
        }
    }

    /// Sets up a draw for each of the `eligible` arms.
    pub fn prepare_among(&mut self, model: &Model, terms: &[Term], eligible: &[usize]) {
        let Exploration {
            optimism, spread, ..
        } = &model.exploration;
        let draw =
            |&arm: &usize| draws_of(model.advantage(terms, arm), arm, &[optimism[arm]], *spread)[0];
        self.list.clear();
        self.list.extend(eligible.iter().map(draw));
    }

    /// The arm at a place among the draws.
    #[inline]
    pub fn arm(&self, place: usize) -> usize {
        self.list[place].arm
    }

    /// Each draw's value, with its place.
    #[inline(always)]
    fn sample(&self, rng: &mut Generator) -> impl Iterator<Item = (f64, usize)> {
        let variates = Variates::get();
        let value = move |draw: &Draw| draw.mean + draw.deviation * variates.normal(rng).0;
        self.list.iter().map(value).zip(0..)
    }

    /// The place of the chosen draw.
    pub fn choose(&self, floor: Option<EvenShare>, rng: &mut Generator) -> usize {
        if floor.is_some_and(|floor| floor.takes_play(rng)) {
            return rng.random_range(0..self.list.len());
        }
        // The winner cannot be predicted, so a branch here would often be mispredicted.
        let higher = |best: (f64, usize), next: (f64, usize)| {
            select_unpredictable(next.0 > best.0, next, best)
        };
        // A local copy of the generator can stay in registers.
        let mut local = rng.clone();
        let (_, place) = self.sample(&mut local).fold((f64::NEG_INFINITY, 0), higher);
        *rng = local;
        place
    }

    /// The chance that [`choose`](Self::choose) returns each place.
    pub fn probabilities(&self, floor: Option<EvenShare>) -> Vec<f64> {
        let mix = |chance| floor.map_or(chance, |floor| floor.mix(chance, self.list.len()));
        win_probabilities(&self.list).into_iter().map(mix).collect()
    }

    /// The places of the `count` highest draws, highest first.
    pub fn rank(&self, count: usize, floor: Option<EvenShare>, rng: &mut Generator) -> Vec<usize> {
        let mut values: Vec<_> = self.sample(rng).collect();
        let count = count.min(values.len());
        let descending = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        if count < values.len() {
            values.select_nth_unstable_by(count, descending);
        }
        values[..count].sort_unstable_by(descending);
        let ranking = values[..count].iter().map(|&(_, place)| place).collect();
        match floor {
            Some(floor) => floor.rank(ranking, count, rng, |rng| rng.random_range(0..values.len())),
            None => ranking,
        }
    }
}
