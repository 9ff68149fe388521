//! Regret in the worlds of `examples/regret_study`, with fewer runs.
//!
//! A mean must lie below its limit by two standard errors.

#![allow(dead_code, reason = "the study prints more than these tests check")]

#[path = "../../examples/regret_study/amounts.rs"]
mod amounts;
#[path = "../../examples/regret_study/catalogues.rs"]
mod catalogues;
#[path = "../../examples/regret_study/changes.rs"]
mod changes;
#[path = "../../examples/regret_study/mean.rs"]
mod mean;

use multiarm::{Builder, Prior};

use self::mean::Mean;

#[track_caller]
fn assert_below(limit: f64, runs: u64, what: &str, figure: impl Fn(u64) -> f64) {
    let found: Mean = (0..runs).map(figure).collect();
    assert!(
        found.value + 2.0 * found.error <= limit,
        "{what}: {found:?}"
    );
}

#[test]
fn detecting_changes_costs_nothing_when_steady_and_little_when_not() {
    let [steady, outage, fall, machines, reversal] = changes::WORLDS;
    let detecting = |world: &changes::World, seed| world.run(Builder::detect_changes, seed);
    for world in [steady, machines] {
        assert_below(0.0, 8, world.name, |seed| {
            detecting(&world, seed).regret - 1.2 * world.run(|plain| plain, seed).regret
        });
    }
    assert_below(0.05, 10, "later plays elsewhere", |seed| {
        1.0 - detecting(&outage, seed).later_share
    });
    for (world, limit, runs) in [
        (outage, 450.0, 10),
        (fall, 900.0, 10),
        (reversal, 220.0, 100),
    ] {
        assert_below(limit, runs, world.name, |seed| {
            detecting(&world, seed).regret
        });
    }
}

/// The reference figures, with their standard errors, are from independent models. Those for a far
/// worst end came with none, and are given that of 100 runs here. No model has the narrow latencies.
#[test]
fn regret_on_amounts_is_that_of_the_reference() {
    let references: [_; amounts::WORLDS.len()] = [
        Some((7_743.0, 188.0)),
        Some((7_014.0, 200.0)),
        Some((2_781.0, 50.0)),
        Some((2_730.0, 50.0)),
        None,
        Some((136.0, 2.0)),
        Some((37_121.0, 1_439.0)),
        Some((37_751.0, 2_400.0)),
        Some((2_691.0, 116.0)),
    ];
    let mut covered = 0;
    for (world, reference) in amounts::WORLDS.iter().zip(references) {
        let runs: Vec<_> = (0..40).map(|seed| world.run(|plain| plain, seed)).collect();
        covered += runs.iter().filter(|run| run.covered).count();
        let Some((expected, error)) = reference else {
            continue;
        };
        let found: Mean = runs.iter().map(|run| run.regret).collect();
        let tolerance = 4.0 * found.error.hypot(error);
        assert!(
            (found.value - expected).abs() <= tolerance,
            "{}: {found}",
            world.name
        );
    }
    // 95% of 360, less three standard errors.
    assert!(covered >= 330, "{covered}");
}

/// The study has the runs that it takes to show the last few percent.
#[test]
fn a_learned_prior_gains_most_of_what_the_true_one_does() {
    let world = &catalogues::WORLDS[0];
    for half_life in [None, Some(5_000)] {
        let fading = |builder| half_life.into_iter().fold(builder, Builder::half_life);
        assert_below(0.0, 30, world.name, |seed| {
            let given = |prior| world.regret(|builder| fading(builder).prior(prior), seed);
            let (informed, flat) = (given(world.true_prior()), given(Prior::default()));
            world.regret(fading, seed) - (2.0 * informed + flat) / 3.0
        });
    }
}

#[test]
fn one_great_arm_is_found_no_later_than_with_the_flat_prior() {
    for (rates, runs) in [((0.9, 0.02), 200), ((0.2, 0.02), 20)] {
        assert_below(0.0, runs, "plays", |seed| {
            let flat = |builder: Builder<usize>| builder.prior(Prior::default());
            catalogues::plays_to_find(rates, |plain| plain, seed)
                - catalogues::plays_to_find(rates, flat, seed)
        });
    }
}
