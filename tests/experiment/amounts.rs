//! Orders and refunds, by `add_value`.

use multiarm::experiment::{Conversion, Ticket, Verdict, Waiting};
use multiarm::rand::seq::{IndexedRandom, SliceRandom};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};

use crate::checkout::Checkout;
use crate::support::*;

#[test]
fn sums_are_exact_whatever_the_order_the_repeats_and_the_replica() {
    for seed in 0..20 {
        let (world, mut rng) = (World::new(), Generator::seed_from_u64(seed));
        let open = || builder(&["a"]).values(100.0).open(world.store.clone());
        let replicas = [(); 3].map(|()| open().unwrap());
        let (mut messages, mut cents) = (Vec::new(), Vec::new());
        for _ in 0..40 {
            let ticket = replicas[0].assign().ticket();
            let amounts: Vec<i64> = (0..rng.random_range(0..5))
                .map(|_| rng.random_range(-6_000..9_000))
                .collect();
            cents.push(amounts.iter().sum::<i64>().max(0));
            for (id, amount) in amounts.into_iter().enumerate() {
                let message = (ticket.clone(), id.to_string(), amount as f64 / 100.0);
                messages.extend(vec![message; rng.random_range(1..4)]);
            }
        }
        messages.shuffle(&mut rng);
        for (ticket, id, amount) in messages {
            let replica = replicas.choose(&mut rng).unwrap();
            assert_eq!(
                replica.add_value(&ticket, id, amount),
                Ok(Conversion::Accepted)
            );
            if rng.random_bool(0.3) {
                replica.sync().unwrap();
            }
        }
        for replica in replicas.iter().chain(&replicas) {
            replica.sync().unwrap();
        }
        let report = open().unwrap().report();
        assert!(replicas.iter().all(|replica| replica.report() == report));
        let arm = &report.arms()[0];
        let sum = |part: fn(i64) -> i64| cents.iter().copied().map(part).sum::<i64>() as f64;
        assert_eq!(arm.value, sum(|total| total) / 100.0);
        assert_eq!(arm.above_cap, sum(|total| (total - 10_000).max(0)) / 100.0);
        assert_eq!((arm.views, arm.conversions as f64), (40, sum(i64::signum)));
    }
}

#[test]
fn a_user_whose_arm_is_retired_is_not_counted_twice() {
    let experiment = builder(&["a", "b"])
        .values(500.0)
        .open(World::new().store)
        .unwrap();
    let first = experiment.visit_user("u").unwrap();
    experiment
        .add_value(&first.ticket(), "order 1", 80.0)
        .unwrap();
    experiment.retire_arm(first.arm()).unwrap();
    let second = experiment.visit_user("u").unwrap();
    experiment
        .add_value(&second.ticket(), "order 2", 10.0)
        .unwrap();
    experiment.sync().unwrap();
    assert_eq!(
        experiment
            .report()
            .arms()
            .iter()
            .map(|arm| arm.value)
            .sum::<f64>(),
        90.0
    );
}

#[test]
fn nothing_and_bad_input_count_for_nothing() {
    let experiment = builder(&["a"])
        .values(500.0)
        .open(World::new().store)
        .unwrap();
    let ticket = experiment.assign().ticket();
    assert_eq!(
        experiment.convert_value(&ticket, 0.0),
        Ok(Conversion::Accepted)
    );
    assert_eq!(
        experiment.add_value(&ticket, "free", 0.0),
        Ok(Conversion::Accepted)
    );
    let long = "x".repeat(1_025);
    for (id, amount) in [("", 1.0), (&long, 1.0), ("x", f64::NAN), ("x", -1e10)] {
        let result = experiment.add_value(&ticket, id, amount);
        assert!(matches!(result, Err(Error::OutOfRange { .. })));
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (1, 0, 0));

    let plain = World::new().open(&["a"]);
    let result = plain.add_value(&plain.assign().ticket(), "x", 1.0);
    assert_eq!(result, Err(Error::MixedConversions { has_values: false }));
}

#[test]
fn refunds_after_the_window_withdraw_a_verdict_that_they_go_against() {
    for delay in [HOUR, 5 * DAY] {
        let world = World::new();
        let experiment = builder(&["a", "b"])
            .values(100.0)
            .open(world.store.clone())
            .unwrap();
        let mut refunded: Vec<Ticket> = Vec::new();
        for _ in 0..4_000 {
            let shown = experiment.assign();
            let amount = if shown.arm() == "a" { 50.0 } else { 40.0 };
            experiment
                .add_value(&shown.ticket(), "order", amount)
                .unwrap();
            refunded.extend((shown.arm() == "a").then(|| shown.ticket()));
        }
        world.run(&experiment, delay);
        assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));
        for ticket in &refunded {
            assert_eq!(
                experiment.add_value(ticket, "refund", -20.0),
                Ok(Conversion::Late)
            );
        }
        experiment.sync().unwrap();
        let report = experiment.report();
        let a = report.arm("a").unwrap();
        assert_eq!(
            a.late_value + a.overdue_value,
            -20.0 * refunded.len() as f64
        );
        assert_eq!(a.overdue_value < 0.0, delay > DAY);
        assert!(
            matches!(report.waiting_for(), Some(Waiting::LongerWindow { .. })),
            "{report}"
        );
    }
}

#[test]
fn the_arm_that_earns_more_after_refunds_wins() {
    let world = Checkout {
        has_values: true,
        days: 30,
        ends_at_verdict: true,
        ..Checkout::with_refunds()
    };
    for seed in 0..5 {
        assert_eq!(world.run(seed).unwrap().first.unwrap().0, 0);
    }
}

#[test]
fn orders_that_are_sent_again_do_not_hide_overdue_refunds() {
    let world = Checkout {
        has_values: true,
        refund_delay: 5 * DAY,
        period: HOUR,
        ..Checkout::with_refunds()
    };
    for seed in 0..5 {
        let report = world.run(seed).unwrap().last_report;
        assert!(
            matches!(report.waiting_for(), Some(Waiting::LongerWindow { .. })),
            "{report}"
        );
    }
}
