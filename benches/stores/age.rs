//! Opening an experiment of four arms that has had traffic in each period for a year.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use multiarm::Error;
use multiarm::experiment::store::{Batch, Changes, Cursor, Record};
use multiarm::experiment::{MemoryStore, Store};

use crate::support::*;

/// Each is four periods past a checkpoint, which is half of the way to the next.
const DAY: u64 = 144 + 4;
const YEAR: u64 = 365 * 144 + 4;

pub fn run() {
    let servers = Servers::start();
    let write_to_disk = |redis, postgres| {
        (servers
            .redis
            .query::<()>(&format!("CONFIG SET appendfsync {redis}")))
        .unwrap();
        servers
            .postgres
            .query(&format!("ALTER SYSTEM SET fsync = {postgres}"));
        servers.postgres.query("SELECT pg_reload_conf()");
    };
    write_to_disk("no", "off");
    let durable = servers
        .addresses()
        .map(|(name, address)| (name, connect(&address)));
    let memory: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let stores: Vec<_> = [("memory", memory)].into_iter().chain(durable).collect();
    for (_, store) in &stores {
        age(store, "year", YEAR);
        age(store, "day", DAY);
    }
    write_to_disk("always", "on");

    for (kind, store) in stores {
        let opening = |name: &str| time(|| open(store.clone(), name, 4));
        let new = median((0..101).map(|number| opening(&number.to_string())));
        let [day, year] = ["day", "year"].map(|name| median((0..101).map(|_| opening(name))));
        let mut replica = None;
        let held = allocation_counter::measure(|| replica = Some(open(store.clone(), "year", 4)));
        let (replica, mut slots) = (replica.unwrap(), 0);
        let history = time(|| slots = replica.history().unwrap().len());
        println!(
            "{kind}: opening takes {new:.0?} when new, {day:.0?} after a day and {year:.0?} after a year \
             ({:.1}x new, {:.1}x a day), and holds {} kB; the history of {slots} slots takes {history:.0?}",
            year.div_duration_f64(new),
            year.div_duration_f64(day),
            held.bytes_current / 1_000,
        );
    }
}

/// Runs an experiment for this many periods, up to now.
fn age(store: &Arc<dyn Store>, name: &str, periods: u64) {
    let past = Arc::new(Past {
        store: Arc::clone(store),
        periods: periods.into(),
    });
    let experiment = open(past.clone(), name, 4);
    for _ in 0..periods {
        for view in 0..100 {
            let shown = experiment.assign();
            if view % 25 == 0 {
                experiment.convert(&shown.ticket()).unwrap();
            }
        }
        past.periods.fetch_sub(1, Relaxed);
        experiment.sync().unwrap();
    }
}

/// A store whose clock is some periods behind.
struct Past {
    store: Arc<dyn Store>,
    periods: AtomicU64,
}

impl Store for Past {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        let mut changes = self.store.read(name, cursor)?;
        changes.now -= 600_000 * self.periods.load(Relaxed);
        Ok(changes)
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.store.append(name, cursor, record)
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.store.apply(name, cursor, batch)
    }
}
