//! The estimates against their definitions, logs that say little, and bad rows.

use multiarm::analysis::{Evaluation, Logged, evaluate, evaluate_within};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator, Reward};

use crate::{assert_near, beta};

const ANYTHING: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// Rows of equal weight, of which the first `successes` are rewarded.
fn counted(successes: u64, plays: u64, weight: f64) -> impl Iterator<Item = Logged> {
    (0..plays).map(move |play| Logged::new(play < successes, 1.0 / weight, 1.0))
}

/// Rows whose arm the new policy would never play.
fn unwanted(plays: usize, reward: impl Reward) -> impl Iterator<Item = Logged> {
    std::iter::repeat_n(Logged::new(reward, 0.5, 0.0), plays)
}

#[test]
fn the_estimates_match_their_definitions() {
    let mut rng = Generator::seed_from_u64(1);
    let mut row = || {
        let [reward, of_arm, of_policy] = [(); 3].map(|()| rng.random_range(-20.0..500.0));
        let (old, new) = (rng.random_range(0.3..1.0), rng.random::<f64>());
        let logged = Logged::new(reward, old, new).with_predictions(of_arm, of_policy);
        (logged, [new / old, reward, of_arm, of_policy])
    };
    let (log, numbers): (Vec<Logged>, Vec<[f64; 4]>) = (0..1_000).map(|_| row()).unzip();
    let sum = |term: fn([f64; 4]) -> f64| numbers.iter().copied().map(term).sum::<f64>();
    let (weights, earned) = (sum(|[w, ..]| w), sum(|[w, r, ..]| w * r));

    let estimate = evaluate(&log).unwrap();
    assert_eq!(estimate.plays, 1_000);
    for (found, expected) in [
        (estimate.value, earned / weights),
        (estimate.inverse_probability, earned / 1e3),
        (
            estimate.effective_plays,
            weights * weights / sum(|[w, ..]| w * w),
        ),
        (
            estimate.doubly_robust.unwrap(),
            sum(|[w, r, a, p]| p + w * (r - a)) / 1e3,
        ),
    ] {
        assert_near(found, expected, 1e-12 * expected.abs(), estimate);
    }
    assert_eq!(evaluate(counted(1, 2, 1.0)).unwrap().doubly_robust, None);
}

#[test]
fn equal_weights_give_the_clopper_pearson_interval() {
    for (successes, plays) in [(0, 1), (0, 50), (1, 2), (3, 1_000), (300, 1_000), (20, 20)] {
        let (wins, losses) = (successes as f64, (plays - successes) as f64);
        let low = (wins > 0.0).then(|| beta(wins, losses + 1.0).quantile(0.025).unwrap());
        let high = (losses > 0.0).then(|| beta(wins + 1.0, losses).quantile(0.975).unwrap());
        let log = counted(successes, plays, 2.0).chain(unwanted(plays as usize, false));
        let estimate = evaluate(log).unwrap();
        assert_near(estimate.interval.0, low.unwrap_or(0.0), 1e-8, estimate);
        assert_near(estimate.interval.1, high.unwrap_or(1.0), 1e-8, estimate);
    }
}

#[test]
fn a_few_heavy_rows_give_a_wide_interval() {
    for successes in [0, 3] {
        let light = std::iter::repeat_n(Logged::new(false, 0.999, 0.001), 30_000);
        let estimate = evaluate(counted(successes, 3, 1e4).chain(light)).unwrap();
        assert!(estimate.effective_plays < 3.1, "{estimate:?}");
        assert!(
            estimate.interval.1 - estimate.interval.0 > 0.65,
            "{estimate:?}"
        );
    }
}

#[test]
fn a_policy_that_was_never_tried_could_earn_anything() {
    for (estimate, value, interval) in [
        (evaluate(unwanted(1_000, true)), 1.0, (0.0, 1.0)),
        (evaluate(unwanted(1_000, 0.25)), 0.25, ANYTHING),
        (
            evaluate_within(unwanted(1_000, 30), -5.0..=80.0),
            30.0,
            (-5.0, 80.0),
        ),
    ] {
        let estimate = estimate.unwrap();
        assert_eq!((estimate.value, estimate.interval), (value, interval));
        assert_eq!((estimate.effective_plays, estimate.untried), (0.0, 1.0));
    }
}

