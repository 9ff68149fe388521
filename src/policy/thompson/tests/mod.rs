//! The index against plain Thompson sampling.

mod exactness;
mod invariants;

use super::Thompson;
use crate::policy::{Arms, Change, Outcome, Policy};
use crate::rng::{Generator, generator};
use crate::{Posterior, Prior};

/// A policy and its posteriors, changed together as a bandit would change them.
struct Table {
    policy: Thompson,
    posteriors: Vec<Posterior>,
    rng: Generator,
}

impl Table {
    fn new(shapes: &[(f64, f64)], seed: u64) -> Self {
        let posteriors: Vec<_> = shapes.iter().map(|&shapes| posterior(shapes)).collect();
        let mut policy = Thompson::new();
        policy.changed(Change::Started, &posteriors);
        Self {
            policy,
            posteriors,
            rng: generator(Some(seed)),
        }
    }

    fn select(&mut self) -> usize {
        self.policy
            .select(&Arms::all(&self.posteriors), &mut self.rng)
    }

    fn select_many(&mut self, count: usize) -> Vec<usize> {
        self.policy
            .select_many(&Arms::all(&self.posteriors), count, &mut self.rng)
    }

    fn record(&mut self, arm: usize, successes: f64, failures: f64) {
        let outcome = Outcome {
            successes,
            failures,
        };
        self.posteriors[arm].add(successes, failures, outcome.plays());
        self.policy.updated(arm, outcome, &self.posteriors[arm]);
    }

    fn add(&mut self, shapes: (f64, f64)) {
        self.posteriors.push(posterior(shapes));
        self.policy.changed(Change::Added, &self.posteriors);
    }

    fn remove(&mut self, arm: usize) {
        self.posteriors.swap_remove(arm);
        self.policy.changed(Change::Removed(arm), &self.posteriors);
    }
}

fn posterior((alpha, beta): (f64, f64)) -> Posterior {
    Prior::new(alpha, beta).unwrap().into()
}
