//! Forked workers. The forks are made in a process of their own, away from other tests' threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fork::Fork;
use multiarm::experiment::Experiment;
use multiarm::replicated::{self, Replicated};
use multiarm::{Bandit, Error};

use crate::fleet::Process;
use crate::support::*;

on_durable_stores!(
    workers_that_open_after_the_fork_store_everything,
    workers_may_share_a_store_that_was_opened_before_the_fork,
    what_was_opened_before_the_fork_says_so,
);

/// Opens an experiment and a bandit with 100 unsynced views each, forks four workers that do as `how`
/// says, and returns their exit statuses.
pub fn run(address: &str, how: &str) -> String {
    let store = connect(address);
    let builder = Experiment::builder("test", ["a", "b"]);
    let parent = builder.clone().open(store.clone()).unwrap();
    traffic(&parent, 100);
    let played = |store, plays| {
        let replica = Replicated::open("router", Bandit::new([0_u8, 1]).unwrap(), store).unwrap();
        (0..plays).for_each(|_| replica.play().finish(true).unwrap());
        replica
    };
    let router = played(store.clone(), 100);
    let work = || {
        if how == "experiment" {
            let ticket = parent.assign().ticket();
            assert_eq!(parent.convert(&ticket), Err(Error::Forked));
            assert_eq!(parent.visit_user("u").unwrap_err(), Error::Forked);
            assert_eq!(parent.sync(), Err(Error::Forked));
            assert_eq!(parent.health().error, Some(Error::Forked));
            assert_eq!(router.sync(), Err(Error::Forked));
            assert_eq!(router.health().error, Some(Error::Forked));
            return assert_eq!(parent.clone().close(), Err(Error::Forked));
        }
        let store = if how == "store" {
            store.clone()
        } else {
            connect(address)
        };
        played(store.clone(), 1_000).close().unwrap();
        let experiment = builder.clone().open(store).unwrap();
        traffic(&experiment, 1_000);
        // Only a sync thread of the child's own can bring this about.
        let is_synced = (0..3_000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            experiment.health().unsynced_conversions == 0
        });
        assert!(is_synced);
        experiment.close().unwrap();
    };
    let children = [(); 4].map(|()| match fork::fork().unwrap() {
        Fork::Parent(child) => child,
        Fork::Child => std::process::exit(catch_unwind(AssertUnwindSafe(work)).is_err().into()),
    });
    let statuses = children.map(|child| fork::waitpid(child).unwrap());
    parent.close().unwrap();
    router.close().unwrap();
    format!("{statuses:?}")
}

fn stored_after(backend: &Backend, how: &str) -> (u64, u64) {
    let statuses = Process::start(&backend.address, &[]).ask(&format!("fork {how}"));
    assert_eq!(statuses, "[0, 0, 0, 0]");
    let stored = totals(&open(backend.store.clone()));
    let report = replicated::report(&backend.store, "router").unwrap();
    assert_eq!(
        report.arms.iter().map(|arm| arm.plays).sum::<u64>(),
        stored.0
    );
    stored
}

fn workers_that_open_after_the_fork_store_everything(backend: &Backend) {
    assert_eq!(stored_after(backend, "nothing"), (4_100, 410));
}

fn workers_may_share_a_store_that_was_opened_before_the_fork(backend: &Backend) {
    assert_eq!(stored_after(backend, "store"), (4_100, 410));
}

fn what_was_opened_before_the_fork_says_so(backend: &Backend) {
    assert_eq!(stored_after(backend, "experiment"), (100, 10));
}
