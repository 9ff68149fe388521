//! Guardrails: counting their events, stopping an arm, and holding up a verdict.

use multiarm::Error;
use multiarm::experiment::{Conversion, Experiment, Ticket, Verdict, Waiting};

use crate::checkout::Checkout;
use crate::support::*;

fn guarded(world: &World) -> Experiment {
    let builder = controlled().guardrail("refund", 0.5);
    builder.open(world.store.clone()).unwrap()
}

/// Of each thousand views of "old" and "new", 100 and 200 convert, and so many are refunded. Returns
/// the tickets of those, which have not been sent.
fn sell(experiment: &Experiment, views: u64, refunds: [u64; 2]) -> Vec<Ticket> {
    let (mut seen, mut refunded) = ([0; 2], Vec::new());
    for _ in 0..views {
        let shown = experiment.assign();
        let arm = usize::from(shown.arm() == "new");
        seen[arm] += 1;
        let is_due = |rate: u64| seen[arm] * rate % 1_000 < rate;
        if is_due([100, 200][arm]) {
            experiment.convert(&shown.ticket()).unwrap();
        }
        refunded.extend(is_due(refunds[arm]).then(|| shown.ticket()));
    }
    refunded
}

fn refund(experiment: &Experiment, tickets: &[Ticket]) {
    for ticket in tickets {
        experiment.record(ticket, "refund").unwrap();
    }
}

fn held_up() -> Waiting {
    Waiting::Guardrails {
        arm: "new".into(),
        guardrails: vec!["refund".into()],
    }
}

#[test]
fn each_guardrail_counts_once_for_each_view_on_any_replica() {
    let world = World::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let builder = (names.iter()).fold(controlled(), |builder, name| builder.guardrail(name, 0.5));
    let replicas = [(); 2].map(|()| builder.clone().open(world.store.clone()).unwrap());
    let tickets: Vec<Ticket> = (0..8)
        .map(|_| ticket_for(&replicas[0], "new").parse().unwrap())
        .collect();
    // The second replica's come after the window.
    for replica in &replicas {
        for (place, name) in names.iter().enumerate() {
            for ticket in &tickets[..=place] {
                assert_eq!(replica.record(ticket, name), Ok(Conversion::Accepted));
            }
        }
        replica.convert(&tickets[0]).unwrap();
        replica.sync().unwrap();
        world.settle(&replicas[1]);
    }
    let report = replicas[1].report();
    let new = report.arm("new").unwrap();
    assert!(
        new.guardrails
            .iter()
            .map(|guardrail| guardrail.events)
            .eq(1..=8)
    );
    assert_eq!((new.views, new.conversions, new.late), (8, 1, 0));
    assert_eq!(new.guardrail("b").unwrap().rate, Some(0.25));

    let unknown = replicas[0].record(&tickets[0], "typo").unwrap_err();
    assert!(
        unknown
            .to_string()
            .starts_with("unknown guardrail \"typo\""),
        "{unknown}"
    );
    let open = |builder: multiarm::experiment::ExperimentBuilder| {
        builder.open(world.store.clone()).unwrap_err()
    };
    for bad in [
        builder.guardrail("i", 0.5),
        controlled().guardrail("a", -0.1),
        controlled().guardrail("a", f64::NAN),
    ] {
        assert!(matches!(open(bad), Error::OutOfRange { .. }));
    }
    for other in [
        controlled().guardrail("a", 0.6),
        controlled().guardrail("i", 0.5),
    ] {
        assert!(matches!(open(other), Error::SettingsDiffer { .. }));
    }
}

