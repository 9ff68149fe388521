//! Exposure, pausing and previews.

use std::sync::atomic::Ordering::SeqCst;

use multiarm::Error;
use multiarm::experiment::{self, Assignment, Conversion, Experiment, Waiting};

use crate::support::*;

fn come_back(experiment: &Experiment, visitors: &[Assignment]) -> Vec<Assignment> {
    let visit = |shown: &Assignment| experiment.visit(Some(&shown.ticket().to_string()));
    visitors.iter().map(visit).collect()
}

fn counted(visitors: &[Assignment]) -> usize {
    visitors.iter().filter(|shown| shown.is_counted()).count()
}

#[test]
fn exposure_lets_in_its_share_however_often_visitors_come_and_keeps_those_who_were_in() {
    const VISITORS: usize = 20_000;
    let world = World::new();
    let open = || {
        controlled()
            .exposure(0.05)
            .open(world.store.clone())
            .unwrap()
    };
    let (experiment, other) = (open(), open());
    let mut visitors: Vec<_> = (0..VISITORS).map(|_| experiment.visit(None)).collect();
    for (share, most_so_far) in [
        (0.05, 0.05),
        (0.25, 0.25),
        (0.0, 0.25),
        (0.3, 0.3),
        (1.0, 1.0),
    ] {
        experiment.set_exposure(share).unwrap();
        other.sync().unwrap();
        let again = come_back(&other, &come_back(&other, &visitors));
        for (before, after) in visitors.iter().zip(&again) {
            if before.is_counted() {
                assert_eq!(
                    (before.arm(), before.ticket()),
                    (after.arm(), after.ticket())
                );
            } else if !after.is_counted() {
                assert_eq!((after.arm(), after.probability()), ("old", 1.0));
                assert_eq!(other.convert(&after.ticket()), Ok(Conversion::Late));
            }
        }
        visitors = again;
        assert_near(counted(&visitors), VISITORS, most_so_far);
        other.sync().unwrap();
        assert_eq!(totals(&other), (counted(&visitors) as u64, 0, 0));
        // A restart with the first exposure undoes nothing.
        assert_eq!(open().report().exposure(), share);
    }
    assert_near(
        visitors.iter().filter(|shown| shown.arm() == "new").count(),
        VISITORS,
        0.5,
    );
}

#[test]
fn a_visitor_whose_arm_is_retired_stays_in() {
    let builder = builder(&["old", "new", "newer"]).control("old");
    let experiment = builder.open(World::new().store).unwrap();
    let cookie = ticket_for(&experiment, "new");
    experiment.log_in("u", Some(&cookie)).unwrap();
    experiment.set_exposure(0.0).unwrap();
    experiment.retire_arm("new").unwrap();
    for shown in [
        experiment.visit(Some(&cookie)),
        experiment.visit_user("u").unwrap(),
    ] {
        assert!(shown.is_counted() && shown.arm() != "new");
    }
}

#[test]
fn a_pause_shows_the_control_counts_nothing_and_loses_nobodys_arm() {
    let world = World::new();
    let open = || controlled().open(world.store.clone()).unwrap();
    let experiment = open();
    let earlier: Vec<_> = (0..100).map(|_| experiment.assign()).collect();
    let user = experiment
        .log_in("u", Some(&ticket_for(&experiment, "new")))
        .unwrap();
    experiment.pause().unwrap();
    experiment.pause().unwrap();
    let views = totals(&experiment).0;

    let restarted = open();
    let mut during: Vec<_> = (0..100).map(|_| restarted.assign()).collect();
    during.push(restarted.visit_user("first came during it").unwrap());
    let returned = come_back(&restarted, &earlier);
    assert_eq!(restarted.visit_user("u").unwrap().arm(), "old");
    assert!(
        during
            .iter()
            .chain(&returned)
            .all(|shown| shown.arm() == "old")
    );
    for shown in during.iter().chain(&returned) {
        restarted.convert(&shown.ticket()).unwrap();
    }
    restarted.sync().unwrap();
    assert_eq!(totals(&restarted), (views, 100, 0));
    assert_shares(&restarted, &[1.0, 0.0]);
    let report = restarted.report();
    assert!(report.is_paused() && report.summary().contains("is paused"));
    assert_eq!(report.waiting_for(), Some(&Waiting::Resumption));

    restarted.resume().unwrap();
    restarted.resume().unwrap();
    experiment.sync().unwrap();
    for (before, after) in earlier.iter().zip(come_back(&experiment, &returned)) {
        assert_eq!(
            (before.arm(), before.ticket()),
            (after.arm(), after.ticket())
        );
    }
    assert_eq!(experiment.visit_user("u").unwrap().ticket(), user.ticket());
    assert_eq!(counted(&come_back(&experiment, &during)), during.len());
    assert!(
        experiment
            .visit_user("first came during it")
            .unwrap()
            .is_counted()
    );
}

