//! Many experiments on the shared background threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use multiarm::experiment::{Experiment, MemoryStore, Store};

use crate::support::*;

fn open_many(count: usize, store: impl Store + Clone) -> Vec<Experiment> {
    let open = |number: usize| {
        let builder = Experiment::builder(number.to_string(), ["a"]);
        builder
            .period(Duration::from_millis(100))
            .open(store.clone())
            .unwrap()
    };
    (0..count).map(open).collect()
}

fn assert_all_sync(experiments: &[Experiment]) {
    for experiment in experiments {
        experiment.assign();
    }
    eventually(|| {
        experiments
            .iter()
            .all(|experiment| totals(experiment).0 == 1)
    });
}

#[test]
fn a_hung_store_takes_a_few_threads_and_holds_up_no_other() {
    let hung = Arc::new(Link::default());
    let stuck = open_many(50, Arc::clone(&hung));
    let hang = hung.store.lock().unwrap();
    let calls = hung.calls.load(SeqCst);
    assert_all_sync(&open_many(50, MemoryStore::new()));
    assert!(hung.calls.load(SeqCst) - calls <= 6);
    drop(hang);
    assert_all_sync(&stuck);
}
