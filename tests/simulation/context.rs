//! A contextual bandit in the worlds of `examples/context_study`, with fewer runs.
//!
//! The study's limits are on means over many runs. A mean over a few may pass its limit by three
//! standard errors.

#![expect(dead_code, reason = "the study prints more than these tests check")]

#[path = "../../examples/context_study/trial.rs"]
mod trial;
#[path = "../../examples/context_study/worlds/mod.rs"]
mod worlds;

use multiarm::Error;
use multiarm::sim::{Estimate, Late};

use trial::{Trial, mean, ratio, stuck};
use worlds::clicks::Clicks;
use worlds::correlated::Correlated;
use worlds::latency::{Dependence, Latency};
use worlds::random::{FAMILIES, RandomWorld};
use worlds::segmented::{new_arm, outage, prices, rare_segment, sales};
use worlds::shop::Shop;
use worlds::tokens::Tokens;

fn trials(runs: u64, play: impl Fn(u64) -> Result<Trial, Error>) -> Vec<Trial> {
    (0..runs).map(|seed| play(seed).unwrap()).collect()
}

#[track_caller]
fn assert_at_most(found: Estimate, limit: f64, what: &str) {
    println!("{what}: {found:.3}, against {limit:.3}");
    assert!(
        found.mean <= limit + 3.0 * found.std_error,
        "{what}: {found:.3} is over {limit}"
    );
}

/// If one run in 100 is stuck, two of six are in under 0.2% of tests.
#[track_caller]
fn assert_escapes(what: &str, limit: f64, play: impl Fn(u64) -> Result<Trial, Error>) {
    let trials = trials(6, play);
    assert!(
        stuck(&trials)[0] <= 1,
        "{what}: {:?} runs are stuck",
        stuck(&trials)
    );
    assert_at_most(mean(&trials, |trial| trial.contextual.regret), limit, what);
}

#[test]
fn a_rare_segment_gets_its_own_best_arm() {
    assert_escapes("rare segment", 83.0, |seed| {
        Trial::play(rare_segment()?, 100_000, None, seed)
    });
}

#[test]
fn amounts_with_an_offset_or_late_misses_leave_no_run_stuck() {
    assert_escapes("prices", 9_250.0, |seed| {
        Trial::play(prices()?, 100_000, None, seed)
    });
    assert_escapes("offset", 3_420.0, |seed| {
        Trial::play(sales(-1.0)?, 60_000, None, seed)
    });
    assert_escapes("both", 5_060.0, |seed| {
        Trial::play(Late::misses(sales(-1.0)?, 3_000), 60_000, None, seed)
    });
}

#[test]
fn an_arm_is_found_after_an_outage_or_when_it_is_new() {
    assert_escapes("outage", 1_730.0, |seed| {
        Trial::play(outage(100_000)?, 200_000, Some(0), seed)
    });
    assert_escapes("new arm", 550.0, |seed| {
        Trial::play(new_arm(100_000)?, 200_000, None, seed)
    });
}

#[test]
fn the_difference_of_two_correlated_numbers_is_learned() {
    assert_escapes("correlated", 60.0, |seed| {
        Trial::play(Correlated::default(), 50_000, None, seed)
    });
}

#[test]
fn intervals_hold_where_rewards_are_more_precise_than_a_curve() {
    let trials = trials(12, |seed| {
        Trial::play(Tokens::default(), 20_000, None, seed)
    });
    assert_at_most(
        mean(&trials, |trial| 1.0 - trial.coverage),
        0.1,
        "intervals that miss",
    );
}

/// The logarithm of a trial's regret over that of a bandit for each segment.
fn log_ratio(trial: &Trial) -> f64 {
    ratio(&[*trial]).ln()
}

/// The contextual bandit must lose less, by two standard errors.
#[track_caller]
fn assert_gains(what: &str, log_ratio: Estimate) {
    println!("{what}: {log_ratio:.3}");
    assert!(
        log_ratio.mean + 2.0 * log_ratio.std_error < 0.0,
        "{what}: {log_ratio:.3}"
    );
}

#[test]
fn shared_effects_beat_a_bandit_for_each_segment() {
    let clicks = |seed| Clicks::new(0.5, seed).with_id_and_time();
    let clicks = trials(4, |seed| Trial::play(clicks(seed), 30_000, None, seed));
    assert_gains("clicks", mean(&clicks, log_ratio));
    let routes = |seed| Latency::new(Dependence::Each, seed);
    let routes = trials(6, |seed| Trial::play(routes(seed), 10_000, None, seed));
    assert_gains("latency", mean(&routes, log_ratio));
}

#[test]
fn attributes_cut_the_regret_of_a_shop() {
    let regret = |shop, seed| {
        Trial::play(shop, 10_000, None, seed)
            .unwrap()
            .contextual
            .regret
    };
    let gain = |seed| {
        let shop = Shop::new(300, 10_000, seed);
        (regret(shop.clone(), seed) / regret(shop.undescribed(), seed)).ln()
    };
    assert_gains("shop", (0..4).map(gain).collect());
}

#[test]
fn random_worlds_beat_a_bandit_for_each_segment_with_honest_intervals() {
    let play = |family| {
        trials(3, move |index| {
            let world = RandomWorld::new(family, 2 * index);
            Trial::play(world.clone(), world.plays, world.unsteady_arm(), index)
        })
    };
    let all = FAMILIES.map(play).concat();
    assert_gains("random worlds", mean(&all, log_ratio));
    assert_at_most(
        mean(&all, |trial| 1.0 - trial.coverage),
        0.1,
        "intervals that miss",
    );
    assert!(stuck(&all)[0] <= 2, "{:?} runs are stuck", stuck(&all));
}
