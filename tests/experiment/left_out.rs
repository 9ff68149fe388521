//! Late conversions and value above the cap: the test leaves them out, but never goes against them.

use multiarm::experiment::{Experiment, Ticket, Verdict, Waiting};

use crate::checkout::Checkout;
use crate::support::*;

/// Makes `views` views. Of each arm's hundred, so many convert now, and so many more are returned.
fn traffic_with_late(
    experiment: &Experiment,
    views: u64,
    percents: [(u64, u64); 2],
) -> Vec<Ticket> {
    let (mut seen, mut late) = ([0; 2], Vec::new());
    for _ in 0..views {
        let shown = experiment.assign();
        let arm = usize::from(shown.arm() == "b");
        let ((now, later), turn) = (percents[arm], seen[arm] % 100);
        seen[arm] += 1;
        if turn < now {
            experiment.convert(&shown.ticket()).unwrap();
        } else if turn < now + later {
            late.push(shown.ticket());
        }
    }
    late
}

fn convert_all(experiment: &Experiment, tickets: &[Ticket]) {
    for ticket in tickets {
        experiment.convert(ticket).unwrap();
    }
    experiment.sync().unwrap();
}

fn longer_window() -> Waiting {
    Waiting::LongerWindow {
        rivals: vec!["b".into()],
    }
}

#[test]
fn late_conversions_block_only_a_verdict_that_they_go_against() {
    for (late, stands) in [
        ((0, 4), false),
        ((4, 3), true),
        ((4, 0), true),
        ((0, 0), true),
    ] {
        let world = World::new();
        let experiment = world.open(&["a", "b"]);
        let tickets = traffic_with_late(&experiment, 60_000, [(4, late.0), (3, late.1)]);
        world.settle(&experiment);
        convert_all(&experiment, &tickets);
        let report = experiment.report();
        if stands {
            assert_eq!(report.verdict(), Verdict::Winner("a".into()));
        } else {
            assert_eq!(report.waiting_for(), Some(&longer_window()));
        }
    }
}

#[test]
fn the_oldest_views_speak_for_late_conversions_still_to_come() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .explore(1.0)
        .open(world.store.clone())
        .unwrap();
    let mut tickets = Vec::new();
    for _ in 0..40 {
        tickets.push(traffic_with_late(&experiment, 2_000, [(4, 0), (3, 4)]));
        world.settle(&experiment);
    }
    // So far these are a tenth of a's lead.
    convert_all(&experiment, &tickets[0]);
    assert_eq!(experiment.report().waiting_for(), Some(&longer_window()));
}

#[test]
fn a_finished_verdict_goes_only_if_late_conversions_go_against_it() {
    for (late, stands) in [((0, 4), false), ((30, 30), true)] {
        let world = World::new();
        let experiment = world.open(&["a", "b"]);
        let tickets = traffic_with_late(&experiment, 40_000, [(4, late.0), (3, late.1)]);
        world.settle(&experiment);
        experiment.finish("a").unwrap();
        convert_all(&experiment, &tickets);
        let report = experiment.report();
        assert_eq!(
            report.verdict() == Verdict::Winner("a".into()),
            stands,
            "{report}"
        );
        assert_eq!(report.waiting_for(), (!stands).then(longer_window).as_ref());
    }
}

fn small_against_large(world: &World, cap: f64) -> Experiment {
    let experiment = builder(&["a", "b"])
        .values(cap)
        .open(world.store.clone())
        .unwrap();
    sell_small_and_large(world, &experiment);
    experiment
}

/// A tenth of a's views order 10, and a twentieth of b's order 40.
fn sell_small_and_large(world: &World, experiment: &Experiment) {
    let mut seen = [0_u32; 2];
    for _ in 0..20_000 {
        let shown = experiment.assign();
        let arm = usize::from(shown.arm() == "b");
        seen[arm] += 1;
        if seen[arm].is_multiple_of([10, 20][arm]) {
            experiment
                .convert_value(&shown.ticket(), [10.0, 40.0][arm])
                .unwrap();
        }
    }
    world.settle(experiment);
}

#[test]
fn weights_rates_lifts_and_the_verdict_go_by_value() {
    let report = small_against_large(&World::new(), 50.0).report();
    let [a, b] = report.arms() else { panic!() };
    assert_eq!(report.verdict(), Verdict::Winner("b".into()));
    assert!(a.conversions > b.conversions && b.share > 0.97);
    assert_eq!((b.value, b.above_cap), (40.0 * b.conversions as f64, 0.0));
    assert!((a.rate.unwrap() - 1.0).abs() < 0.005 && (b.rate.unwrap() - 2.0).abs() < 0.005);
    let lift = a.lift.unwrap();
    assert!(
        lift.low < -0.5 && -0.5 < lift.high && lift.high < -0.3,
        "{lift}"
    );
}

