use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use multiarm::Error;
use multiarm::experiment::store::{Batch, Changes, Cursor, Record};
use multiarm::experiment::{Experiment, ExperimentBuilder, MemoryStore, Store};

pub const PERIOD: Duration = Duration::from_secs(10 * 60);
pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(24 * 3_600);

/// A store whose clock stands still until it is moved.
pub struct World {
    pub store: MemoryStore,
    time: Arc<Mutex<SystemTime>>,
}

impl World {
    pub fn new() -> Self {
        let time = Arc::new(Mutex::new(UNIX_EPOCH + Duration::from_secs(1_700_000_000)));
        Self {
            store: store_on(&time),
            time,
        }
    }

    /// Another store on the same clock.
    pub fn empty_store(&self) -> MemoryStore {
        store_on(&self.time)
    }

    pub fn now(&self) -> SystemTime {
        *self.time.lock().unwrap()
    }

    pub fn pass(&self, time: Duration) {
        *self.time.lock().unwrap() += time;
    }

    pub fn set_back(&self, time: Duration) {
        *self.time.lock().unwrap() -= time;
    }

    pub fn open(&self, arms: &[&str]) -> Experiment {
        builder(arms).open(self.store.clone()).unwrap()
    }

    /// Syncs after long enough for every view so far to be in a closed slot.
    pub fn settle(&self, experiment: &Experiment) {
        self.pass(3 * PERIOD);
        experiment.sync().unwrap();
    }

    /// Lets `time` pass, with a sync each hour.
    pub fn run(&self, experiment: &Experiment, time: Duration) {
        for _ in 0..time.as_secs() / HOUR.as_secs() {
            self.pass(HOUR);
            experiment.sync().unwrap();
        }
    }

    /// A link to the store that a test can break.
    pub fn link(&self) -> Arc<Link> {
        Arc::new(Link {
            store: Mutex::new(self.store.clone()),
            ..Link::default()
        })
    }
}

fn store_on(time: &Arc<Mutex<SystemTime>>) -> MemoryStore {
    let clock = Arc::clone(time);
    MemoryStore::with_clock(move || *clock.lock().unwrap())
}

/// Seeded and manually synced, with a window of one period and no cycle.
pub fn builder(arms: &[&str]) -> ExperimentBuilder {
    Experiment::builder("test", arms)
        .window(PERIOD)
        .cycle(Duration::ZERO)
        .seed(1)
        .manual_sync()
}

/// Makes `views` views, and converts each arm's at its rate, to the nearest whole conversion.
pub fn traffic(experiment: &Experiment, views: u64, rates: &[(&str, f64)]) {
    let mut owed = vec![0.5; rates.len()];
    for _ in 0..views {
        let shown = experiment.assign();
        let place = rates
            .iter()
            .position(|(arm, _)| *arm == shown.arm())
            .unwrap();
        owed[place] += rates[place].1;
        if owed[place] >= 1.0 {
            owed[place] -= 1.0;
            experiment.convert(&shown.ticket()).unwrap();
        }
    }
}

/// The reported views, conversions and late conversions of all arms together.
pub fn totals(experiment: &Experiment) -> (u64, u64, u64) {
    let report = experiment.report();
    report.arms().iter().fold((0, 0, 0), |sum, arm| {
        (sum.0 + arm.views, sum.1 + arm.conversions, sum.2 + arm.late)
    })
}

pub fn shares(experiment: &Experiment) -> Vec<f64> {
    experiment
        .report()
        .arms()
        .iter()
        .map(|arm| arm.share)
        .collect()
}

#[track_caller]
pub fn assert_shares(experiment: &Experiment, expected: &[f64]) {
    let shares = shares(experiment);
    assert_eq!(shares.len(), expected.len());
    let near = shares
        .iter()
        .zip(expected)
        .all(|(share, expected)| (share - expected).abs() < 1e-6);
    assert!(near, "{shares:?} is not {expected:?}");
}

/// The text of a ticket for `arm`.
pub fn ticket_for(experiment: &Experiment, arm: &str) -> String {
    let mut views = (0..10_000).map(|_| experiment.assign());
    views
        .find(|shown| shown.arm() == arm)
        .unwrap()
        .ticket()
        .to_string()
}

/// Waits for another thread to make `condition` true.
pub fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..6_000 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    panic!("it never happened");
}

#[derive(Default)]
pub struct Link {
    /// Calls hang while a test holds this lock.
    pub store: Mutex<MemoryStore>,
    pub down: AtomicBool,
    pub panics: AtomicBool,
    /// Writes take effect, and then fail.
    pub loses_replies: AtomicBool,
    pub calls: AtomicU64,
    /// The records and cells read.
    pub items_read: AtomicU64,
}

impl Link {
    fn call<T>(
        &self,
        write: bool,
        call: impl FnOnce(&MemoryStore) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.calls.fetch_add(1, SeqCst);
        assert!(!self.panics.load(SeqCst), "a fault in a user's store");
        if self.down.load(SeqCst) {
            return Err(Error::Store {
                reason: "the link is down".into(),
            });
        }
        let reply = call(&self.store.lock().unwrap());
        if write && self.loses_replies.load(SeqCst) {
            return Err(Error::store("the reply was lost"));
        }
        reply
    }
}

impl Store for Link {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        let changes = self.call(false, |store| store.read(name, cursor))?;
        self.items_read
            .fetch_add((changes.records.len() + changes.cells.len()) as u64, SeqCst);
        Ok(changes)
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.call(true, |store| store.append(name, cursor, record))
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.call(true, |store| store.apply(name, cursor, batch))
    }
}

/// As [`builder`], for the arms "old", which is the control, and "new".
pub fn controlled() -> ExperimentBuilder {
    builder(&["old", "new"]).control("old")
}

/// Checks that `count` of `trials` is within four standard errors of `chance`.
#[track_caller]
pub fn assert_near(count: usize, trials: usize, chance: f64) {
    let error = (trials as f64 * chance * (1.0 - chance)).sqrt();
    let excess = count as f64 - trials as f64 * chance;
    assert!(excess.abs() <= 4.0 * error, "{count} of {trials}");
}