#[test]
fn a_preview_shows_its_arm_and_counts_nothing() {
    let experiment = controlled()
        .guardrail("refund", 0.5)
        .open(World::new().store)
        .unwrap();
    experiment.add_arm("newer").unwrap();
    experiment.pause().unwrap();
    for arm in ["new", "newer"] {
        let ticket = experiment.preview(arm).unwrap().ticket();
        let cookie = ticket.to_string();
        assert_eq!(experiment.visit(Some(&cookie)).arm(), arm);
        assert_eq!(
            experiment.log_in("tester", Some(&cookie)).unwrap().arm(),
            arm
        );
        assert_eq!(experiment.convert(&ticket), Ok(Conversion::Late));
        assert_eq!(experiment.record(&ticket, "refund"), Ok(Conversion::Late));
    }
    experiment.retire_arm("newer").unwrap();
    assert_eq!(totals(&experiment), (0, 0, 0));
    assert!(
        experiment
            .report()
            .arms()
            .iter()
            .all(|arm| arm.guardrails[0].events == 0)
    );
    assert_eq!(experiment.ticket_of("tester"), Ok(None));
    assert!(matches!(
        experiment.preview("newer"),
        Err(Error::RetiredArm { .. })
    ));
    assert!(matches!(
        experiment.preview("typo"),
        Err(Error::UnknownArm { .. })
    ));
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let world = World::new();
    let open = |builder: experiment::ExperimentBuilder| builder.open(world.store.clone()).map(drop);
    let no_control = |needed_for| Err(Error::NoControl { needed_for });
    assert_eq!(open(builder(&["a"]).exposure(0.5)), no_control("exposure"));
    assert_eq!(
        open(builder(&["a"]).guardrail("x", 0.5)),
        no_control("a guardrail")
    );
    assert!(matches!(
        open(controlled().exposure(1.5)),
        Err(Error::OutOfRange {
            name: "exposure",
            ..
        })
    ));
    assert_eq!(experiment::list(&world.store), Ok(Vec::new()));

    let plain = World::new().open(&["a", "b"]);
    assert_eq!(plain.pause(), no_control("pausing"));
    assert_eq!(plain.set_exposure(0.5), no_control("exposure"));

    let experiment = controlled()
        .exposure(0.5)
        .open(world.store.clone())
        .unwrap();
    let before = experiment.report();
    for share in [-0.1, 1.1, f64::NAN] {
        let result = experiment.set_exposure(share);
        assert!(matches!(
            result,
            Err(Error::OutOfRange {
                name: "exposure",
                ..
            })
        ));
    }
    let backward = experiment
        .exclude(world.now()..world.now() - HOUR)
        .unwrap_err();
    assert!(
        backward
            .to_string()
            .contains("excluded range in seconds is -3600"),
        "{backward}"
    );
    assert_eq!(experiment.retire_arm("old"), no_control("exposure"));
    experiment.sync().unwrap();
    assert_eq!(experiment.report(), before);

    experiment.finish("new").unwrap();
    for result in [
        experiment.pause(),
        experiment.resume(),
        experiment.set_exposure(1.0),
    ] {
        assert!(matches!(result, Err(Error::Finished { .. })));
    }
    assert_eq!(experiment.assign().arm(), "new");
}

#[test]
fn a_report_only_reads_even_when_a_period_is_due() {
    let world = World::new();
    let experiment = world.open(&["a", "b"]);
    traffic(&experiment, 1_000, &[("a", 0.5), ("b", 0.1)]);
    experiment.sync().unwrap();
    world.pass(2 * DAY);

    let link = world.link();
    link.loses_replies.store(true, SeqCst);
    let report = experiment::report(&link, "test").unwrap();
    assert_eq!(report.verdict(), experiment::Verdict::Winner("a".into()));
    let unknown = experiment::report(&link, "typo");
    assert!(matches!(unknown, Err(Error::UnknownExperiment { .. })));
    assert!(Experiment::join("test", link).is_err());
}

#[test]
fn a_store_that_loses_an_operators_changes_is_given_them_again() {
    let world = World::new();
    let link = world.link();
    let experiment = controlled().open(link.clone()).unwrap();
    world.pass(PERIOD);
    experiment.set_exposure(0.25).unwrap();
    experiment.exclude(world.now() - HOUR..world.now()).unwrap();
    experiment.pause().unwrap();
    let before = experiment.report();

    *link.store.lock().unwrap() = world.empty_store();
    assert!(matches!(experiment.sync(), Err(Error::EventsLost { .. })));
    assert_eq!(experiment::report(&link, "test").unwrap(), before);
}

#[test]
fn a_printed_report_is_about_the_active_arms() {
    let experiment = World::new().open(&["0", "1"]);
    for week in 2..54 {
        experiment.add_arm(week.to_string()).unwrap();
        experiment.retire_arm((week - 2).to_string()).unwrap();
    }
    let text = experiment.report().to_string();
    assert_eq!(text.lines().count(), 5, "{text}");
    assert!(text.contains("52 retired arms are not shown."));
}
