//! Two numbers that are nearly the same, and whose difference decides the best arm.

use multiarm::Generator;
use multiarm::contextual::Context;
use multiarm::sim::Environment;

use super::{logistic, normal};

#[derive(Clone, Default)]
pub struct Correlated {
    /// What both numbers share, and what the second adds. Each is standard normal.
    level: f64,
    difference: f64,
}

impl Environment for Correlated {
    fn arms(&self) -> usize {
        2
    }

    fn arrive(&mut self, _: u64, rng: &mut Generator) {
        (self.level, self.difference) = (normal(rng, 1.0), normal(rng, 1.0));
    }

    fn context(&self) -> Context {
        let first = 100.0 + 30.0 * self.level;
        Context::new()
            .number("first", first)
            .number("second", first + 3.0 * self.difference)
    }

    fn segment(&self) -> Option<usize> {
        Some(0)
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        logistic(-3.0 + [0.5, -0.5][arm] * self.difference)
    }
}
