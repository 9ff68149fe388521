//! The store for one process: the engine's rows in ordered maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::contract::{Store, forward_store};
use super::engine::Engine;
use super::engine::backend::{Backend, Decision, Found, Head, Key, Read, Request, Row, Write};
use super::engine::tables::{Kind, Table};
use super::time::unix_millis;
use crate::Error;
use crate::mutex::lock;

/// A store in this process's memory, for tests and simulations. Clones share it.
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{Experiment, MemoryStore};
///
/// let store = MemoryStore::new();
/// let first = Experiment::builder("headline", ["a", "b"]).open(store.clone())?;
/// let ticket = first.assign().ticket();
/// first.close()?;
///
/// let second = Experiment::builder("headline", ["a", "b"]).open(store)?;
/// second.convert(&ticket)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct MemoryStore(Arc<Engine<Memory>>);

impl MemoryStore {
    /// An empty store on the system's clock.
    pub fn new() -> Self {
        Self::with_clock(SystemTime::now)
    }

    /// An empty store on a clock of your own. A replica learns the time when it syncs.
    pub fn with_clock(clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self(Arc::new(Engine(Memory {
            clock: Box::new(clock),
            contents: Mutex::default(),
        })))
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Store for MemoryStore {
    forward_store!(this => this.0);
}

struct Memory {
    clock: Box<dyn Fn() -> SystemTime + Send + Sync>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// By kind, and then by name.
    owners: [HashMap<String, Owner>; Kind::ALL.len()],
    deleted: HashSet<u64>,
}

#[derive(Default)]
struct Owner {
    head: Head,
    tables: [Rows; Table::ALL.len()],
}

#[derive(Default)]
struct Rows {
    by_key: BTreeMap<Key, Row>,
    /// Empty if the rank is the start of the key.
    by_rank: BTreeSet<(u64, Key)>,
}

impl Backend for Memory {
    fn read(&self, request: &Request<'_>) -> Result<Found, Error> {
        Ok(self.find(&lock(&self.contents), request))
    }

    fn write<T>(
        &self,
        request: &Request<'_>,
        decide: impl Fn(Found) -> Decision<T>,
    ) -> Result<T, Error> {
        let contents = &mut *lock(&self.contents);
        let (writes, reply) = decide(self.find(contents, request))?;
        let owners = &mut contents.owners[request.kind as usize];
        for write in writes {
            match (write, owners.get_mut(request.name)) {
                (Write::Create(head), _) => {
                    owners.entry(request.name.to_owned()).or_default().head = head;
                }
                (Write::Discard(id), _) => {
                    owners.remove(request.name);
                    contents.deleted.insert(id);
                }
                (Write::Update(head), Some(owner)) => owner.head = head,
                (Write::Put(table, rows) | Write::Insert(table, rows), Some(owner)) => {
                    let stored = &mut owner.tables[table as usize];
                    rows.into_iter().for_each(|row| stored.put(table, row));
                }
                (Write::Remove(table, key), Some(owner)) => {
                    owner.tables[table as usize].remove(table, key);
                }
                (Write::Prune(table, through), Some(owner)) => {
                    owner.tables[table as usize].prune(table, through);
                }
                (_, None) => {}
            }
        }
        Ok(reply)
    }

    fn names(&self, kind: Kind) -> Result<Vec<String>, Error> {
        let owners = &lock(&self.contents).owners[kind as usize];
        Ok(owners.keys().cloned().collect())
    }

    fn sweep(&self) -> Result<bool, Error> {
        Ok(false)
    }

    fn location(&self) -> String {
        format!("{self:p}")
    }
}

impl Memory {
    fn find(&self, contents: &Contents, request: &Request<'_>) -> Found {
        let owner = contents.owners[request.kind as usize].get(request.name);
        let rows = |read| owner.map_or_else(Vec::new, |owner| owner.read(read));
        Found {
            now: unix_millis((self.clock)()),
            head: owner.map(|owner| owner.head),
            is_deleted: contents.deleted.contains(&request.id),
            rows: request.reads.iter().map(rows).collect(),
        }
    }
}

impl Owner {
    fn read(&self, read: &Read) -> Vec<Row> {
        match *read {
            Read::Get(table, ref keys) => {
                let rows = &self.tables[table as usize].by_key;
                keys.iter()
                    .filter_map(|key| rows.get(key))
                    .cloned()
                    .collect()
            }
            Read::Scan { table, from, limit } => {
                let rows = self.tables[table as usize].scan(table, from);
                rows.take(limit).cloned().collect()
            }
        }
    }
}

impl Rows {
    fn scan(&self, table: Table, from: u64) -> Box<dyn Iterator<Item = &Row> + '_> {
        if table.layout().is_ranked_by_number {
            let ranked = self.by_rank.range((from, Key::default())..);
            Box::new(ranked.map(|(_, key)| &self.by_key[key]))
        } else {
            Box::new(self.by_key.range(Key::of(from)..).map(|(_, row)| row))
        }
    }

    fn put(&mut self, table: Table, row: Row) {
        if table.layout().is_ranked_by_number {
            self.remove(table, row.key);
            self.by_rank.insert((row.rank(table), row.key));
        }
        self.by_key.insert(row.key, row);
    }

    fn remove(&mut self, table: Table, key: Key) {
        if let Some(row) = self.by_key.remove(&key) {
            self.by_rank.remove(&(row.rank(table), key));
        }
    }

    fn prune(&mut self, table: Table, through: u64) {
        let old = self
            .scan(table, 0)
            .take_while(|row| row.rank(table) <= through);
        for key in old.map(|row| row.key).collect::<Vec<_>>() {
            self.remove(table, key);
        }
    }
}
