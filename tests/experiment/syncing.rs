use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::{Experiment, MAX_UNSYNCED_CONVERSIONS};

use crate::support::*;

/// Synced in the background, every 10 ms.
fn background(name: &str, link: &Arc<Link>) -> Experiment {
    Experiment::builder(name, ["a"])
        .period(Duration::from_millis(10))
        .open(Arc::clone(link))
        .unwrap()
}

#[test]
fn a_batch_sent_twice_counts_once() {
    let world = World::new();
    let first = world.open(&["a"]);
    traffic(&first, 1_000, &[("a", 0.1)]);
    first.close().unwrap();

    for loses_reply in [false, true, false] {
        let link = world.link();
        let replica = builder(&["a"]).open(Arc::clone(&link)).unwrap();
        traffic(&replica, 100, &[("a", 0.1)]);
        link.loses_replies.store(loses_reply, SeqCst);
        assert_eq!(replica.sync().is_err(), loses_reply);
        link.loses_replies.store(false, SeqCst);
        replica.close().unwrap();
    }
    assert_eq!(totals(&world.open(&["a"])), (1_300, 130, 0));
}

#[test]
fn events_wait_out_an_outage() {
    let world = World::new();
    let link = world.link();
    let experiment = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    link.down.store(true, SeqCst);
    for _ in 0..3 {
        traffic(&experiment, 100, &[("a", 0.1)]);
        world.pass(DAY / 4);
        assert!(matches!(experiment.sync(), Err(Error::Store { .. })));
    }
    let health = experiment.health();
    assert_eq!((health.failed_syncs, health.unsynced_conversions), (3, 30));

    link.down.store(false, SeqCst);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (300, 30, 0));
    let health = experiment.health();
    assert_eq!(
        (
            health.failed_syncs,
            health.unsynced_conversions,
            health.error
        ),
        (0, 0, None)
    );
}

#[test]
fn requests_and_reports_do_not_wait_for_a_hung_store() {
    let link = World::new().link();
    let experiment = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    let (calls, hang) = (link.calls.load(SeqCst), link.store.lock().unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| experiment.sync().unwrap());
        eventually(|| link.calls.load(SeqCst) > calls);
        traffic(&experiment, 100, &[("a", 0.1)]);
        assert_eq!(
            (
                totals(&experiment),
                experiment.health().unsynced_conversions
            ),
            ((0, 0, 0), 10)
        );
        drop(hang);
    });
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (100, 10, 0));
}

#[test]
fn a_full_buffer_is_an_error_and_loses_nothing_accepted() {
    let link = World::new().link();
    let experiment = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    let limit = MAX_UNSYNCED_CONVERSIONS as u64;
    link.down.store(true, SeqCst);
    traffic(&experiment, limit / 2, &[("a", 1.0)]);
    experiment.sync().unwrap_err();
    traffic(&experiment, limit / 2, &[("a", 1.0)]);
    let ticket = experiment.assign().ticket();
    assert!(matches!(
        experiment.convert(&ticket),
        Err(Error::BufferFull { .. })
    ));

    link.down.store(false, SeqCst);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (limit + 1, limit, 0));
    let health = experiment.health();
    assert!(matches!(health.error, Some(Error::BufferFull { .. })));
    assert_eq!(health.refused_conversions, 1);
    experiment.convert(&ticket).unwrap();
}

#[test]
fn events_past_the_maximum_lag_are_refused_and_reported_once() {
    let world = World::new();
    let (in_time, too_late) = (world.open(&["a"]), world.open(&["a"]));
    traffic(&in_time, 10, &[("a", 0.1)]);
    traffic(&too_late, 100, &[("a", 0.1)]);
    world.pass(DAY + PERIOD);
    in_time.sync().unwrap();
    world.run(&in_time, 3 * HOUR);
    let error = Error::EventsExpired {
        views: 100,
        conversions: 10,
    };
    assert_eq!(too_late.sync(), Err(error.clone()));
    too_late.sync().unwrap();
    assert_eq!(totals(&too_late), (10, 1, 0));

    // The health check sees it however late it comes, and passes once a later sync has gone well.
    let health = too_late.health();
    assert_eq!((health.error, health.expired_events), (Some(error), 110));
    too_late.sync().unwrap();
    assert_eq!(too_late.health().error, None);
}

#[test]
fn events_of_any_age_are_stored_if_no_replica_has_settled_their_slots() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    traffic(&experiment, 100, &[("a", 0.1)]);
    world.pass(30 * DAY);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (100, 10, 0));
}

#[test]
fn close_reports_events_that_expired_in_the_background() {
    let world = World::new();
    let link = world.link();
    let experiment = background("test", &link);
    link.down.store(true, SeqCst);
    eventually(|| experiment.health().failed_syncs > 0);
    experiment.assign();
    let other = Experiment::builder("test", ["a"])
        .manual_sync()
        .open(world.store.clone())
        .unwrap();
    other.assign();
    world.run(&other, 2 * DAY);
    link.down.store(false, SeqCst);
    eventually(|| experiment.health().expired_events == 1);
    assert_eq!(
        experiment.close(),
        Err(Error::EventsExpired {
            views: 1,
            conversions: 0
        })
    );
}

#[test]
fn the_background_syncs_and_the_last_clone_flushes() {
    let link = World::new().link();
    let experiment = background("test", &link);
    traffic(&experiment, 10, &[("a", 0.1)]);
    experiment.clone().close().unwrap();
    traffic(&experiment, 10, &[("a", 0.1)]);
    eventually(|| totals(&experiment) == (20, 2, 0));

    traffic(&experiment, 10, &[("a", 0.1)]);
    drop(experiment);
    assert_eq!(Arc::strong_count(&link), 1, "the pool has let go");
    assert_eq!(totals(&background("test", &link)), (30, 3, 0));
}

#[test]
fn background_failures_reach_the_log_the_health_and_close() {
    struct Lines(Mutex<Vec<String>>);
    impl log::Log for Lines {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let link = World::new().link();
    let experiment = background("logged", &link);
    link.down.store(true, SeqCst);
    eventually(|| experiment.health().error.is_some());
    let line =
        "experiment \"logged\" failed to sync (1 in a row): the store failed: the link is down";
    assert!(LINES.0.lock().unwrap().iter().any(|logged| logged == line));
    assert!(matches!(experiment.close(), Err(Error::Store { .. })));
}

#[test]
fn a_panic_in_the_store_is_a_failed_sync_that_the_background_outlives() {
    let link = World::new().link();
    let experiment = background("test", &link);
    link.panics.store(true, SeqCst);
    eventually(|| experiment.health().error.is_some());
    traffic(&experiment, 10, &[("a", 0.1)]);
    link.panics.store(false, SeqCst);
    eventually(|| totals(&experiment) == (10, 1, 0));
}

#[test]
fn a_sync_reads_only_what_changed() {
    let world = World::new();
    let link = world.link();
    let experiment = builder(&["a"]).open(Arc::clone(&link)).unwrap();
    // More periods than the store returns in a page.
    for period in 0..6_000 {
        traffic(&experiment, 10, &[("a", 0.1)]);
        world.pass(PERIOD);
        link.items_read.store(0, SeqCst);
        experiment.sync().unwrap();
        // One cell and one period, and each of up to three reads repeats the last period.
        assert!(link.items_read.load(SeqCst) <= 5, "{period}");
    }
    assert_eq!(world.open(&["a"]).report(), experiment.report());
    assert_eq!(experiment.history().unwrap().len(), 6_000);
}
