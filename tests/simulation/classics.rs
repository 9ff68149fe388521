//! The two machines and the three slot machines.

use multiarm::Bandit;
use multiarm::analysis::ab_test;
use multiarm::policy::{PolicyConfig, Thompson, Uniform};

use crate::{assert_matches, machines};

#[test]
fn every_strategy_wins_what_it_should_on_two_machines() {
    use PolicyConfig::*;

    let mut simulation = machines(&[0.5, 0.4], 2_000, 10_000);
    for (policy, winnings, error, misidentified) in [
        (Uniform, 900.0, 0.0, None),
        (WinStayLoseShift, 909.09, 0.01, None),
        (
            FixedExploration { plays_each: 100 },
            976.08,
            0.01,
            Some(0.0773),
        ),
        (
            FixedExploration { plays_each: 250 },
            973.18,
            0.01,
            Some(0.0122),
        ),
        (
            EpsilonDecreasing {
                warm_up: 100,
                scale: None,
            },
            984.6,
            0.1,
            Some(0.042),
        ),
        (EpsilonGreedy { epsilon: 0.1 }, 978.1, 0.1, Some(0.007)),
        (Thompson, 985.6, 0.1, Some(0.001)),
    ] {
        let summary = simulation.run(|| policy.build().unwrap()).unwrap();
        assert_matches(summary.winnings, winnings, error);
        assert_matches(summary.regret, 1_000.0 - winnings, error);
        if let Some(share) = misidentified {
            assert_matches(summary.identification_error, share, 0.0003);
        }
    }
}

#[test]
fn thompson_sampling_finds_the_best_of_three_slot_machines() {
    for (rates, plays, runs, shares, error, payout) in [
        (
            [0.10, 0.06, 0.03],
            500,
            4_000,
            [0.643, 0.233, 0.124],
            0.002,
            0.0820,
        ),
        (
            [0.10, 0.06, 0.03],
            1_000,
            4_000,
            [0.745, 0.176, 0.079],
            0.002,
            0.0874,
        ),
        (
            [0.10, 0.06, 0.03],
            10_000,
            1_000,
            [0.952, 0.035, 0.013],
            0.001,
            0.0977,
        ),
        (
            [0.100, 0.102, 0.098],
            40_000,
            500,
            [0.32, 0.48, 0.20],
            0.01,
            0.1005,
        ),
    ] {
        let summary = machines(&rates, plays, runs).run(Thompson::new).unwrap();
        for (found, expected) in summary.shares.iter().zip(shares) {
            assert_matches(*found, expected, error);
        }
        assert_matches(summary.curve[99].payout_rate, payout, 0.0001);
    }
}

#[test]
fn the_ab_test_keeps_its_level_only_on_a_fixed_split() {
    let significant = |bandit: &Bandit<usize>| {
        let side = |arm| {
            bandit
                .posterior(arm)
                .map(|p| (p.successes() as u64, p.plays()))
                .unwrap()
        };
        f64::from(ab_test(side(0), side(1)).unwrap().p_value < 0.05)
    };
    let mut simulation = machines(&[0.5, 0.5], 2_000, 4_000).measure(significant);
    assert_matches(
        simulation.run(Uniform::new).unwrap().measured.unwrap(),
        0.05,
        0.0,
    );
    // From 20,000 runs of an independent numpy model.
    assert_matches(
        simulation.run(Thompson::new).unwrap().measured.unwrap(),
        0.132,
        0.0024,
    );
}
