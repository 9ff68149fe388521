//! Published regrets, and what Gittins and a half-life must achieve.

use multiarm::policy::{Gittins, KlUcb, PolicyConfig, Thompson};
use multiarm::sim::{Bernoulli, Environment, Estimate, Late, Simulation, Switching};

use crate::{TEN_LOW_RATES, assert_matches, machines};

/// The estimate must be under the limit by two standard errors, so noise counts against the claim.
#[track_caller]
fn assert_at_most(found: Estimate, limit: f64) {
    assert!(
        found.mean + 2.0 * found.std_error <= limit,
        "{found:.3} is not clearly under {limit}"
    );
}

fn gittins(environment: impl Environment + Clone + Sync, plays: u64, runs: u64) -> Estimate {
    let mut simulation = Simulation::new(environment, plays).runs(runs);
    simulation
        .run(|| Gittins::with_horizon(plays))
        .unwrap()
        .regret
}

/// Honda and Takemura (2015). The figures were read off a plot, to about 0.3.
#[test]
fn thompson_sampling_has_its_published_regret() {
    let summary = machines(&TEN_LOW_RATES, 20_000, 1_000)
        .run(Thompson::new)
        .unwrap();
    assert_matches(summary.regret, 91.0, 0.3);
}

#[test]
fn kl_ucb_has_its_published_regret() {
    let summary = machines(&TEN_LOW_RATES, 20_000, 300)
        .run(KlUcb::new)
        .unwrap();
    assert_matches(summary.regret, 131.5, 0.3);
}

/// Thompson sampling wins 985.6.
#[test]
fn gittins_wins_988_on_two_machines() {
    assert_at_most(
        gittins(Bernoulli::new([0.5, 0.4]).unwrap(), 2_000, 3_000),
        12.0,
    );
}

/// Thompson sampling's regret is 28. Runs vary by about 22, so it takes this many to put the 15.9 of
/// `policy_table` five standard errors below the limit.
#[test]
fn gittins_loses_three_eighths_less_on_ten_random_rates() {
    assert_at_most(gittins(Bernoulli::random(10).unwrap(), 1_000, 5_000), 17.5);
}

#[test]
fn gittins_beats_the_published_figures_on_ten_low_rates() {
    assert_at_most(
        gittins(Bernoulli::new(TEN_LOW_RATES).unwrap(), 20_000, 300),
        79.0,
    );
}

/// The Bayes-optimal policy's regret is from Jacko's BinaryBandit.
#[test]
fn gittins_is_within_five_percent_of_optimal_on_sixty_plays() {
    assert_at_most(
        gittins(Bernoulli::random(2).unwrap(), 60, 40_000),
        1.05 * 1.4377,
    );
}

#[test]
fn gittins_keeps_up_with_thompson_sampling_under_late_rewards() {
    for batch in [100, 500] {
        let late = Late::in_batches(Bernoulli::random(10).unwrap(), batch).unwrap();
        let thompson = Simulation::new(late.clone(), 5_000)
            .runs(300)
            .run(Thompson::new)
            .unwrap()
            .regret;
        let at_least = thompson.mean - 2.0 * thompson.std_error;
        assert_at_most(gittins(late, 5_000, 300), 1.1 * at_least);
    }
}

#[test]
fn a_half_life_follows_a_reversal() {
    let reversed = Switching::new([0.10, 0.06, 0.03])
        .unwrap()
        .then(100_000, [0.03, 0.06, 0.10]);
    let mut simulation = Simulation::new(reversed.unwrap(), 150_000)
        .runs(8)
        .checkpoints(3)
        .half_life(5_000);
    for policy in [
        PolicyConfig::Thompson,
        PolicyConfig::EpsilonGreedy { epsilon: 0.1 },
        PolicyConfig::EpsilonDecreasing {
            warm_up: 100,
            scale: None,
        },
        PolicyConfig::KlUcb,
        PolicyConfig::Gittins { horizon: None },
    ] {
        let share = simulation.run(|| policy.build().unwrap()).unwrap().curve[2].shares[2];
        assert!(
            share.mean - 2.0 * share.std_error >= 0.7,
            "{policy:?}: {share:.3}"
        );
    }
}
