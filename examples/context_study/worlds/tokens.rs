//! Three language models. A reply takes 200 ms, and 10, 12 or 14 ms for each token.
//!
//! The number of tokens explains most of a latency, but never changes the best arm. There is one
//! segment, so the bandit to compare with is one that sees no context.

use multiarm::contextual::Context;
use multiarm::sim::Environment;
use multiarm::{Generator, RewardScale};

use super::{noise, normal};

#[derive(Clone, Default)]
pub struct Tokens {
    count: f64,
}

impl Environment for Tokens {
    fn arms(&self) -> usize {
        3
    }

    fn scale(&self) -> Option<RewardScale> {
        RewardScale::new(10_000, 0).ok()
    }

    fn arrive(&mut self, _: u64, rng: &mut Generator) {
        self.count = (100.0 * normal(rng, 1.0).exp()).ceil();
    }

    fn context(&self) -> Context {
        Context::new().number("tokens", self.count)
    }

    fn segment(&self) -> Option<usize> {
        Some(0)
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        200.0 + [10.0, 12.0, 14.0][arm] * self.count
    }

    fn reward(&mut self, arm: usize, play: u64, rng: &mut Generator) -> f64 {
        self.rate(arm, play) * noise(rng, 0.1)
    }
}