#[test]
fn a_stopped_arms_visitors_see_the_control_until_the_cause_is_excluded() {
    let world = World::new();
    let (experiment, other) = (guarded(&world), guarded(&world));
    let (start, cookie) = (world.now(), ticket_for(&experiment, "new"));
    let user = experiment.log_in("u", Some(&cookie)).unwrap().ticket();
    refund(&experiment, &sell(&experiment, 10_000, [5, 50]));
    world.settle(&experiment);
    other.sync().unwrap();

    for replica in [&experiment, &other, &guarded(&world)] {
        let report = replica.report();
        let new = report.arm("new").unwrap();
        let lift = new.guardrails[0].lift.unwrap();
        assert!(new.stopped && new.share == 0.0 && new.guardrails[0].stopped);
        assert!(
            0.5 < lift.low && lift.low < 9.0 && 9.0 < lift.high,
            "{lift}"
        );
        assert_eq!(report.verdict(), Verdict::Winner("old".into()));
        assert!(report.summary().contains("\"new\" was stopped"), "{report}");
        for shown in [
            replica.visit(Some(&cookie)),
            replica.visit_user("u").unwrap(),
        ] {
            assert_eq!((shown.arm(), shown.ticket()), ("old", user.clone()));
        }
        assert!((0..100).all(|_| replica.assign().arm() == "old"));
        assert_eq!(replica.preview("new").unwrap().arm(), "new");
    }
    assert!(matches!(
        other.retire_arm("old"),
        Err(Error::NoControl { .. })
    ));

    for (time, is_stopped) in [(start - DAY..start, true), (start..start + PERIOD, false)] {
        other.exclude(time).unwrap();
        assert_eq!(other.report().arm("new").unwrap().stopped, is_stopped);
    }
    assert_eq!(other.visit(Some(&cookie)).arm(), "new");
}

#[test]
fn a_winner_must_be_shown_within_the_tolerance_and_the_control_is_explored_until_then() {
    let world = World::new();
    let experiment = guarded(&world);
    refund(&experiment, &sell(&experiment, 4_000, [5, 5]));
    world.settle(&experiment);
    let report = experiment.report();
    assert_eq!(report.waiting_for(), Some(&held_up()));
    assert!(report.arm("new").unwrap().lift.unwrap().low > 0.0);
    assert_shares(&experiment, &[0.275, 0.725]);

    refund(&experiment, &sell(&experiment, 200_000, [5, 5]));
    world.settle(&experiment);
    let report = experiment.report();
    let refunds = report.arm("new").unwrap().guardrail("refund").unwrap();
    assert_eq!(report.verdict(), Verdict::Winner("new".into()));
    assert!(
        refunds.within && refunds.lift.unwrap().high < 0.5,
        "{report}"
    );
    assert_shares(&experiment, &[0.025, 0.975]);
}

#[test]
fn late_and_overdue_events_withdraw_a_finished_verdict() {
    for (delay, result) in [(HOUR, Conversion::Accepted), (5 * DAY, Conversion::Late)] {
        let world = World::new();
        let experiment = guarded(&world);
        refund(&experiment, &sell(&experiment, 100_000, [5, 5]));
        let later = sell(&experiment, 100_000, [0, 20]);
        world.settle(&experiment);
        experiment.finish("new").unwrap();
        world.run(&experiment, delay);
        assert_eq!(experiment.report().verdict(), Verdict::Winner("new".into()));

        assert_eq!(experiment.record(&later[0], "refund"), Ok(result));
        refund(&experiment, &later);
        experiment.sync().unwrap();
        let report = experiment.report();
        assert_eq!(report.waiting_for(), Some(&held_up()), "{report}");
        let overdue = report.arm("new").unwrap().guardrails[0].overdue;
        assert_eq!(overdue, if delay > DAY { later.len() as u64 } else { 0 });
    }
}

#[test]
fn refunds_stop_the_arm_that_sells_more_within_a_day() {
    let world = Checkout {
        guardrails: 1,
        days: 2,
        ..Checkout::with_refunds()
    };
    for seed in 0..20 {
        let run = world.run(seed).unwrap();
        assert!(run.stopped.unwrap() <= DAY && !run.won[1]);
    }
}

/// As in `study`, the promise is held as it stands, and again where errors are common enough to count.
#[test]
fn an_arm_at_its_tolerance_is_stopped_in_at_most_alpha_of_runs() {
    for (alpha, runs, least) in [(0.05, 120, 0), (0.5, 60, 1)] {
        let world = Checkout {
            alpha,
            guardrails: 2,
            is_operated: true,
            views_an_hour: 200,
            days: 2,
            period: HOUR,
            ..Checkout::new(&[0.3, 0.3], &[0.4, 0.6])
        };
        let stops = (0..runs)
            .filter_map(|seed| world.run(seed).unwrap().stopped)
            .count();
        assert!(
            least <= stops && stops as f64 <= alpha * runs as f64,
            "{stops}"
        );
    }
}
