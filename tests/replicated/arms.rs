//! Changes of arms, and arms of other types.

use multiarm::replicated::Replicated;
use multiarm::store::MemoryStore;
use multiarm::{Bandit, Error, Prior};
use serde::{Deserialize, Serialize};

use crate::support::{NAME, Plain, manual, open, sync_all, totals};

fn arms(replica: &Plain) -> Vec<String> {
    replica.lock().arms().cloned().collect()
}

#[test]
fn a_change_reaches_every_replica_and_the_stored_arms_stand() {
    let store = MemoryStore::new();
    let (first, second) = (open(&store), open(&store));
    let prior = Prior::new(3.0, 9.0).unwrap();
    first.add_arm_with_prior("north", prior).unwrap();
    first.add_arm("south").unwrap();
    second.remove_arm("south").unwrap();
    second.remove_arm("east").unwrap();
    first.sync().unwrap();
    let removed = Bandit::new(["south".to_owned()]).unwrap();
    for replica in [first, second, open(&store), manual(removed, store)] {
        assert_eq!(arms(&replica), ["north", "west"]);
        assert_eq!(replica.lock().posterior("north").unwrap().mean(), 0.25);
    }
}

#[test]
fn of_two_changes_that_clash_the_first_wins() {
    let store = MemoryStore::new();
    let (first, second) = (open(&store), open(&store));
    first.remove_arm("east").unwrap();
    assert!(matches!(
        second.remove_arm("west"),
        Err(Error::LastArm { .. })
    ));
    first.add_arm("north").unwrap();
    assert!(matches!(
        second.add_arm("north"),
        Err(Error::DuplicateArm { .. })
    ));
    assert!(matches!(
        second.remove_arm("east"),
        Err(Error::UnknownArm { .. })
    ));
    sync_all([&first, &second]);
    assert_eq!(arms(&first), arms(&second));
}

#[test]
fn an_arm_that_is_added_again_gets_none_of_the_old_ones_results() {
    let store = MemoryStore::new();
    let (first, second) = (open(&store), open(&store));
    let play = second.play_among(["east"]).unwrap();
    second.update("east", true).unwrap();
    second.update("west", false).unwrap();
    first.remove_arm("east").unwrap();
    first.add_arm("east").unwrap();
    second.sync().unwrap();
    play.finish(true).unwrap();
    sync_all([&first, &second]);
    assert_eq!([totals(&first), totals(&second)], [(1, 0); 2]);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
enum Model {
    Named(String),
    Tuned {
        size: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prompt: Option<String>,
    },
}

#[test]
fn arms_may_be_of_a_type_that_needs_a_self_describing_format() {
    let store = MemoryStore::new();
    let tuned = Model::Tuned {
        size: 7,
        prompt: None,
    };
    let open = || {
        manual(
            Bandit::new([Model::Named("a\0\"b".into())]).unwrap(),
            store.clone(),
        )
    };
    let first = open();
    first.add_arm(&tuned).unwrap();
    first.update(&tuned, true).unwrap();
    first.close().unwrap();
    assert_eq!(open().lock().posterior(&tuned).unwrap().plays(), 1);
}

#[test]
fn an_arm_that_would_not_come_back_is_refused() {
    let store = MemoryStore::new();
    let blurred = Replicated::open(
        NAME,
        Bandit::new([Some(None), Some(Some(1))]).unwrap(),
        store.clone(),
    );
    assert!(matches!(blurred, Err(Error::InvalidArm { .. })));
    let replica = manual(Bandit::new([Some(Some(1))]).unwrap(), store);
    assert!(matches!(
        replica.add_arm(Some(None)),
        Err(Error::InvalidArm { .. })
    ));
}
