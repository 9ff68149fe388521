//! A quick part of `examples/verdict_study`, with fewer views at higher rates.
//!
//! A promise of 5% is held as it stands, with nothing added for chance. A rule that is wrong in 1%
//! of runs fails that check of 120 runs once in 4,000 times, and one that is wrong in 10% fails it
//! 96 times in 100.

use crate::scenario::{Drift, Run, Scenario};
use crate::worlds::*;

const RUNS: u64 = 120;

fn play(scenario: &Scenario, runs: u64) -> Vec<Run> {
    (0..runs).map(|seed| scenario.run(seed).unwrap()).collect()
}

fn mean(runs: &[Run], value: impl Fn(&Run) -> f64) -> f64 {
    runs.iter().map(value).sum::<f64>() / runs.len() as f64
}

#[track_caller]
fn assert_rare(name: &str, runs: &[Run], holds: impl Fn(&Run) -> bool) {
    let share = mean(runs, |run| f64::from(holds(run)));
    assert!(share <= 0.05, "{name}: {share} of {} runs", runs.len());
}

/// Checks the default `alpha`, and then one at which errors are common enough to count. A scenario
/// that is never wrong even then is too small to show anything.
#[track_caller]
fn assert_alpha_holds(name: &str, scenario: Scenario) {
    assert_rare(name, &play(&scenario, RUNS), |run| run.wrong);
    let alpha = 0.5;
    let runs = play(&Scenario { alpha, ..scenario }, RUNS / 2);
    let wrong = mean(&runs, |run| f64::from(run.wrong));
    assert!(0.0 < wrong && wrong <= alpha, "{name}: {wrong}");
}

#[test]
fn the_error_rate_follows_alpha() {
    let equal = Scenario {
        views_a_period: 100,
        ..Scenario::new(&[0.3, 0.3], Drift::Oscillating)
    };
    assert_alpha_holds("equal arms", equal);
}

#[test]
fn equal_arms_rarely_have_a_winner() {
    for (name, scenario) in equal_arms(0.3, 2) {
        let runs = play(
            &Scenario {
                periods: scenario
                    .periods
                    .min(if scenario.cycle.is_zero() { 100 } else { 160 }),
                ..scenario.clone()
            },
            RUNS,
        );
        assert_rare(name, &runs, |run| run.wrong);
        assert!(scenario.has_true_lifts());
        assert_rare(name, &runs, |run| run.lift_missed);
    }
}

#[test]
fn opposite_swings_would_fool_a_verdict_with_no_cycle() {
    let runs = play(&Scenario::new(&[0.5, 0.5], Drift::DailySwings), 3);
    assert!(runs.iter().all(|run| run.wrong));
}

#[test]
fn a_lead_that_changes_hands_rarely_gives_a_wrong_verdict() {
    let changing = Scenario {
        views_a_period: 100,
        ..Scenario::new(&[0.3; 3], Drift::ChangingLead(0.2))
    };
    assert_alpha_holds("a changing lead", changing);
}

#[test]
fn swapping_in_challengers_rarely_gives_a_winner() {
    let swapping = Scenario {
        joining_every: 5,
        periods: 105,
        views_a_period: 200,
        ..challengers(20)
    };
    assert_alpha_holds("challengers", swapping);
}

#[test]
fn small_orders_rarely_beat_large_ones_that_earn_the_same() {
    for (cap, drift, periods) in [
        (200.0, Drift::Steady, 30),
        (200.0, Drift::Oscillating, 30),
        (20.0, Drift::Steady, 100),
    ] {
        let short = Scenario {
            periods,
            ..equal_revenue(cap, drift)
        };
        assert_alpha_holds(&format!("cap {cap}, {drift:?}"), short);
    }
}

/// The limits are a tenth above 35,000 views, 158 conversions and 262 conversions.
#[test]
fn the_best_of_four_wins_as_soon_as_in_an_even_split_at_a_fraction_of_the_loss() {
    let [(_, four), ..] = races(0.3);
    let runs = play(&four, 40);
    assert!(runs.iter().all(|run| run.winner.is_some() && !run.wrong));
    assert!(mean(&runs, |run| f64::from(run.winner.unwrap().views <= 38_500)) >= 0.5);
    assert!(mean(&runs, |run| run.winner.unwrap().lost) <= 174.0);
    assert!(mean(&runs, |run| run.lost) <= 288.0);
}

#[test]
fn the_price_that_earns_most_wins_and_not_the_one_that_sells_most() {
    let runs = play(
        &Scenario {
            periods: 84,
            ..prices(300.0, 0.3)
        },
        15,
    );
    assert!(runs.iter().all(|run| !run.wrong));
    assert!(mean(&runs, |run| f64::from(run.winner.is_some())) > 0.5);
}

#[test]
fn equal_arms_are_good_enough_and_a_beaten_arm_is_not() {
    let duel = |rates| Scenario {
        views_a_period: 500,
        ..long_duel(rates, 0.3)
    };
    assert!(
        play(&duel([0.3, 0.3]), 10)
            .iter()
            .all(|run| run.verdict.is_some())
    );
    assert_rare(
        "past the margin",
        &play(&duel([0.5, 0.5255]), RUNS),
        |run| run.wrong,
    );
}

#[test]
fn a_better_arm_added_after_a_fall_takes_most_of_the_traffic() {
    let runs = play(&newcomer(), 20);
    assert!(mean(&runs, |run| run.last_report.arms()[3].share) > 0.5);
}

#[test]
fn an_arm_that_converts_more_but_late_is_never_beaten() {
    for run in play(&slow_converter(), 5) {
        assert!(run.verdict.is_none());
        assert!(
            run.last_report
                .summary()
                .contains("the window is too short")
        );
    }
}

#[test]
fn late_conversions_that_favour_no_arm_are_rarely_blamed() {
    let runs = play(&harmless_lateness(), RUNS);
    assert_rare("blamed", &runs, |run| run.blamed_window);
    assert_rare("no winner", &runs, |run| run.winner.is_none());
}

#[test]
fn with_steady_rates_the_rate_is_no_more_biased_than_raw_counts() {
    let runs = play(&quiet_site(), 10);
    let excess = |run: &Run| {
        let worst = &run.last_report.arms()[0];
        worst.rate.unwrap() * worst.views as f64 / worst.conversions as f64 - 1.0
    };
    let bias = mean(&runs, excess);
    let error = (mean(&runs, |run| (excess(run) - bias).powi(2)) / 9.0).sqrt();
    assert!(
        bias.abs() < 3.0 * error && error < 0.005,
        "{bias} ± {error}"
    );
}
