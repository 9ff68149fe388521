//! Tests of the contextual bandit. The benchmark of the same name has the long studies.

mod bad_input;
mod batches;
mod choosing;
#[path = "../../benches/contextual/clicks.rs"]
mod clicks;
mod late;
#[path = "../../benches/contextual/latency.rs"]
mod latency;
mod learning;
mod reading;
#[cfg(feature = "serde")]
mod snapshot;

use multiarm::Generator;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::SeedableRng;

fn bandit(arms: usize) -> ContextualBandit<usize> {
    ContextualBandit::builder(0..arms).seed(1).build().unwrap()
}

fn rng() -> Generator {
    Generator::seed_from_u64(99)
}

/// A bandit that is part of the way through learning a click world, and a context from it.
fn trained() -> (ContextualBandit<usize>, Context) {
    let (mut world, mut bandit) = (clicks::World::new(0.5, 1), clicks::bandit(1));
    world.regret(&mut bandit, 2_000, clicks::Delay::NONE, |context, _| {
        context
    });
    let visitor = world.visitor();
    (bandit, world.context(&visitor))
}

fn rates(bandit: &ContextualBandit<usize>, context: &Context) -> Vec<f64> {
    let report = bandit.report(context).unwrap();
    report.arms.iter().map(|row| row.rate).collect()
}

fn leader(bandit: &ContextualBandit<usize>, context: &Context) -> usize {
    bandit.report(context).unwrap().leader().unwrap().arm
}

/// Asserts that the mean over seeds is below zero by two standard errors.
#[track_caller]
fn assert_negative(seeds: u64, difference: impl Fn(u64) -> f64) {
    let (values, count): (Vec<_>, _) = ((0..seeds).map(difference).collect(), seeds as f64);
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let error = (squares / (count - 1.0) / count).sqrt();
    assert!(mean + 2.0 * error < 0.0, "{mean} ± {error}");
}

/// Asserts that a count is within five standard errors, which fails once in a million times.
#[track_caller]
fn assert_binomial(count: u32, trials: u32, chance: f64) {
    let expected = f64::from(trials) * chance;
    let tolerance = 5.0 * (expected * (1.0 - chance)).sqrt() + 1.0;
    let off = (f64::from(count) - expected).abs();
    assert!(off <= tolerance, "{count}, not {expected} ± {tolerance}");
}
