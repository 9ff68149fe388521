//! A quick part of `examples/verdict_study`. Each bound is a promise, loosened by three standard
//! errors of the runs made here.

use crate::scenario::{Drift, Run, Scenario, equal_arms, four_headlines, long_duel, newcomer};

fn play(scenario: &Scenario, seeds: std::ops::Range<u64>) -> Vec<Run> {
    seeds.map(|seed| scenario.run(seed).unwrap()).collect()
}

#[track_caller]
fn assert_at_most(limit: f64, runs: &[Run], holds: impl Fn(&Run) -> bool) {
    let count = runs.len() as f64;
    let share = runs.iter().filter(|run| holds(run)).count() as f64 / count;
    let error = (limit * (1.0 - limit) / count).sqrt();
    assert!(
        share <= limit + 3.0 * error,
        "{share} of {count} runs is over {limit}"
    );
}

#[test]
fn equal_arms_rarely_have_a_winner() {
    let mut all = Vec::new();
    for (_, scenario) in [equal_arms(0.02, 4), equal_arms(0.5, 2)].concat() {
        let first = all.len() as u64;
        let runs = play(
            &scenario,
            first..first + if scenario.periods > 100 { 8 } else { 25 },
        );
        assert_at_most(0.05, &runs, |run| run.winner.is_some());
        all.extend(runs);
    }
    assert_at_most(0.05, &all, |run| run.wrong);
    assert_at_most(0.05, &all, |run| run.lift_missed);
}

#[test]
fn opposite_swings_would_fool_a_verdict_with_no_cycle() {
    let runs = play(&Scenario::new(&[0.5, 0.5], Drift::OppositeSwings), 0..5);
    assert!(runs.iter().all(|run| run.wrong));
}

#[test]
fn the_best_of_four_arms_wins_and_exploring_costs_reward() {
    let [less, more] = [(0.2, 0.55), (0.5, 0.94)].map(|(explore, power)| {
        let runs = play(&four_headlines(explore), 0..100);
        assert_at_most(1.0 - power, &runs, |run| {
            run.winner.is_none_or(|(arm, _)| arm != 3)
        });
        runs.iter().map(|run| run.reward_lost).sum::<f64>()
    });
    assert!(less < more);
}

#[test]
fn equal_arms_are_good_enough_and_a_beaten_arm_is_not() {
    assert_at_most(0.1, &play(&long_duel([0.02, 0.02], 0.2), 0..20), |run| {
        run.good_enough.is_none()
    });
    assert_at_most(0.05, &play(&long_duel([0.5, 0.5255], 0.2), 0..100), |run| {
        run.wrong
    });
}

#[test]
fn a_better_arm_added_after_a_fall_takes_most_of_the_traffic() {
    let runs = play(&newcomer(), 0..40);
    assert!(
        runs.iter()
            .map(|run| run.last_report.arms()[3].share)
            .sum::<f64>()
            / 40.0
            > 0.5
    );
}
