//! Opening a bandit that exists, checkpoints, and the catalogue.

use multiarm::policy::{Arms, Floor, Memory, Outcome, Policy, Ucb1};
use multiarm::replicated::{self, Replicated};
use multiarm::store::{Entry, MemoryStore, Position, Record, Store};
use multiarm::{Bandit, Builder, Error, Generator, Posterior, Prior, RewardScale};

use crate::support::{NAME, Plain, WINDOW, manual, open, routes, sync_all, totals};

fn differences(builder: Builder<String>, store: &MemoryStore) -> String {
    match Replicated::open(NAME, builder.build().unwrap(), store.clone()) {
        Err(Error::SettingsDiffer { differences }) => differences,
        other => panic!("{other:?}"),
    }
}

/// Plays and syncs often enough for the log to be trimmed several times.
fn age(replica: &Plain, syncs: u64) {
    for turn in 0..syncs {
        replica.play().finish(turn % 2 == 0).unwrap();
        replica.sync().unwrap();
    }
}

/// The bytes of the checkpoint, and the entries after it.
fn size(store: &MemoryStore) -> (usize, u64) {
    let page = store.read_log(NAME, Position::default(), 0).unwrap();
    (
        page.checkpoint.unwrap().state.0.len(),
        page.end - page.checkpointed,
    )
}

#[test]
fn the_first_replicas_history_is_kept_and_a_later_ones_is_not() {
    let store = MemoryStore::new();
    let [first, second] = [10, 999].map(|successes| {
        let mut bandit = routes().build().unwrap();
        bandit.record("east", successes, 30).unwrap();
        bandit.select();
        manual(bandit, store.clone())
    });
    assert_eq!([totals(&first), totals(&second)], [(40, 10); 2]);
    let bandit = second.lock();
    assert!(bandit.arms().all(|arm| bandit.in_flight(arm) == Some(0)));
}

