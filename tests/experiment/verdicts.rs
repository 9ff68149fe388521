use std::time::Duration;

use multiarm::experiment::store::{Batch, Cell, Changes, Claim, Claimed, Counts, Cursor, Record};
use multiarm::experiment::{Experiment, Store, Verdict, Waiting};
use multiarm::rand::{RngExt, SeedableRng};

use crate::support::*;

const CLEAR_WINNER: [(&str, f64); 3] = [("a", 0.1), ("b", 0.05), ("c", 0.02)];

fn waiting(experiment: &Experiment) -> Waiting {
    assert_eq!(experiment.report().verdict(), Verdict::Continue);
    experiment.report().waiting_for().unwrap().clone()
}

/// Stores one period in format 1, of arms A and B, with `share` of the traffic on A.
fn store_period(world: &World, share: f64, counts: [(u64, u64); 2]) {
    let Changes {
        now, next: cursor, ..
    } = world.store.read("test", Cursor::default()).unwrap();
    // Format 1: the start, no change of arms, and the weights.
    let record = postcard::to_stdvec(&(1_u8, now, 0_u8, vec![share, 1.0 - share])).unwrap();
    let last_record = Record(record);
    world.store.append("test", cursor, &last_record).unwrap();

    let mut batch = Batch {
        replica: now,
        sequence: 1,
        last_record,
        ..Batch::default()
    };
    for (arm, (conversions, views)) in (0..).zip(counts) {
        let cell = Cell {
            slot: now + PERIOD.as_millis() as u64,
            period: cursor.records as u32,
            arm,
        };
        let claim = |number| Claim {
            cell,
            ticket: u128::from(now + 2 * number + u64::from(arm)),
            item: 0,
            claimed: Claimed::new(0, false),
        };
        batch.additions.push((cell, Counts::of_views(views)));
        batch.claims.extend((0..conversions).map(claim));
    }
    let records = cursor.records + 1;
    let cursor = Cursor { records, ..cursor };
    world.store.apply("test", cursor, &batch).unwrap();
    world.pass(PERIOD);
}

#[test]
fn equal_arms_whose_pooled_rates_differ_have_no_winner() {
    let world = World::new();
    let experiment = world.open(&["A", "B"]);
    store_period(&world, 0.1, [(40, 1_000), (360, 9_000)]);
    store_period(&world, 0.9, [(180, 9_000), (20, 1_000)]);
    world.settle(&experiment);

    assert_eq!(totals(&experiment), (20_000, 600, 0));
    assert!(matches!(waiting(&experiment), Waiting::Conversions { .. }));
    // Pooled, A has 2.2% and B has 3.8%. A standard error of either rate is about 0.3%.
    assert!(
        experiment
            .report()
            .arms()
            .iter()
            .all(|arm| (arm.rate.unwrap() - 0.03).abs() < 0.001)
    );
}

#[test]
fn the_verdict_says_what_it_is_waiting_for() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    assert_eq!(waiting(&experiment), Waiting::SecondArm);
    experiment.add_arm("b").unwrap();
    experiment.add_arm("c").unwrap();
    assert_eq!(
        waiting(&experiment),
        Waiting::FirstResults {
            remaining: Duration::from_secs(1_205)
        }
    );

    traffic(&experiment, 1_500, &CLEAR_WINNER);
    world.settle(&experiment);
    assert_eq!(
        waiting(&experiment),
        Waiting::Conversions {
            rivals: vec!["b".into()]
        }
    );

    traffic(&experiment, 20_000, &CLEAR_WINNER);
    world.settle(&experiment);
    assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));
    assert_eq!(experiment.report().waiting_for(), None);

    experiment.retire_arm("a").unwrap();
    experiment.retire_arm("c").unwrap();
    assert_eq!(waiting(&experiment), Waiting::SecondArm);
}

#[test]
fn verdicts_rest_on_the_whole_cycles_of_every_arm() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .cycle(DAY)
        .open(world.store.clone())
        .unwrap();
    let pass = |time| {
        world.pass(time);
        experiment.sync().unwrap();
    };
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    pass(DAY + PERIOD);
    assert_eq!(
        waiting(&experiment),
        Waiting::WholeCycle {
            remaining: Duration::from_secs(5)
        }
    );
    pass(PERIOD);
    assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));

    // The rest of this day is no whole cycle for c, however badly c does in it.
    experiment.add_arm("c").unwrap();
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    pass(DAY);
    assert!(matches!(waiting(&experiment), Waiting::WholeCycle { .. }));
    assert_eq!(experiment.report().arm("c").unwrap().lift, None);
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    pass(DAY);
    assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));
}

