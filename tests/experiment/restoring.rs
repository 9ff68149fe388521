//! A store that is restored from a backup, under replicas and tickets that remember more.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use multiarm::Error;
use multiarm::experiment::store::Cursor;
use multiarm::experiment::{MemoryStore, Store};

use crate::support::*;

/// A copy of the experiment's records, which is a whole backup before any view is synced.
fn backup(store: &MemoryStore) -> MemoryStore {
    let (all, copy) = (
        store.read("test", Cursor::default()).unwrap(),
        MemoryStore::new(),
    );
    for (records, record) in (0..).zip(&all.records) {
        let cursor = Cursor {
            records,
            ..all.next
        };
        copy.append("test", cursor, record).unwrap();
    }
    copy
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
    new.sync().unwrap();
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
    let link = Arc::new(Link::default());
    let old = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    let restored = backup(&link.store.lock().unwrap());
    old.add_arm("lost").unwrap();
    traffic(&old, 100, &[("a", 0.1), ("lost", 0.1)]);
    link.down.store(true, SeqCst);
    old.sync().unwrap_err();

    let new = builder(&["a"]).open(restored.clone()).unwrap();
    new.add_arm("next").unwrap();
    *link.store.lock().unwrap() = restored;
    link.down.store(false, SeqCst);
    assert_eq!(old.sync(), Err(Error::StoreReset));
    new.sync().unwrap();
    assert_eq!(totals(&new), (0, 0, 0));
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
    behind.sync().unwrap();
    assert_eq!(behind.report().arm("next").unwrap().conversions, 1);
    assert_eq!(behind.health().unsynced_conversions, 0);
}
