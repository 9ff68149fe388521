//! A store that is restored from a backup, under replicas and tickets that remember more.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use multiarm::Error;
use multiarm::experiment::store::Cursor;
use multiarm::experiment::{Experiment, MemoryStore, Store};

use crate::support::*;

/// A copy of the experiment's records, which is a whole backup before any view is synced.
fn backup(store: &MemoryStore) -> MemoryStore {
    backup_into(store, MemoryStore::new())
}

fn backup_into(store: &MemoryStore, copy: MemoryStore) -> MemoryStore {
    let all = store.read("test", Cursor::default()).unwrap();
    for (records, record) in (0..).zip(&all.records) {
        let cursor = Cursor {
            records,
            ..all.next
        };
        copy.append("test", cursor, record).unwrap();
    }
    copy
}

/// Each arm's name, and whether it is retired.
fn arms(experiment: &Experiment) -> Vec<(String, bool)> {
    let report = experiment.report();
    report
        .arms()
        .iter()
        .map(|arm| (arm.name.clone(), arm.retired))
        .collect()
}

#[test]
fn a_lost_arms_tickets_never_count_for_the_arm_that_takes_its_place() {
    let store = MemoryStore::new();
    let old = builder(&["a"]).open(store.clone()).unwrap();
    let restored = backup(&store);
    old.add_arm("lost").unwrap();
    let [before, after] = [(); 2].map(|()| ticket_for(&old, "lost"));

    let new = builder(&["a"]).open(restored.clone()).unwrap();
    new.convert(&before.parse().unwrap()).unwrap();
    assert_eq!(
        new.sync(),
        Err(Error::EventsLost {
            views: 0,
            conversions: 1
        })
    );
    new.add_arm("next").unwrap();
    assert!(matches!(
        new.convert(&after.parse().unwrap()),
        Err(Error::InvalidTicket { .. })
    ));
    assert_ne!(new.visit(Some(&after)).ticket().to_string(), after);
    new.sync().unwrap();
    assert_eq!(new.health().unsynced_conversions, 0);
    assert_eq!(totals(&builder(&["a"]).open(restored).unwrap()), (1, 0, 0));
}

#[test]
fn a_replica_notices_that_a_period_was_replaced_before_it_writes() {
    let world = World::new();
    let link = world.link();
    let old = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    let restored = backup_into(&world.store, world.empty_store());
    old.add_arm("lost").unwrap();
    world.pass(PERIOD / 2);
    traffic(&old, 100, &[("a", 0.1), ("lost", 0.1)]);
    link.down.store(true, SeqCst);
    old.sync().unwrap_err();

    let new = builder(&["a"]).open(restored.clone()).unwrap();
    new.add_arm("next").unwrap();
    *link.store.lock().unwrap() = restored;
    link.down.store(false, SeqCst);
    assert!(matches!(
        old.sync(),
        Err(Error::EventsLost { views: 100, .. })
    ));
    new.sync().unwrap();
    assert_eq!(totals(&new), (0, 0, 0));
    assert_eq!(
        arms(&new),
        [
            ("a".into(), false),
            ("next".into(), false),
            ("lost".into(), false)
        ]
    );
}

#[test]
fn a_lost_arms_tickets_do_not_count_on_a_replica_that_has_yet_to_hear_of_its_successor() {
    let store = MemoryStore::new();
    let old = builder(&["a"]).open(store.clone()).unwrap();
    let restored = backup(&store);
    old.add_arm("lost").unwrap();

    let [ahead, behind] = [(); 2].map(|()| builder(&["a"]).open(restored.clone()).unwrap());
    ahead.add_arm("next").unwrap();
    for ticket in [ticket_for(&old, "lost"), ticket_for(&ahead, "next")] {
        behind.convert(&ticket.parse().unwrap()).unwrap();
    }
    assert!(matches!(
        behind.sync(),
        Err(Error::EventsLost { conversions: 1, .. })
    ));
    assert_eq!(behind.report().arm("next").unwrap().conversions, 1);
    assert_eq!(behind.health().unsynced_conversions, 0);
}