#[test]
fn the_untried_part_of_a_policy_could_earn_anything() {
    // The log has only one arm, and the new policy gives a fifth of its plays to another.
    let log = |worth: u32| {
        (0..50_000).map(move |play| Logged::new(worth * u32::from(play % 10 == 0), 1.0, 0.8))
    };
    let estimate = evaluate_within(log(1), 0.0..=1.0).unwrap();
    assert_near(estimate.untried, 0.2, 1e-9, estimate);
    assert_near(estimate.interval.0, 0.8 * 0.1, 0.003, estimate);
    assert_near(estimate.interval.1, 0.8 * 0.1 + 0.2, 0.003, estimate);

    let estimate = evaluate(log(50)).unwrap();
    assert_near(estimate.interval.0, 0.8 * 5.0, 0.15, estimate);
    assert_eq!(estimate.interval.1, f64::INFINITY);
}

#[test]
fn an_arm_dropped_halfway_is_untried_from_then_on() {
    let estimate = evaluate(counted(500, 5_000, 2.0).chain(unwanted(15_000, false))).unwrap();
    assert_near(estimate.untried, 0.5, 1e-9, estimate);
    assert!(estimate.interval.0 < 0.05 && estimate.interval.1 > 0.55);
}

#[test]
fn rounded_probabilities_are_not_taken_for_untried_plays() {
    let log = (0..1_000).map(|play| Logged::new(play % 7, 0.1667, 1.0 / 6.0));
    assert_eq!(evaluate(log).unwrap().untried, 0.0);
}

#[test]
fn the_units_of_an_amount_make_no_difference() {
    let figures = |factor: f64| {
        let amount = |play: u32| factor * f64::from(play * play % 97);
        let row = |play| Logged::new(amount(play), 0.5, f64::from(play % 5) / 4.0);
        let Evaluation {
            value, interval, ..
        } = evaluate((0..1_000).map(row)).unwrap();
        assert!((interval.1 - interval.0).is_finite());
        let mut figures = [interval.0, value, interval.1].map(|figure| figure / factor);
        figures.sort_by(f64::total_cmp);
        figures
    };
    for factor in [100.0, -1.0, 1e20] {
        for (found, expected) in figures(factor).into_iter().zip(figures(1.0)) {
            assert_near(found, expected, 1e-8, factor);
        }
    }
}

#[test]
fn any_valid_log_gives_ordered_numbers() {
    let mut rng = Generator::seed_from_u64(2);
    let rewards = [
        0.0,
        1.0,
        1e-300,
        0.5,
        1.0 - 1e-16,
        7.0,
        -1e-300,
        1e30,
        -1e30,
    ];
    let probabilities = [1.0, 0.5, 1e-9, 1e-100, 0.0, 1e-140, 5e-324];
    for _ in 0..20_000 {
        let (kinds, rows) = (rng.random_range(1..=rewards.len()), rng.random_range(1..6));
        let mut pick = |values: &[f64]| values[rng.random_range(0..values.len())];
        let log: Vec<_> = (0..rows)
            .map(|_| {
                Logged::new(
                    pick(&rewards[..kinds]),
                    pick(&probabilities[..4]),
                    pick(&probabilities),
                )
            })
            .collect();
        let least = rewards[..kinds].iter().copied().fold(0.0, f64::min);
        let greatest = rewards[..kinds].iter().copied().fold(1.0, f64::max);
        for found in [evaluate(&log), evaluate_within(&log, least..=greatest)] {
            let found = found.unwrap();
            assert!(
                [found.interval.0, found.value, found.interval.1].is_sorted()
                    && (found.value + found.inverse_probability + found.effective_plays)
                        .is_finite(),
                "{log:?}: {found:?}"
            );
        }
    }
}

