//! The bandit and its policies, through the public API.

mod allocation;
mod amounts;
mod bad_input;
mod changes;
mod decide;
mod extremes;
mod fading;
#[cfg(unix)]
mod fork;
mod in_flight;
mod laws;
mod learned_prior;
mod load;
mod model;
mod naming;
mod own_policy;
mod policies;
mod shared;
#[cfg(feature = "serde")]
mod snapshot;

use multiarm::policy::PolicyConfig;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};

/// Every built-in policy.
const POLICIES: [PolicyConfig; 10] = [
    PolicyConfig::Thompson,
    PolicyConfig::Uniform,
    PolicyConfig::WinStayLoseShift,
    PolicyConfig::EpsilonGreedy { epsilon: 0.1 },
    PolicyConfig::EpsilonDecreasing {
        warm_up: 100,
        scale: Some(2.0),
    },
    PolicyConfig::FixedExploration { plays_each: 30 },
    PolicyConfig::Ucb1,
    PolicyConfig::KlUcb,
    PolicyConfig::Gittins { horizon: None },
    PolicyConfig::Gittins { horizon: Some(500) },
];

fn bandit(policy: PolicyConfig, arms: usize, seed: u64) -> Bandit<usize> {
    Bandit::builder(0..arms)
        .policy(policy.build().unwrap())
        .seed(seed)
        .build()
        .unwrap()
}

/// Plays `rounds` with immediate rewards, and returns the choices.
fn play(bandit: &mut Bandit<usize>, rates: &[f64], rounds: usize, seed: u64) -> Vec<usize> {
    let mut luck = Generator::seed_from_u64(!seed);
    let mut round = || {
        let arm = bandit.select();
        bandit.update(arm, luck.random_bool(rates[arm])).unwrap();
        arm
    };
    (0..rounds).map(|_| round()).collect()
}

fn counts(arms: usize, draws: usize, mut choose: impl FnMut() -> usize) -> Vec<usize> {
    let mut counts = vec![0; arms];
    (0..draws).for_each(|_| counts[choose()] += 1);
    counts
}

/// Each count is within five standard errors of an even share.
#[track_caller]
fn assert_even(counts: &[usize], what: impl std::fmt::Debug) {
    let (total, share) = (
        counts.iter().sum::<usize>() as f64,
        1.0 / counts.len() as f64,
    );
    let tolerance = 5.0 * (total * share * (1.0 - share)).sqrt();
    let even = counts
        .iter()
        .all(|&count| (count as f64 - total * share).abs() <= tolerance);
    assert!(even, "{what:?}: {counts:?}");
}
