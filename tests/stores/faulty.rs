//! A store in memory that fails in every way that a real one can, for seeded simulations.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::store::{
    Batch, Changes, Cursor, Enrollment, Entry, LogCheckpoint, LogPage, MemoryStore, Position,
    Record, Store, Trim,
};
use multiarm::{Error, Generator};

/// The chance of each fault, on each call. With a `lose_request` of 1, the store is down.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub lose_request: f64,
    /// The call takes effect, and then fails.
    pub lose_reply: f64,
    /// A copy of a write arrives later, whether or not the first did.
    pub repeat: f64,
}

/// Counts what a simulation cares about in the store, such as views and conversions.
pub type Measure = fn(&MemoryStore) -> [i64; 2];

type Call = Arc<dyn Fn(&MemoryStore) + Send + Sync>;

/// A write that the store took.
#[derive(Clone)]
pub struct Written {
    /// The number of the link that sent it.
    pub link: usize,
    /// How much it raised the measure.
    pub gain: [i64; 2],
    call: Call,
}

/// One store and its clock, which stands still until it is moved.
pub struct World {
    clock: Arc<AtomicU64>,
    links: AtomicU64,
    measure: Measure,
    server: Mutex<Server>,
}

struct Server {
    store: MemoryStore,
    /// Every write that the store still has. A restore plays some of them to a new store.
    history: Vec<Written>,
    /// The copies of writes that are on their way, with their links.
    in_transit: Vec<(usize, Call)>,
}

impl World {
    pub fn new(measure: Measure) -> Arc<Self> {
        let clock = Arc::new(AtomicU64::new(1_700_000_000_000));
        Arc::new(Self {
            server: Mutex::new(Server {
                store: store_on(&clock),
                history: Vec::new(),
                in_transit: Vec::new(),
            }),
            clock,
            links: 0.into(),
            measure,
        })
    }

    /// A connection, with no faults at first. Links are numbered from 0.
    pub fn link(self: &Arc<Self>, seed: u64) -> Arc<Link> {
        Arc::new(Link {
            world: Arc::clone(self),
            number: self.links.fetch_add(1, SeqCst) as usize,
            faults: Mutex::new((Faults::default(), Generator::seed_from_u64(seed))),
        })
    }

    pub fn move_clock(&self, milliseconds: i64) {
        self.clock.fetch_add(milliseconds.cast_unsigned(), SeqCst);
    }

    pub fn history(&self) -> Vec<Written> {
        self.server.lock().unwrap().history.clone()
    }

    /// Takes the store back to when it had `kept` writes, and returns those that it lost. It is a
    /// new server, so no request that was on its way arrives.
    pub fn restore(&self, kept: usize) -> Vec<Written> {
        let server = &mut *self.server.lock().unwrap();
        let lost = server.history.split_off(kept);
        server.in_transit.clear();
        server.store = store_on(&self.clock);
        for written in &server.history {
            (written.call)(&server.store);
        }
        lost
    }
}

fn store_on(clock: &Arc<AtomicU64>) -> MemoryStore {
    let clock = Arc::clone(clock);
    MemoryStore::with_clock(move || UNIX_EPOCH + Duration::from_millis(clock.load(SeqCst)))
}

impl Server {
    /// Runs `first`, which does what `call` would, and notes the write.
    fn write<T>(
        &mut self,
        measure: Measure,
        (link, call): (usize, Call),
        first: impl FnOnce(&MemoryStore) -> T,
    ) -> T {
        let before = measure(&self.store);
        let reply = first(&self.store);
        let after = measure(&self.store);
        let gain = [0, 1].map(|i| after[i] - before[i]);
        self.history.push(Written { link, gain, call });
        reply
    }
}

pub struct Link {
    world: Arc<World>,
    pub number: usize,
    faults: Mutex<(Faults, Generator)>,
}

impl Link {
    pub fn set(&self, faults: Faults) {
        self.faults.lock().unwrap().0 = faults;
    }

    /// `copy` is the same as `call`, if that is a write.
    fn call<T>(
        &self,
        copy: Option<Call>,
        call: impl FnOnce(&MemoryStore) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (faults, rng) = &mut *self.faults.lock().unwrap();
        let (server, measure) = (&mut *self.world.server.lock().unwrap(), self.world.measure);
        while !server.in_transit.is_empty() && rng.random_bool(0.2) {
            let place = rng.random_range(0..server.in_transit.len());
            let (link, late) = server.in_transit.swap_remove(place);
            server.write(measure, (link, Arc::clone(&late)), |store| late(store));
        }
        let copy = copy.map(|copy| (self.number, copy));
        if rng.random_bool(faults.repeat) {
            server.in_transit.extend(copy.clone());
        }
        if rng.random_bool(faults.lose_request) {
            return Err(Error::store("the request was lost"));
        }
        let reply = match copy {
            Some(copy) => server.write(measure, copy, call),
            None => call(&server.store),
        };
        match rng.random_bool(faults.lose_reply) {
            true => Err(Error::store("the reply was lost")),
            false => reply,
        }
    }

    /// Makes a write of `message`.
    fn write<M: Clone + Send + Sync + 'static, T>(
        &self,
        name: &str,
        message: &M,
        call: impl Fn(&MemoryStore, &str, &M) -> Result<T, Error> + Copy + Send + Sync + 'static,
    ) -> Result<T, Error> {
        let (own_name, own_message) = (name.to_owned(), message.clone());
        let copy = Arc::new(move |store: &MemoryStore| drop(call(store, &own_name, &own_message)));
        self.call(Some(copy), |store| call(store, name, message))
    }
}

impl Store for Link {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.call(None, |store| store.read(name, cursor))
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.write(name, record, move |store, name, record| {
            store.append(name, cursor, record)
        })
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.write(name, batch, move |store, name, batch| {
            store.apply(name, cursor, batch)
        })
    }

    fn enroll(&self, name: &str, cursor: Cursor, offer: &Enrollment) -> Result<Record, Error> {
        self.write(name, offer, move |store, name, offer| {
            store.enroll(name, cursor, offer)
        })
    }

    fn user(&self, name: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        self.call(None, |store| store.user(name, cursor, user))
    }

    fn create_log(&self, name: &str, first: &LogCheckpoint) -> Result<(), Error> {
        self.write(name, first, |store, name, first| {
            store.create_log(name, first)
        })
    }

    fn read_log(&self, name: &str, from: Position, writer: u64) -> Result<LogPage, Error> {
        self.call(None, |store| store.read_log(name, from, writer))
    }

    fn append_log(
        &self,
        name: &str,
        read: Position,
        acknowledged: u64,
        entry: &Entry,
    ) -> Result<u64, Error> {
        self.write(name, entry, move |store, name, entry| {
            store.append_log(name, read, acknowledged, entry)
        })
    }

    fn trim_log(&self, name: &str, trim: &Trim) -> Result<(), Error> {
        self.write(name, trim, |store, name, trim| store.trim_log(name, trim))
    }
}
