//! Naming, running, listing, joining, finishing and deleting, on each store.

use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::{self, Experiment};

use crate::support::*;

on_every_store!(
    names_are_data,
    an_experiment_learns_in_real_time,
    experiments_are_listed_by_their_exact_names,
    joining_never_creates,
    a_finished_experiment_stays_so,
    no_replica_brings_a_deleted_experiment_back,
    an_old_replica_does_not_join_a_new_experiment_of_a_deleted_name,
);

fn experiments_are_listed_by_their_exact_names(backend: &Backend) {
    let mut names = vec!["*", "a\0b", "a%3A", "a:", "a}:records", "{a}", "é"];
    assert_eq!(experiment::list(&backend.store), Ok(vec![]));
    for name in names.iter().rev() {
        Experiment::builder(name, ["a"])
            .open(backend.store.clone())
            .unwrap();
    }
    while !names.is_empty() {
        assert_eq!(experiment::list(&backend.store).unwrap(), names);
        experiment::delete(&backend.store, names.remove(0)).unwrap();
    }
    assert_eq!(experiment::list(&backend.store), Ok(vec![]));
}

fn joining_never_creates(backend: &Backend) {
    let join = || Experiment::join("test", backend.store.clone());
    assert_eq!(
        join().unwrap_err().to_string(),
        "the store has no experiment \"test\""
    );
    experiment::delete(&backend.store, "test").unwrap();
    assert_eq!(experiment::list(&backend.store), Ok(vec![]));

    let first = open(backend.store.clone());
    let joined = join().unwrap();
    joined.convert(&first.assign().ticket()).unwrap();
    joined.close().unwrap();
    first.sync().unwrap();
    assert_eq!(totals(&first), (1, 1));
}

fn a_finished_experiment_stays_so(backend: &Backend) {
    let experiment = open(backend.store.clone());
    let due = experiment.assign().ticket();
    experiment.finish("b").unwrap();

    let restarted = open(backend.store.clone());
    assert!((0..100).all(|_| restarted.assign().arm() == "b"));
    traffic(&restarted, 100);
    restarted.convert(&due).unwrap();
    restarted.sync().unwrap();
    assert_eq!(totals(&restarted), (1, 1));
}

fn no_replica_brings_a_deleted_experiment_back(backend: &Backend) {
    type Call = fn(&Experiment) -> Result<(), Error>;
    let calls: [Call; 5] = [
        Experiment::sync,
        |replica| replica.add_arm("c"),
        |replica| replica.finish("a"),
        |replica| replica.visit_user("u").map(drop),
        |replica| replica.clone().close(),
    ];
    let replicas = calls.map(|_| open(backend.store.clone()));
    replicas.iter().for_each(|replica| traffic(replica, 10));
    experiment::delete(&backend.store, "test").unwrap();
    for (replica, call) in replicas.iter().zip(calls) {
        assert_eq!(call(replica), Err(Error::Deleted));
        assert_eq!(
            replica.convert(&replica.assign().ticket()),
            Err(Error::Deleted)
        );
        assert_eq!(replica.health().error, Some(Error::Deleted));
    }
    assert_eq!(experiment::list(&backend.store), Ok(vec![]));
}

fn an_old_replica_does_not_join_a_new_experiment_of_a_deleted_name(backend: &Backend) {
    let old = open(backend.store.clone());
    old.visit_user("u").unwrap();
    traffic(&old, 10);
    experiment::delete(&backend.store, "test").unwrap();
    let new = open(backend.store.clone());
    assert_eq!(old.sync(), Err(Error::Deleted));
    new.sync().unwrap();
    assert_eq!((totals(&new), new.ticket_of("u")), ((0, 0), Ok(None)));
}

fn names_are_data(backend: &Backend) {
    let names = [
        "a",
        "A",
        "a ",
        "a\0",
        "a\0b",
        "a:",
        "a%3A",
        "a}:head",
        "{a}",
        "}{",
        "a\r\nb",
        "*",
        "%",
        "1",
        "01",
        "1.0",
        "'; DROP TABLE cells; --",
        "\"]] redis.call('FLUSHALL') --",
        "é",
        "e\u{301}",
        &"🦀".repeat(64),
    ];
    let open = |name| {
        Experiment::builder(name, names)
            .manual_sync()
            .open(backend.store.clone())
            .unwrap()
    };
    for (number, name) in (1..).zip(names) {
        let experiment = open(name);
        experiment.retire_arm(name).unwrap();
        traffic(&experiment, 10 * number);
        experiment.close().unwrap();
    }
    for (number, name) in (1..).zip(names) {
        let experiment = open(name);
        assert_eq!(totals(&experiment), (10 * number, number));
        let report = experiment.report();
        assert!(
            report
                .arms()
                .iter()
                .map(|arm| (&*arm.name, arm.retired))
                .eq(names.map(|arm| (arm, arm == name)))
        );
    }
}

fn an_experiment_learns_in_real_time(backend: &Backend) {
    let builder = Experiment::builder("test", ["a", "b"]).period(Duration::from_millis(20));
    let builder = builder
        .window(Duration::from_millis(200))
        .cycle(Duration::ZERO)
        .seed(1);
    let experiment = builder.open(backend.store.clone()).unwrap();
    for _ in 0..2_000 {
        let shown = experiment.assign();
        if shown.arm() == "b" {
            experiment.convert(&shown.ticket()).unwrap();
        }
    }
    // A replica with default settings, which sees only what the first one's thread has synced.
    let watcher = open(backend.store.clone());
    let learned = (0..3_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        watcher.sync().unwrap();
        let report = watcher.report();
        totals(&watcher).0 == 2_000
            && report.waiting_for().is_none()
            && report.arms()[1].share > 0.8
    });
    assert!(learned, "{}", watcher.report());
}
