//! Puts results that come together into an even order.
//!
//! The model learns each result against what it predicts at that moment, so sorted results mislead
//! it: after 900 failures and then 100 successes it would report a rate of 45%. A batch is a run of
//! results with no choice or reading among them. Nothing sees the model until the batch ends, so
//! its results can wait until then, and be interleaved.

use std::sync::OnceLock;

use super::features::Features;
use super::model::Model;
use super::observation::Observation;
use crate::math::GOLDEN;
use crate::scale::RewardScale;

/// This many results of a batch are learned at once, so that those of one page do not allocate.
const LEARNED_AT_ONCE: u64 = 16;

/// A batch ends when the sizes of its waiting results come to this.
const MAX_SIZE: usize = 1 << 19;

#[derive(Debug, Default)]
pub(super) struct Batch {
    results: u64,
    waiting: Vec<Observation>,
    /// The sum of their sizes.
    size: usize,
    /// The half-lives that have passed while results waited.
    age: f64,
    /// Set by a reading, which cannot change the bandit. If results were waiting, it holds a copy
    /// that has learned them, and that replaces the original when the batch ends.
    read: OnceLock<Option<Box<(Features, Model)>>>,
}

impl Batch {
    /// Notes a result, and says whether it must wait.
    #[inline]
    pub fn must_wait(&mut self) -> bool {
        self.results += 1;
        self.results > LEARNED_AT_ONCE
    }

    pub fn push(&mut self, observation: Observation) {
        self.size += observation.size();
        self.waiting.push(observation);
    }

    /// Notes that time has passed, as it does for results that were never selected.
    pub fn grow_older(&mut self, half_lives: f64) {
        if !self.waiting.is_empty() {
            self.age += half_lives;
        }
    }

    /// Whether it must end before anything more is learned. With a half-life the order of results
    /// matters, so they are interleaved only within a quarter of one.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.read.get().is_some() || self.size >= MAX_SIZE || self.age >= 0.25
    }

    /// What `features` and `model` will be once the batch has ended, which it now must.
    pub fn read<'a>(
        &'a self,
        features: &'a Features,
        model: &'a Model,
        units: RewardScale,
    ) -> (&'a Features, &'a Model) {
        let learn_in_copy = || {
            let mut copy = Box::new((features.clone(), model.clone()));
            self.learn(&mut copy.0, &mut copy.1, units);
            copy
        };
        let any_wait = !self.waiting.is_empty();
        match self.read.get_or_init(|| any_wait.then(learn_in_copy)) {
            Some(copy) => (&copy.0, &copy.1),
            None => (features, model),
        }
    }

    /// Learns the results that wait, and starts a new batch.
    #[inline]
    pub fn end(&mut self, features: &mut Features, model: &mut Model, units: RewardScale) {
        self.results = 0;
        if !self.waiting.is_empty() || self.read.get().is_some() {
            std::mem::take(self).finish(features, model, units);
        }
    }

    #[cold]
    fn finish(mut self, features: &mut Features, model: &mut Model, units: RewardScale) {
        match self.read.take() {
            Some(Some(copy)) => (*features, *model) = *copy,
            Some(None) => {}
            None => self.learn(features, model, units),
        }
    }

    fn learn(&self, features: &mut Features, model: &mut Model, units: RewardScale) {
        let mut terms = Vec::new();
        for observation in interleave(&self.waiting) {
            features.encode_result(&observation.context, model, &mut terms);
            model.learn(&terms, observation.arm, units.position(observation.amount));
        }
    }
}

/// An order in which each arm's results, and those of each amount, are spread evenly. A random one
/// would add about as much error again as the results have by chance.
///
/// After sorting, like results are neighbours. The i-th then takes its turn at the fractional part
/// of i times the golden ratio, and those of any run of consecutive i are spread evenly from 0 to 1.
fn interleave(observations: &[Observation]) -> impl Iterator<Item = &Observation> {
    let mut sorted: Vec<_> = observations.iter().collect();
    sorted.sort_by(|a, b| a.arm.cmp(&b.arm).then(a.amount.total_cmp(&b.amount)));
    let mut turns: Vec<_> = (0..).map(|i| GOLDEN.wrapping_mul(i)).zip(sorted).collect();
    turns.sort_unstable_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, observation)| observation)
}
