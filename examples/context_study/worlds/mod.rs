//! Environments with context. The study, the benchmark and the tests all play these.

pub mod clicks;
pub mod correlated;
pub mod latency;
pub mod random;
pub mod segmented;
pub mod shop;
pub mod tokens;

use multiarm::Generator;
use multiarm::rand::RngExt;
use rand_distr::StandardNormal;

pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn logit(rate: f64) -> f64 {
    (rate / (1.0 - rate)).ln()
}

/// A normal draw with mean 0.
pub fn normal(rng: &mut Generator, deviation: f64) -> f64 {
    deviation * rng.sample::<f64, _>(StandardNormal)
}

/// A log-normal draw with mean 1, whose logarithm has deviation `sigma`.
pub fn noise(rng: &mut Generator, sigma: f64) -> f64 {
    (normal(rng, sigma) - sigma * sigma / 2.0).exp()
}

pub fn normals(rng: &mut Generator, count: usize, deviation: f64) -> Vec<f64> {
    (0..count).map(|_| normal(rng, deviation)).collect()
}

pub fn log_uniform(rng: &mut Generator, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}
