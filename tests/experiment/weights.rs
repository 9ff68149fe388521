use multiarm::Prior;
use multiarm::experiment::{Experiment, Verdict};

use crate::support::*;

const ONE_GOOD_ARM: [(&str, f64); 4] = [("a", 0.5), ("b", 0.0), ("c", 0.0), ("d", 0.0)];

#[test]
fn beaten_arms_keep_the_least_floor_and_weights_are_the_true_chances() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c", "d"]);
    traffic(&experiment, 1_000, &ONE_GOOD_ARM);
    world.settle(&experiment);
    assert_shares(&experiment, &[0.9625, 0.0125, 0.0125, 0.0125]);

    let (before, views) = (experiment.report(), 1_000_000.0);
    for _ in 0..views as u64 {
        let shown = experiment.assign();
        assert_eq!(shown.probability(), before.arm(shown.arm()).unwrap().share);
    }
    experiment.sync().unwrap();
    for (now, then) in experiment.report().arms().iter().zip(before.arms()) {
        let error = (then.share * (1.0 - then.share) / views).sqrt();
        assert!(((now.views - then.views) as f64 / views - then.share).abs() < 4.0 * error);
    }
}

#[test]
fn weights_use_open_windows_and_last_a_period() {
    let world = World::new();
    let experiment = builder(&["a", "b", "c", "d"]).window(14 * DAY);
    let experiment = experiment.open(world.store.clone()).unwrap();
    traffic(&experiment, 1_000, &ONE_GOOD_ARM);
    world.pass(PERIOD / 2);
    experiment.sync().unwrap();
    assert_shares(&experiment, &[0.25; 4]);
    world.pass(PERIOD / 2);
    experiment.sync().unwrap();
    assert_shares(&experiment, &[0.9625, 0.0125, 0.0125, 0.0125]);
    // The verdict and the rates still wait for whole windows.
    let report = experiment.report();
    assert_eq!(
        (report.verdict(), report.arms()[0].rate),
        (Verdict::Continue, None)
    );
}

#[test]
fn young_views_do_not_count_against_the_arm_that_has_most_of_them() {
    let world = World::new();
    let experiment = builder(&["a", "b"]).window(14 * DAY);
    let experiment = experiment.open(world.store.clone()).unwrap();
    traffic(&experiment, 20_000, &[("a", 0.06), ("b", 0.04)]);
    world.settle(&experiment);
    let before = shares(&experiment);
    // These have yet to convert. Pooled with the rest, they would put a far behind.
    traffic(&experiment, 100_000, &[("a", 0.0), ("b", 0.0)]);
    world.settle(&experiment);
    assert!(before[0] > 0.97);
    assert_shares(&experiment, &before);
}

#[test]
fn a_new_arm_has_an_even_share_until_it_could_have_shown_five_conversions() {
    let world = World::new();
    let experiment = world.open(&["old"]);
    traffic(&experiment, 10_000, &[("old", 0.04)]);
    world.settle(&experiment);
    experiment.add_arm("new").unwrap();
    assert_shares(&experiment, &[0.5, 0.5]);

    for _ in 0..3 {
        ticket_for(&experiment, "new");
    }
    world.settle(&experiment);
    assert_shares(&experiment, &[0.5, 0.5]);

    traffic(&experiment, 1_000, &[("old", 0.04), ("new", 0.0)]);
    world.settle(&experiment);
    assert_shares(&experiment, &[0.975, 0.025]);
    experiment.add_arm("newer").unwrap();
    assert_shares(&experiment, &[0.65, 0.05 / 3.0, 1.0 / 3.0]);
}

#[test]
fn a_strong_prior_holds_the_weights_back() {
    let world = World::new();
    let prior = Prior::with_mean(0.25, 1e9).unwrap();
    let experiment = builder(&["a", "b"])
        .prior(prior)
        .open(world.store.clone())
        .unwrap();
    traffic(&experiment, 1_000, &ONE_GOOD_ARM);
    world.settle(&experiment);
    // Arm b is beaten, so the floors are 0.525 and 0.025. The prior splits the rest evenly.
    assert!((0.75..0.76).contains(&shares(&experiment)[0]));
}