#[test]
fn alpha_and_the_margin_set_the_bar() {
    let verdict = |alpha, margin| {
        let world = World::new();
        let builder = builder(&["a", "b"]).alpha(alpha).margin(margin);
        let experiment = builder.open(world.store.clone()).unwrap();
        traffic(&experiment, 40_000, &[("a", 0.104), ("b", 0.1)]);
        world.settle(&experiment);
        experiment.report().verdict()
    };
    assert_eq!(verdict(0.05, 0.05), Verdict::Continue);
    assert_eq!(verdict(0.05, 0.15), Verdict::GoodEnough("a".into()));
    assert_eq!(verdict(1e-9, 0.15), Verdict::Continue);
}

#[test]
fn lifts_hold_the_truth_and_outlive_an_arm() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c"]);
    traffic(&experiment, 300_000, &CLEAR_WINNER);
    experiment.retire_arm("c").unwrap();
    world.settle(&experiment);
    let report = experiment.report();
    assert_eq!(
        report.leader().map(|arm| (&*arm.name, arm.lift)),
        Some(("a", None))
    );
    for (arm, truth) in [("b", -0.5), ("c", -0.8)] {
        let lift = report.arm(arm).unwrap().lift.unwrap();
        assert!(
            lift.low < truth && truth < lift.high && lift.high - lift.low < 0.1,
            "{lift}"
        );
    }
}

/// A replica that has taken in batches piecemeal and out of order, against one that reads it all.
#[test]
fn incremental_results_equal_results_from_scratch() {
    for seed in 0..20 {
        let mut rng = multiarm::Generator::seed_from_u64(seed);
        let world = World::new();
        let cycle = PERIOD * rng.random_range(0..8) / 2;
        let open = || {
            builder(&["a", "b"])
                .cycle(cycle)
                .open(world.store.clone())
                .unwrap()
        };
        let replicas = [open(), open(), open()];
        for round in 0..400 {
            let replica = &replicas[rng.random_range(0..3)];
            let level = rng.random_range(0.05..0.2);
            traffic(
                replica,
                200,
                &[("a", level), ("b", 0.9 * level), ("c", 1.1 * level)],
            );
            world.pass(PERIOD * rng.random_range(0..4) / 2);
            replicas[rng.random_range(0..3)].sync().unwrap();
            match round {
                100 => replica.add_arm("c").unwrap(),
                300 => replica.retire_arm("b").unwrap(),
                _ => {}
            }
        }
        replicas[0].sync().unwrap();
        assert_eq!(replicas[0].report(), open().report());
    }
}

#[test]
fn periods_of_format_1_count_toward_a_verdict() {
    // A cycle makes the scale go by the floors, which format 1 does not store.
    for cycle in [Duration::ZERO, 2 * PERIOD] {
        let world = World::new();
        let builder = builder(&["A", "B"]).explore(0.2).cycle(cycle);
        let experiment = builder.open(world.store.clone()).unwrap();
        store_period(&world, 0.5, [(300, 5_000), (200, 5_000)]);
        store_period(&world, 0.85, [(510, 8_500), (60, 1_500)]);
        world.settle(&experiment);
        let report = experiment.report();
        assert_eq!(report.verdict(), Verdict::Winner("A".into()));
        assert!((report.lead().unwrap().lift.estimate - 0.5).abs() < 1e-9);
        assert_eq!(report.span().unwrap().length(), 2 * PERIOD);
    }
}

#[test]
fn a_winner_that_is_overtaken_loses_its_verdict() {
    let world = World::new();
    let experiment = world.open(&["a", "b"]);
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    world.settle(&experiment);
    assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));
    // Arm b is at the least floor, so this counts for little in the bet.
    traffic(&experiment, 30_000, &[("a", 0.05), ("b", 0.1)]);
    world.settle(&experiment);
    assert_eq!(experiment.report().verdict(), Verdict::Continue);
}