#[test]
fn value_above_the_cap_blocks_only_a_verdict_that_it_goes_against() {
    let report = small_against_large(&World::new(), 10.0).report();
    let rivals = vec!["b".into()];
    assert_eq!(report.waiting_for(), Some(&Waiting::HigherCap { rivals }));
    let b = report.arm("b").unwrap();
    assert_eq!(b.above_cap, 0.75 * b.value);
    assert!(report.summary().contains("the cap is too low"));

    let report = small_against_large(&World::new(), 30.0).report();
    assert_eq!(report.verdict(), Verdict::Winner("b".into()));
    assert!(report.summary().contains("of a view, up to 30 each."));
}

#[test]
fn one_huge_order_holds_up_a_verdict_only_if_it_is_the_rivals() {
    for (buyer, verdict) in [("b", Verdict::Winner("b".into())), ("a", Verdict::Continue)] {
        let world = World::new();
        let experiment = builder(&["a", "b"])
            .values(50.0)
            .open(world.store.clone())
            .unwrap();
        let ticket = ticket_for(&experiment, buyer).parse().unwrap();
        experiment.convert_value(&ticket, 200_000.0).unwrap();
        sell_small_and_large(&world, &experiment);
        assert_eq!(experiment.report().verdict(), verdict, "{buyer}");
    }
}

#[test]
fn a_total_that_rises_after_the_window_counts_as_late() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .values(100.0)
        .open(world.store.clone())
        .unwrap();
    let mut repeat_buyers = Vec::new();
    for _ in 0..2_000 {
        let shown = experiment.assign();
        let total = if shown.arm() == "a" { 20.0 } else { 10.0 };
        experiment.convert_value(&shown.ticket(), total).unwrap();
        repeat_buyers.extend((shown.arm() == "b").then(|| shown.ticket()));
    }
    world.settle(&experiment);
    assert_eq!(experiment.report().verdict(), Verdict::Winner("a".into()));
    for ticket in &repeat_buyers {
        experiment.convert_value(ticket, 35.0).unwrap();
    }
    experiment.sync().unwrap();
    let report = experiment.report();
    assert_eq!(
        report.arm("b").unwrap().late_value,
        25.0 * repeat_buyers.len() as f64
    );
    assert_eq!(report.waiting_for(), Some(&longer_window()));
}

#[test]
fn overdue_conversions_are_shown_and_withdraw_only_a_verdict_that_they_go_against() {
    for (later, stands) in [((2, 5), false), ((2, 2), true), ((5, 2), true)] {
        let world = World::new();
        let experiment = world.open(&["a", "b"]);
        let tickets = traffic_with_late(&experiment, 20_000, [(2, later.0), (1, later.1)]);
        world.settle(&experiment);
        experiment.finish("a").unwrap();
        world.run(&experiment, 14 * DAY);
        let before = totals(&experiment);
        convert_all(&experiment, &tickets);
        assert_eq!(totals(&experiment), before);

        // They outlast the cells that brought them.
        for wait in [HOUR, 3 * DAY] {
            world.run(&experiment, wait);
            for report in [experiment.report(), world.open(&["a"]).report()] {
                let overdue: u64 = report.arms().iter().map(|arm| arm.overdue).sum();
                assert_eq!(overdue, tickets.len() as u64);
                assert_eq!(report.verdict() == Verdict::Winner("a".into()), stands);
                assert_eq!(report.waiting_for(), (!stands).then(longer_window).as_ref());
                assert!(report.to_string().contains("not checked for repeats"));
            }
        }
    }
}

#[test]
fn the_first_days_speak_for_overdue_conversions_still_to_come() {
    let world = Checkout {
        buy_later: vec![0.02, 0.05],
        views_an_hour: 400,
        days: 15,
        period: HOUR,
        ..Checkout::new(&[0.02, 0.01], &[0.0; 2])
    };
    for seed in 0..5 {
        let run = world.run(seed).unwrap();
        assert!(run.won[0]);
        let waiting = run.last_report.waiting_for();
        assert!(
            matches!(waiting, Some(Waiting::LongerWindow { .. })),
            "{}",
            run.last_report
        );
    }
}