#[test]
fn a_half_life_follows_a_reversal_and_leaves_the_report_alone() {
    let play = |builder: multiarm::experiment::ExperimentBuilder| {
        let world = World::new();
        let experiment = builder.open(world.store.clone()).unwrap();
        for round in 0..40 {
            let (a, b) = if round < 32 { (0.1, 0.05) } else { (0.05, 0.1) };
            traffic(&experiment, 5_000, &[("a", a), ("b", b)]);
            world.settle(&experiment);
        }
        experiment
    };
    let base = || builder(&["a", "b"]);
    assert!(shares(&play(base()))[0] > 0.7);
    assert!(shares(&play(base().half_life(6 * PERIOD)))[1] > 0.7);
    // With even weights, both runs see the same views.
    assert_eq!(
        play(base().explore(1.0)).report(),
        play(base().explore(1.0).half_life(PERIOD)).report()
    );
}

#[test]
fn results_that_have_faded_away_give_even_weights() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .half_life(PERIOD)
        .open(world.store.clone())
        .unwrap();
    for _ in 0..2 {
        traffic(&experiment, 10_000, &ONE_GOOD_ARM);
        world.settle(&experiment);
        assert_shares(&experiment, &[0.975, 0.025]);
        world.pass(100 * DAY);
        experiment.sync().unwrap();
        assert_shares(&experiment, &[0.5, 0.5]);
    }
}

#[test]
fn rates_are_corrected_for_shared_drift() {
    let world = World::new();
    let experiment = world.open(&["a", "b"]);
    // Arm a is a fifth better throughout, and gets most of its views once rates have collapsed.
    traffic(&experiment, 100_000, &[("a", 0.12), ("b", 0.1)]);
    world.settle(&experiment);
    traffic(&experiment, 200_000, &[("a", 0.024), ("b", 0.02)]);
    world.settle(&experiment);

    let report = experiment.report();
    let [a, b] = report.arms() else { panic!() };
    assert!(
        a.conversions * b.views < b.conversions * a.views,
        "pooled, a looks worse"
    );
    assert!((a.rate.unwrap() / b.rate.unwrap() - 1.2).abs() < 0.005);
    assert_shares(&experiment, &[0.975, 0.025]);
}

#[test]
fn exploring_goes_to_the_rivals_that_are_not_yet_beaten() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c"]);
    traffic(&experiment, 9_000, &[("a", 0.1), ("b", 0.08), ("c", 0.01)]);
    world.settle(&experiment);
    let [_, b, c] = shares(&experiment)[..] else {
        panic!()
    };
    // Arm b also has a small chance of being the best.
    assert!((0.25..0.26).contains(&(b - 0.05 / 3.0)), "{b}");
    assert!((c - 0.05 / 3.0).abs() < 1e-9);
}

fn daily_with_one_good_arm(world: &World) -> Experiment {
    let experiment = builder(&["a", "b"])
        .cycle(DAY)
        .open(world.store.clone())
        .unwrap();
    traffic(&experiment, 1_000, &ONE_GOOD_ARM);
    experiment
}

#[test]
fn floors_last_a_cycle_and_drop_as_soon_as_it_ends() {
    let world = World::new();
    let experiment = daily_with_one_good_arm(&world);
    world.pass(DAY - PERIOD);
    experiment.sync().unwrap();
    assert_shares(&experiment, &[0.85, 0.15]);
    world.pass(PERIOD);
    experiment.sync().unwrap();
    assert_shares(&experiment, &[0.975, 0.025]);
}

#[test]
fn an_explore_of_one_is_an_even_split_whatever_happens() {
    let world = World::new();
    let builder = builder(&["a", "b"]).explore(1.0).cycle(12 * PERIOD);
    let experiment = builder.open(world.store.clone()).unwrap();
    for round in 0..12 {
        match round {
            1 => experiment.add_arm("c").unwrap(),
            6 => experiment.retire_arm("b").unwrap(),
            _ => {}
        }
        traffic(&experiment, 1_000, &ONE_GOOD_ARM);
        world.settle(&experiment);
        let even: &[f64] = match round {
            0 => &[0.5; 2],
            1..6 => &[1.0 / 3.0; 3],
            _ => &[0.5, 0.0, 0.5],
        };
        assert_shares(&experiment, even);
    }
}

#[test]
fn arms_added_during_a_cycle_leave_every_arm_the_least_floor() {
    let world = World::new();
    let experiment = daily_with_one_good_arm(&world);
    world.pass(DAY);
    experiment.sync().unwrap();
    for arms in 3..=32 {
        experiment.add_arm(arms.to_string()).unwrap();
        let (shares, even) = (shares(&experiment), 1.0 / f64::from(arms));
        assert_eq!(shares.last(), Some(&even));
        assert!(
            shares
                .iter()
                .all(|&share| share >= 0.05 * even * (1.0 - 1e-9))
        );
    }
}
