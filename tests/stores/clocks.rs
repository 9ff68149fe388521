//! Wrong clocks and long spans of time, on each store.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use multiarm::Error;
use multiarm::experiment::store::{Batch, Changes, Cursor, Enrollment, Record};
use multiarm::experiment::{Experiment, Store, Verdict};

use crate::support::*;

on_every_store!(
    counting_and_learning_go_on_after_a_fast_clock,
    one_sync_with_a_fast_clock_loses_no_click,
);

const HOUR: u64 = 3_600_000;

/// A store whose clock is ahead by an amount that a test sets. A store only tells the time and does
/// not act on it, so this is the same as setting its machine's clock.
pub struct Skewed {
    store: Arc<dyn Store>,
    ahead: AtomicU64,
    /// If set, the time to tell in place of the store's.
    stopped: OnceLock<u64>,
}

impl Skewed {
    pub fn new(store: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self {
            store,
            ahead: 0.into(),
            stopped: OnceLock::new(),
        })
    }

    pub fn stop_at(&self, time: u64) {
        self.stopped.set(time).unwrap();
    }

    /// Lets `hours` pass, with a sync after each.
    pub fn run(&self, experiment: &Experiment, hours: u64) {
        for _ in 0..hours {
            self.ahead.fetch_add(HOUR, SeqCst);
            experiment.sync().unwrap();
        }
    }
}

impl Store for Skewed {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        let mut changes = self.store.read(name, cursor)?;
        changes.now = self.stopped.get().unwrap_or(&changes.now) + self.ahead.load(SeqCst);
        Ok(changes)
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.store.append(name, cursor, record)
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.store.apply(name, cursor, batch)
    }

    fn enroll(&self, name: &str, cursor: Cursor, offer: &Enrollment) -> Result<Record, Error> {
        self.store.enroll(name, cursor, offer)
    }

    fn user(&self, name: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        self.store.user(name, cursor, user)
    }

    fn list(&self) -> Result<Vec<String>, Error> {
        self.store.list()
    }

    fn delete(&self, name: &str) -> Result<(), Error> {
        self.store.delete(name)
    }
}

fn counting_and_learning_go_on_after_a_fast_clock(backend: &Backend) {
    let store = Skewed::new(backend.store.clone());
    let year = 365 * 24 * HOUR;
    store.ahead.store(year, SeqCst);
    let experiment = open(store.clone());
    for hour in 0..60 {
        if hour == 30 {
            store.ahead.fetch_sub(year, SeqCst);
        }
        for shown in [(); 100].map(|()| experiment.assign()) {
            if shown.arm() == "b" && hour >= 30 {
                experiment.convert(&shown.ticket()).unwrap();
            }
        }
        store.run(&experiment, 1);
    }
    let fresh = open(store);
    assert_eq!((totals(&fresh).0, experiment.health().error), (6_000, None));
    assert_eq!(fresh.report().verdict(), Verdict::Winner("b".into()));
    let history = fresh.history().unwrap();
    assert_eq!(
        history.iter().flat_map(|slot| &slot.views).sum::<u64>(),
        6_000
    );
}

fn one_sync_with_a_fast_clock_loses_no_click(backend: &Backend) {
    let store = Skewed::new(backend.store.clone());
    let experiment = open(store.clone());
    let tickets = [(); 100].map(|()| experiment.assign().ticket());
    for ahead in [0, 48 * HOUR, 0] {
        experiment.assign();
        store.ahead.store(ahead, SeqCst);
        experiment.sync().unwrap();
    }
    for ticket in &tickets {
        experiment.convert(ticket).unwrap();
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (103, 100));
}

/// Stores 20,000 conversions, and returns what `size` gives then and after two idle days.
#[cfg(any(feature = "sqlite", all(unix, feature = "redis")))]
fn sizes(store: Arc<dyn Store>, size: impl Fn() -> u64) -> [u64; 2] {
    let store = Skewed::new(store);
    let builder = Experiment::builder("test", ["a"]).values(1.0).manual_sync();
    let experiment = builder.open(store.clone()).unwrap();
    for _ in 0..20_000 {
        experiment
            .convert_value(&experiment.assign().ticket(), 0.5)
            .unwrap();
    }
    [1, 48].map(|hours| {
        store.run(&experiment, hours);
        size()
    })
}

#[cfg(feature = "sqlite")]
#[test]
fn an_sqlite_file_shrinks_as_an_idle_experiments_tickets_expire() {
    let backend = Backend::sqlite();
    let connection = rusqlite::Connection::open(&backend.address).unwrap();
    let pages = || {
        connection
            .query_one("PRAGMA page_count", [], |row| row.get(0))
            .unwrap()
    };
    let [full, idle] = sizes(backend.store.clone(), pages);
    assert!(idle < full / 5, "{full} pages, then {idle}");
}

#[cfg(all(unix, feature = "redis"))]
#[test]
fn redis_frees_an_idle_experiments_tickets_as_they_expire() {
    let server = crate::redis_server::Server::start(&[]);
    let entries = || {
        let count = |command| server.query::<u64>(command).unwrap();
        count("ZCARD multiarm:{test}:tickets") + count("HLEN multiarm:{test}:values")
    };
    assert_eq!(sizes(connect(&server.url()), entries), [40_000, 0]);
}
