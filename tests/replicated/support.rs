use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, UNIX_EPOCH};

use multiarm::replicated::{Replicable, Replicated};
use multiarm::store::{MemoryStore, Store};
use multiarm::{Bandit, Builder};

pub type Plain = Replicated<Bandit<String>>;

pub const NAME: &str = "router";
pub const WINDOW: Duration = Duration::from_secs(600);

pub fn routes() -> Builder<String> {
    Bandit::builder(["east", "west"].map(String::from))
}

/// A replica that syncs only when it is told to.
pub fn manual<B: Replicable>(bandit: B, store: impl Store) -> Replicated<B> {
    let builder = Replicated::builder(NAME, bandit);
    builder.manual_sync().open(store).unwrap()
}

pub fn open(store: &(impl Store + Clone)) -> Plain {
    manual(routes().build().unwrap(), store.clone())
}

/// Syncs until each has what all had.
pub fn sync_all<'a, B: Replicable>(replicas: impl IntoIterator<Item = &'a Replicated<B>> + Clone) {
    for replica in replicas.clone().into_iter().chain(replicas) {
        replica.sync().unwrap();
    }
}

/// The plays and the successes of all arms together.
pub fn totals(replica: &Plain) -> (u64, u64) {
    let bandit = replica.lock();
    let plays = bandit.iter().map(|(_, arm)| arm.plays()).sum();
    let successes: f64 = bandit.iter().map(|(_, arm)| arm.successes()).sum();
    (plays, successes.round() as u64)
}

/// A store's clock, which moves only when it is told to.
#[derive(Clone, Default)]
pub struct Clock(Arc<AtomicU64>);

impl Clock {
    pub fn store(&self) -> MemoryStore {
        let seconds = Arc::clone(&self.0);
        let now = move || UNIX_EPOCH + Duration::from_secs(1_800_000_000 + seconds.load(Relaxed));
        MemoryStore::with_clock(now)
    }

    pub fn pass(&self, seconds: u64) {
        self.0.fetch_add(seconds, Relaxed);
    }
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