#[test]
fn a_long_log_takes_no_memory() {
    let allocations = allocation_counter::measure(|| {
        assert_eq!(
            evaluate(counted(1_000, 1_000_000, 1.0)).unwrap().plays,
            1_000_000
        );
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_bad_row_is_named() {
    let good = Logged::new(true, 0.5, 0.5);
    let predicted = good.with_predictions(0.5, 0.5);
    for (before, bad, cause) in [
        (good, Logged::new(1, 0.0, 0.5), "the probability is 0.0"),
        (good, Logged::new(1, 1.5, 0.5), "the probability is 1.5"),
        (good, Logged::new(1, -0.5, 0.5), "the probability is -0.5"),
        (
            good,
            Logged::new(1, f64::NAN, 0.5),
            "the probability is NaN",
        ),
        (
            good,
            Logged::new(1, 0.5, 1.5),
            "new policy's probability is 1.5",
        ),
        (
            good,
            Logged::new(1, 0.5, f64::NAN),
            "new policy's probability is NaN",
        ),
        (good, Logged::new(f64::NAN, 0.5, 0.0), "the reward is NaN"),
        (
            good,
            Logged::new(f64::INFINITY, 0.5, 0.5),
            "the reward is inf",
        ),
        (good, good.with_unsupported(0.6), "unsupported share is 0.6"),
        (
            good,
            good.with_unsupported(f64::NAN),
            "unsupported share is NaN",
        ),
        (good, predicted, "row 1 has none"),
        (predicted, good, "it has no predictions"),
        (
            predicted,
            good.with_predictions(f64::NAN, 0.5),
            "logged arm is NaN",
        ),
        (
            predicted,
            good.with_predictions(0.5, f64::NAN),
            "new policy is NaN",
        ),
    ] {
        let error = evaluate([before, before, bad, before]).unwrap_err();
        assert!(matches!(error, Error::InvalidLog { row: 3, .. }), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(
        evaluate(unwanted(0, 0.0)).unwrap_err().to_string(),
        "row 1 of the log: there is none; the log is empty"
    );
}

#[test]
fn amounts_with_too_few_unusual_ones_bound_nothing_without_a_range() {
    let log = |usual: f64, sales: u32, rows: u32| {
        let reward = move |row| {
            if row < sales {
                49.0 + f64::from(row % 3)
            } else {
                usual
            }
        };
        (0..rows).map(move |row| Logged::new(reward(row), 1.0, 1.0))
    };
    for (usual, sales, rows) in [
        (-1.0, 0, 20),
        (0.0, 0, 300),
        (0.0, 9, 5_000),
        (1.0, 50, 399),
    ] {
        assert_eq!(
            evaluate(log(usual, sales, rows)).unwrap().interval,
            ANYTHING
        );
    }
    let (low, high) = evaluate(log(0.0, 10, 400)).unwrap().interval;
    assert!(0.5 < low && high < 2.5, "{low} to {high}");
}

#[test]
fn a_range_gives_the_clopper_pearson_interval_of_its_two_ends() {
    for (sales, plays) in [(0, 20), (3, 300)] {
        let amount = |play| if play < sales { 49 } else { -1 };
        let log = (0..plays).map(|play| Logged::new(amount(play), 1.0, 1.0));
        let estimate = evaluate_within(log, -1.0..=49.0).unwrap();
        let (low, high) = evaluate(counted(sales, plays, 1.0)).unwrap().interval;
        assert_near(estimate.interval.0, 50.0 * low - 1.0, 1e-7, estimate);
        assert_near(estimate.interval.1, 50.0 * high - 1.0, 1e-7, estimate);
    }
}

#[test]
fn a_range_must_be_sound_and_hold_every_reward() {
    let log = [Logged::new(3, 0.5, 0.5), Logged::new(7, 0.5, 0.0)];
    for (least, greatest, cause) in [
        (
            0.0,
            5.0,
            "row 2 of the log: the reward is 7.0; it must be from 0.0 to 5.0",
        ),
        (9.0, 0.0, "above the least"),
        (3.0, 3.0, "above the least"),
        (0.0, f64::INFINITY, "within ±1e30"),
        (f64::NAN, 9.0, "within ±1e30"),
    ] {
        let error = evaluate_within(log, least..=greatest).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn probabilities_that_were_logged_too_low_are_refused() {
    // The arm had half of the plays.
    let log = |logged: f64| {
        (0..1_000).map(move |play| Logged::new(play % 5 == 0, logged, f64::from(play % 2)))
    };
    assert!(evaluate(log(0.5)).is_ok());
    let error = evaluate(log(0.5 / 3.0)).unwrap_err().to_string();
    assert!(
        error.contains("average 3.00") && error.contains("too low"),
        "{error}"
    );
    // One row that had a small chance is luck, and not a fault.
    assert!(evaluate(log(0.5).chain(counted(1, 1, 1e4))).is_ok());
}