#[test]
fn a_lost_periods_tickets_do_not_count_for_the_period_that_takes_its_number() {
    let world = World::new();
    let open = |store| builder(&["a"]).window(DAY).open(store).unwrap();
    let old = open(world.store.clone());
    let restored = backup_into(&world.store, world.empty_store());
    old.assign();
    world.settle(&old);
    let lost = old.assign().ticket();

    // The new period 1 has the same arms and weights.
    let new = open(restored);
    new.assign();
    world.settle(&new);
    new.convert(&lost).unwrap();
    assert_eq!(
        new.sync(),
        Err(Error::EventsLost {
            views: 0,
            conversions: 1
        })
    );
    assert_eq!(totals(&new), (1, 0, 0));
}

#[test]
fn an_emptied_store_gets_back_the_arms_and_the_end_but_not_the_counts() {
    let link = Arc::new(Link::default());
    let experiment = builder(&["a", "b"]).open(Arc::clone(&link)).unwrap();
    traffic(&experiment, 100, &[("a", 0.1), ("b", 0.1)]);
    experiment.add_arm("c").unwrap();
    experiment.retire_arm("a").unwrap();
    experiment.finish("c").unwrap();
    let before = arms(&experiment);

    let empty = MemoryStore::new();
    *link.store.lock().unwrap() = empty.clone();
    assert!(matches!(
        experiment.sync(),
        Err(Error::EventsLost { views: 100, .. })
    ));
    for replica in [experiment, Experiment::join("test", empty).unwrap()] {
        assert_eq!(
            (arms(&replica), replica.assign().arm()),
            (before.clone(), "c")
        );
    }
}

#[test]
fn a_replica_joins_an_experiment_that_was_made_anew_and_credits_it_with_nothing_old() {
    let world = World::new();
    let link = world.link();
    let old = builder(&["a", "b"]).open(Arc::clone(&link)).unwrap();
    // The two have the same start and weights, but each id stands for the other arm.
    *link.store.lock().unwrap() = world.empty_store();
    let new = builder(&["b", "a"]).open(Arc::clone(&link)).unwrap();
    let rates = [("a", 1.0), ("b", 1.0)];
    traffic(&old, 10, &rates);
    assert_eq!(
        old.sync(),
        Err(Error::EventsLost {
            views: 10,
            conversions: 10
        })
    );
    traffic(&old, 20, &rates);
    old.sync().unwrap();
    new.sync().unwrap();
    assert_eq!(totals(&new), (20, 20, 0));
}

#[test]
fn a_replica_neither_joins_nor_changes_a_different_experiment_of_its_name() {
    for different in [builder(&["a"]).values(10.0), builder(&["x"])] {
        let link = Arc::new(Link::default());
        let old = builder(&["a"]).open(Arc::clone(&link)).unwrap();
        *link.store.lock().unwrap() = MemoryStore::new();
        let new = different.open(Arc::clone(&link)).unwrap();
        let error = old.sync().unwrap_err();
        assert!(matches!(error, Error::SettingsDiffer { .. }));
        assert_eq!(old.convert(&old.assign().ticket()), Err(error));
        new.sync().unwrap();
        assert_eq!(arms(&new).len(), 1);
    }
}

#[test]
fn an_experiment_that_was_made_anew_is_not_given_the_retired_arms() {
    let link = Arc::new(Link::default());
    let old = builder(&["a", "b"]).open(Arc::clone(&link)).unwrap();
    old.add_arm("c").unwrap();
    old.retire_arm("a").unwrap();
    *link.store.lock().unwrap() = MemoryStore::new();
    let new = builder(&["b"]).open(Arc::clone(&link)).unwrap();
    old.sync().unwrap_err();
    new.sync().unwrap();
    assert_eq!(arms(&new), [("b".into(), false), ("c".into(), false)]);
}

#[test]
fn a_replica_notices_lost_counts_after_others_have_written_as_many() {
    let link = Arc::new(Link::default());
    let watcher = builder(&["a", "b"]).open(Arc::clone(&link)).unwrap();
    let restored = backup(&link.store.lock().unwrap());
    let write = |views| {
        let replica = builder(&["a", "b"]).open(Arc::clone(&link)).unwrap();
        traffic(&replica, views, &[("a", 0.0), ("b", 0.0)]);
        replica.close().unwrap();
    };
    write(100);
    watcher.sync().unwrap();
    *link.store.lock().unwrap() = restored;
    write(30);
    assert_eq!(
        watcher.sync(),
        Err(Error::EventsLost {
            views: 70,
            conversions: 0
        })
    );
    assert_eq!(totals(&watcher), (30, 0, 0));
}
