//! Guardrails, amounts, logins and an operator's calls: on each store, across replicas, and after a
//! restart.

use std::sync::Barrier;
use std::time::{Duration, SystemTime};

use multiarm::experiment::{self, Experiment, ExperimentBuilder, Store, Ticket};

use crate::clocks::Skewed;
use crate::support::*;

on_every_store!(
    amounts_and_guardrail_events_count_once_and_overdue_ones_are_kept,
    a_stop_an_exclusion_a_pause_and_exposure_reach_every_replica,
    devices_that_log_in_at_once_share_a_view_until_the_user_is_forgotten,
);

fn checkout() -> ExperimentBuilder {
    Experiment::builder("test", ["old", "new"])
        .control("old")
        .guardrail("refund", 0.5)
        .values(100.0)
        .manual_sync()
}

fn replicas(store: &(impl Store + Clone)) -> [Experiment; 2] {
    [(); 2].map(|()| checkout().open(store.clone()).unwrap())
}

fn view_of(experiment: &Experiment, arm: &str) -> Ticket {
    let mut views = std::iter::repeat_with(|| experiment.assign());
    views.find(|shown| shown.arm() == arm).unwrap().ticket()
}

fn amounts_and_guardrail_events_count_once_and_overdue_ones_are_kept(backend: &Backend) {
    let store = Skewed::new(backend.store.clone());
    let [first, second] = replicas(&store);
    let [kept, refunded] = [(); 2].map(|()| view_of(&first, "new"));
    let messages = [
        (&kept, "refund 1", -9.9),
        (&kept, "order 1", 59.9),
        (&kept, "order 2", 70.0),
        (&refunded, "order 1", 30.0),
        (&refunded, "refund 1", -30.0),
    ];
    for replica in [&second, &first] {
        for (ticket, id, amount) in messages {
            replica.add_value(ticket, id, amount).unwrap();
            replica.record(ticket, "refund").unwrap();
            replica.sync().unwrap();
        }
    }
    store.run(&second, 30);
    second.add_value(&kept, "refund 2", -70.0).unwrap();
    second.record(&kept, "refund").unwrap();
    store.run(&second, 60);

    let report = experiment::report(&store, "test").unwrap();
    assert_eq!(report, second.report());
    let new = report.arm("new").unwrap();
    assert_eq!(
        (new.conversions, new.value, new.above_cap),
        (1, 120.0, 20.0)
    );
    assert_eq!((new.overdue, new.overdue_value), (1, -70.0));
    assert_eq!(
        (new.guardrails[0].events, new.guardrails[0].overdue),
        (2, 1)
    );
}

fn a_stop_an_exclusion_a_pause_and_exposure_reach_every_replica(backend: &Backend) {
    let store = Skewed::new(backend.store.clone());
    let [first, second] = replicas(&store);
    let tickets: Vec<_> = (0..200).map(|_| view_of(&first, "new")).collect();
    for ticket in &tickets {
        first.record(ticket, "refund").unwrap();
    }
    let cookie = tickets[0].to_string();
    let assert_shown = |arm: &str| {
        second.sync().unwrap();
        for replica in [&first, &second, &replicas(&store)[0]] {
            assert_eq!(replica.visit(Some(&cookie)).arm(), arm);
        }
    };
    store.run(&first, 30);
    assert_shown("old");
    assert!(second.report().arm("new").unwrap().stopped);

    let (now, hour) = (SystemTime::now(), Duration::from_secs(3_600));
    first.exclude(now - hour..now + hour).unwrap();
    assert_shown("new");
    first.pause().unwrap();
    assert_shown("old");
    first.set_exposure(0.0).unwrap();
    first.resume().unwrap();
    assert_shown("new");
    assert!(!second.assign().is_counted());
    let report = experiment::report(&store, "test").unwrap();
    assert_eq!((report.exposure(), report.excluded().len()), (0.0, 1));
}

fn devices_that_log_in_at_once_share_a_view_until_the_user_is_forgotten(backend: &Backend) {
    let (replicas, barrier) = (replicas(&backend.store), Barrier::new(2));
    let [first, second] = std::thread::scope(|scope| {
        let devices = replicas.each_ref().map(|replica| {
            scope.spawn(|| {
                let log_in = |user: u32| {
                    let cookie = replica.assign().ticket().to_string();
                    barrier.wait();
                    replica.log_in(user.to_string(), Some(&cookie))
                };
                // A panic before the last barrier would leave the other thread waiting.
                let shown: Vec<_> = (0..50).map(log_in).collect();
                Vec::from_iter(shown.into_iter().map(|shown| shown.unwrap().ticket()))
            })
        });
        devices.map(|device| device.join().unwrap())
    });
    assert_eq!(first, second);
    replicas.iter().for_each(|replica| replica.sync().unwrap());
    assert_eq!(totals(&replicas[1]).0, 100);

    replicas[0].forget_user("0").unwrap();
    assert_eq!(replicas[1].ticket_of("0"), Ok(None));
    assert_eq!(replicas[1].ticket_of("1"), Ok(Some(first[1].clone())));

    // A user who was held out joins once the exposure lets them.
    replicas[0].set_exposure(0.0).unwrap();
    assert!(!replicas[0].visit_user("0").unwrap().is_counted());
    replicas[1].set_exposure(1.0).unwrap();
    assert!(replicas[1].visit_user("0").unwrap().is_counted());
}