#[test]
fn an_unset_setting_takes_the_stored_value_and_another_is_refused() {
    let store = MemoryStore::new();
    let scale = RewardScale::new(0, 50).unwrap();
    let policy = Floor::new(Ucb1::new(), 0.2).unwrap();
    let first = routes().scale(scale).half_life(900).policy(policy);
    let first = manual(first.build().unwrap(), store.clone());
    let second = open(&store);
    second.update("east", 40).unwrap();
    sync_all([&first, &second]);
    assert_eq!(first.lock().snapshot(), second.lock().snapshot());

    let other = RewardScale::new(0, 60).unwrap();
    for (builder, expected) in [
        (
            routes().scale(other),
            "scale is (0.0, 50.0), not (0.0, 60.0)",
        ),
        (routes().half_life(5), "half_life is 900, not 5"),
        (
            routes().detect_changes(),
            "detect_changes is false, not true",
        ),
        (
            routes().prior(Prior::new(2.0, 3.0).unwrap()),
            "prior is unset, not (2.0, 3.0)",
        ),
        (
            routes().policy(Floor::new(Ucb1::new(), 0.5).unwrap()),
            "floor is 0.2, not 0.5",
        ),
        (
            Bandit::builder(["north".to_owned()]),
            r#"it has no arm "north", which `add_arm` would add"#,
        ),
    ] {
        assert_eq!(differences(builder, &store), expected);
    }
    let numbered = Replicated::open(NAME, Bandit::new([1, 2]).unwrap(), store);
    assert!(
        numbered
            .unwrap_err()
            .to_string()
            .contains(r#"its arm "east" is no i32"#)
    );
}

/// Plays the first arm until it has been told of 100 successes, and remembers their number.
#[derive(Default)]
struct Counter(u64);

impl Policy for Counter {
    fn select(&mut self, _: &Arms, _: &mut Generator) -> usize {
        usize::from(self.0 >= 100)
    }

    fn updated(&mut self, _: usize, outcome: Outcome, _: &Posterior) {
        self.0 += outcome.successes as u64;
    }

    fn save(&self) -> Memory {
        let mut memory = Memory::default();
        memory.counts.push(self.0);
        memory
    }

    fn load(&mut self, memory: &Memory, _: &[Posterior]) -> Result<(), Error> {
        self.0 = memory.counts[0];
        Ok(())
    }
}

#[test]
fn a_users_policy_must_be_brought_and_gets_its_memory_from_the_checkpoint() {
    let store = MemoryStore::new();
    let open = || {
        manual(
            routes().policy(Counter::default()).build().unwrap(),
            store.clone(),
        )
    };
    let (busy, idle) = (open(), open());
    age(&busy, 400);
    idle.sync().unwrap();
    for replica in [idle, open()] {
        assert_eq!(replica.play().arm(), "west");
    }
    assert!(differences(routes(), &store).contains("Counter"));
    assert_eq!(replicated::report(&store, NAME).unwrap().arms[0].plays, 199);
}

#[test]
fn the_log_stays_short_and_a_new_replica_counts_each_result_once() {
    let store = MemoryStore::new();
    let busy = open(&store);
    age(&busy, 100);
    let (young, _) = size(&store);
    for round in 1..=50 {
        age(&busy, 22);
        assert_eq!(totals(&open(&store)), (100 + 22 * round, 50 + 11 * round));
        let (bytes, entries) = size(&store);
        assert!(
            bytes < 2 * young && entries <= 41,
            "{bytes} bytes, {entries} entries"
        );
    }
}

#[test]
fn a_replica_that_fell_behind_the_log_keeps_its_results_and_its_open_plays() {
    let store = MemoryStore::new();
    let (busy, idle) = (open(&store), open(&store));
    idle.add_arm("north").unwrap();
    let play = idle.play_among(["north"]).unwrap();
    let ticket = idle
        .defer(idle.play_among(["west"]).unwrap(), WINDOW, false)
        .unwrap();
    idle.update("east", true).unwrap();
    age(&busy, 400);
    idle.sync().unwrap();
    assert_eq!(totals(&idle), (401, 201));
    assert_eq!(idle.lock().in_flight("west"), Some(1));
    assert_eq!(idle.reward(ticket, true), Ok(true));
    play.finish(true).unwrap();
    sync_all([&idle, &busy]);
    assert_eq!([totals(&idle), totals(&busy)], [(402, 202); 2]);
    assert_eq!(idle.health().error, None);
}

#[test]
fn a_newer_or_damaged_entry_is_refused_and_choices_go_on() {
    for (bytes, expected) in [(vec![2, 0], "it has format 2"), (vec![1, 200], "damaged")] {
        let store = MemoryStore::new();
        let replica = open(&store);
        let at = store.read_log(NAME, Position::default(), 0).unwrap().next;
        let entry = Entry {
            writer: 1,
            sequence: 1,
            record: Record(bytes),
        };
        store.append_log(NAME, at, 0, &entry).unwrap();
        let error = replica.sync().unwrap_err();
        assert!(matches!(&error, Error::StoreFormat { reason } if reason.contains(expected)));
        assert_eq!(replica.health().error.as_ref(), Some(&error));
        assert_eq!(replicated::report(&store, NAME), Err(error));
        replica.play().finish(true).unwrap();
    }
}

#[test]
fn bandits_are_listed_read_and_deleted() {
    let store = MemoryStore::new();
    let router = open(&store);
    let pairs = Bandit::new([(1, true), (2, false)]).unwrap();
    Replicated::open("pairs", pairs, store.clone())
        .unwrap()
        .close()
        .unwrap();
    age(&router, 100);
    assert_eq!(replicated::list(&store).unwrap(), ["pairs", NAME]);
    assert_eq!(
        replicated::report(&store, NAME).unwrap(),
        router.lock().report()
    );
    assert_eq!(
        replicated::report(&store, "pairs").unwrap().arms[0].arm,
        "[1,true]"
    );

    replicated::delete(&store, NAME).unwrap();
    assert!(matches!(
        replicated::report(&store, NAME),
        Err(Error::UnknownBandit { .. })
    ));
    assert_eq!(replicated::list(&store).unwrap(), ["pairs"]);
    assert_eq!(totals(&open(&store)), (0, 0));
    assert_eq!(router.sync(), Err(Error::Deleted));
    assert_eq!(router.health().error, Some(Error::Deleted));
    assert_eq!(
        router.defer(router.play(), WINDOW, false),
        Err(Error::Deleted)
    );
    router.play().finish(true).unwrap();
    assert_eq!(totals(&router), (101, 51));
}

#[test]
fn a_bad_name_or_interval_is_refused() {
    let builder = |name| Replicated::builder(name, routes().build().unwrap());
    for builder in [
        builder(""),
        builder(NAME).sync_every(std::time::Duration::ZERO),
    ] {
        let store = MemoryStore::new();
        assert!(matches!(
            builder.open(store.clone()),
            Err(Error::OutOfRange { .. })
        ));
        assert!(replicated::list(&store).unwrap().is_empty());
    }
}
