//! Tests of the contextual bandit. The example `context_study` has the long studies.

mod attributes;
mod bad_input;
mod batches;
mod changes;
mod choosing;
mod late;
mod learning;
mod page;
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

/// A bandit that is part of the way through learning a page, and a context from it.
fn trained() -> (ContextualBandit<usize>, Context) {
    let (mut page, mut bandit) = (page::Page::new(1), bandit(page::ARMS));
    page.serve(&mut bandit, 2_000);
    (bandit, page.visitor().context)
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
