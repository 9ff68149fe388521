//! The samplers against plain Thompson sampling.

mod comparison;
mod exactness;
mod invariants;
mod work;

use super::Thompson;
use super::cache::Single;
use super::sampler::Sampler;
use super::scheduler::Scheduler;
use super::sharded::Sharded;
use crate::math::Beta;
use crate::policy::{Arms, Change, Outcome, Policy, Totals};
use crate::rng::{Generator, generator};
use crate::sums::Sums;
use crate::{Posterior, Prior};

/// Shards of 16 arms, so that a small table has several.
const SMALL_SHARDS: u32 = 4;

/// A policy and its posteriors, changed together as a bandit would change them.
struct Table {
    policy: Thompson,
    posteriors: Vec<Posterior>,
    revision: u64,
    /// Whether the policy is told of changes.
    connected: bool,
    rng: Generator,
}

impl Table {
    fn new(shapes: &[(f64, f64)], seed: u64) -> Self {
        let mut table = Self {
            policy: Thompson::new(),
            posteriors: shapes.iter().map(|&shapes| posterior(shapes)).collect(),
            revision: 0,
            connected: true,
            rng: generator(Some(seed)),
        };
        table.announce(Change::Started);
        table
    }

    fn select(&mut self) -> usize {
        let totals = Totals::default();
        let arms = Arms::of_bandit(&self.posteriors, &[], &totals, self.revision);
        self.policy.select(&arms, &mut self.rng)
    }

    fn select_many(&mut self, count: usize) -> Vec<usize> {
        let totals = Totals::default();
        let arms = Arms::of_bandit(&self.posteriors, &[], &totals, self.revision);
        self.policy.select_many(&arms, count, &mut self.rng)
    }

    /// Gives an arm the same reward `plays` times.
    fn record(&mut self, arm: usize, reward: f64, plays: u32) {
        let sums = Sums::of(reward) * f64::from(plays);
        self.posteriors[arm].add(sums, plays.into());
        let outcome = Outcome::new(sums.successes, sums.failures).unwrap();
        self.tell(|policy, posteriors| policy.updated(arm, outcome, &posteriors[arm]));
    }

    /// Gives these arms the shapes that `revise` makes of their own.
    fn revise(&mut self, arms: &[usize], revise: impl Fn(Beta) -> (f64, f64)) {
        for &arm in arms {
            self.posteriors[arm] = posterior(revise(Beta::from(&self.posteriors[arm])));
        }
        self.tell(|policy, posteriors| policy.revised(arms, posteriors));
    }

    fn add(&mut self, shapes: (f64, f64)) {
        self.posteriors.push(posterior(shapes));
        self.announce(Change::Added);
    }

    fn remove(&mut self, arm: usize) {
        self.posteriors.swap_remove(arm);
        self.announce(Change::Removed(arm));
    }

    fn announce(&mut self, change: Change) {
        self.tell(|policy, posteriors| policy.changed(change, posteriors));
    }

    fn tell(&mut self, call: impl FnOnce(&mut Thompson, &[Posterior])) {
        self.revision += 1;
        if self.connected {
            call(&mut self.policy, &self.posteriors);
        }
    }

    fn shapes(&self) -> Vec<Beta> {
        self.posteriors.iter().map(Beta::from).collect()
    }

    fn scheduler(&mut self) -> &mut Scheduler {
        match &mut self.policy.cache.single {
            Single::Whole(scheduler) => scheduler,
            Single::Sharded(_) => panic!("the table is too large for one sampler"),
        }
    }

    /// Makes `select` use this threshold.
    fn force(&mut self, logit: f64) -> &mut Sampler {
        let shapes = self.shapes();
        self.scheduler().force(&shapes, logit)
    }

    /// Makes `select_many` use shards of 2^`bits` arms.
    fn shard(&mut self, bits: u32) -> &mut Sharded {
        let sharded = Sharded::new(self.posteriors.len(), bits);
        self.policy.cache.ranked.insert(sharded.into())
    }

    /// Makes `select_many` use small shards, with these thresholds in turn.
    fn force_shards(&mut self, logits: &[f64]) {
        let shapes = self.shapes();
        self.shard(SMALL_SHARDS)
            .force(&shapes, |shard| logits[shard % logits.len()]);
    }
}

fn posterior((alpha, beta): (f64, f64)) -> Posterior {
    Prior::clamped(alpha, beta).into()
}
