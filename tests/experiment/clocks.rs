//! A store whose clock is wrong for a time, and is then put right.

use std::time::Duration;

use multiarm::experiment::{Conversion, Experiment, Verdict};

use crate::support::*;

const RATES: [(&str, f64); 3] = [("a", 0.2), ("b", 0.05), ("c", 0.05)];

/// 1,000 views an hour, which a sync stores before the clock moves.
fn serve(world: &World, experiment: &Experiment, hours: u64) {
    for _ in 0..hours {
        traffic(experiment, 1_000, &RATES);
        experiment.sync().unwrap();
        world.run(experiment, HOUR);
    }
}

#[test]
fn counting_goes_on_after_a_clock_that_was_fast_for_days() {
    for (error, hours) in [(7 * DAY, 72), (365 * DAY, 26)] {
        let world = World::new();
        let [experiment, other] = [(); 2].map(|()| world.open(&["a", "b"]));
        serve(&world, &experiment, 3);
        world.pass(error);
        serve(&world, &experiment, hours);
        other.sync().unwrap();
        world.set_back(error);

        for replica in [&experiment, &other, &world.open(&["a", "b"])] {
            replica.sync().unwrap();
            serve(&world, replica, 20);
            assert_eq!(replica.health().error, None);
        }
        let fresh = world.open(&["a", "b"]);
        assert_eq!(totals(&fresh).0, 1_000 * (3 + hours + 60));
        assert_eq!(fresh.report().verdict(), Verdict::Winner("a".into()));
        let history = fresh.history().unwrap();
        assert!(
            history.last().unwrap().end <= world.now(),
            "dates are by the right clock"
        );
    }
}

#[test]
fn one_sync_with_a_fast_clock_loses_no_click() {
    for error in [2 * DAY, 365 * DAY] {
        // The clicks come before the bad sync, just after it, or after the next.
        for moment in 0..3 {
            let world = World::new();
            let experiment = world.open(&["a"]);
            let tickets = [(); 100].map(|()| experiment.assign().ticket());
            experiment.convert(&tickets[0]).unwrap();
            experiment.sync().unwrap();
            let click_at = |now| {
                for ticket in tickets.iter().filter(|_| now == moment) {
                    experiment.convert(ticket).unwrap();
                }
            };

            click_at(0);
            experiment.assign();
            world.pass(error);
            experiment.sync().unwrap();
            click_at(1);
            world.set_back(error);
            experiment.sync().unwrap();
            click_at(2);
            experiment.sync().unwrap();
            assert_eq!(totals(&experiment), (101, 100, 0), "{error:?}, {moment}");
        }
    }
}

#[test]
fn a_clock_that_jumps_ahead_and_back_leaves_the_report_as_it_was() {
    let world = World::new();
    let experiment = world.open(&["a", "b"]);
    traffic(&experiment, 1_000, &[("a", 0.2), ("b", 0.0)]);
    world.pass(PERIOD);
    experiment.sync().unwrap();
    let before = experiment.report();
    world.pass(365 * DAY);
    experiment.sync().unwrap();
    world.set_back(365 * DAY);
    experiment.sync().unwrap();
    assert_eq!(experiment.report(), before);
}

#[test]
fn an_experiment_created_or_given_an_arm_by_a_fast_clock_reaches_a_verdict() {
    for error in [30 * DAY, 365 * DAY] {
        for is_added in [false, true] {
            let world = World::new();
            let open = || {
                builder(&["b", "c"])
                    .cycle(DAY)
                    .open(world.store.clone())
                    .unwrap()
            };
            if is_added {
                open();
            }
            world.pass(error);
            let experiment = open();
            experiment.add_arm("a").unwrap();
            world.set_back(error);

            serve(&world, &experiment, 4 * 24);
            let report = open().report();
            assert_eq!(report.verdict(), Verdict::Winner("a".into()), "{report}");
            assert!(report.arm("a").unwrap().share > 0.8, "{report}");
        }
    }
}

#[test]
fn a_window_keeps_its_length_once_the_clock_is_put_right() {
    let world = World::new();
    world.pass(30 * DAY);
    let experiment = world.open(&["a"]);
    world.set_back(30 * DAY);
    experiment.sync().unwrap();
    let ticket = experiment.assign().ticket();
    for (wait, expected) in [
        (PERIOD - Duration::from_secs(60), Conversion::Accepted),
        (PERIOD, Conversion::Late),
    ] {
        world.pass(wait);
        assert_eq!(world.open(&["a"]).convert(&ticket), Ok(expected));
    }
}

#[test]
fn a_clock_that_is_slow_for_a_time_loses_no_click_and_shifts_no_date() {
    for error in [2 * DAY, 50 * 365 * DAY] {
        for is_reopened in [false, true] {
            let world = World::new();
            let open = || builder(&["a"]).window(DAY).open(world.store.clone());
            let mut experiment = open().unwrap();
            let tickets = [(); 100].map(|()| experiment.assign().ticket());
            world.run(&experiment, HOUR);
            let history = experiment.history().unwrap();

            world.set_back(error);
            experiment.sync().unwrap();
            world.run(&experiment, 2 * HOUR);
            world.pass(error);
            if is_reopened {
                experiment = open().unwrap();
            }
            experiment.sync().unwrap();

            let replica = open().unwrap();
            for ticket in &tickets {
                assert_eq!(replica.convert(ticket), Ok(Conversion::Accepted));
            }
            replica.sync().unwrap();
            assert_eq!(totals(&replica), (100, 100, 0));
            assert_eq!(replica.history().unwrap()[0].end, history[0].end);
        }
    }
}
