//! The store for one process, and the plain statement of what every store does.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::contract::Store;
use super::counts::{Cell, Claimed, Counts};
use super::messages::{Batch, Changes, Checkpoint, Cursor, Enrollment, PAGE, Record};
use crate::Error;
use crate::mutex::lock;
use crate::store::time::unix_millis;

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
pub struct MemoryStore {
    clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
struct Contents {
    experiments: HashMap<String, Stored>,
    /// The ids of the deleted experiments.
    deleted: HashSet<u64>,
}

impl MemoryStore {
    /// An empty store on the system's clock.
    pub fn new() -> Self {
        Self::with_clock(SystemTime::now)
    }

    /// An empty store on a clock of your own. A replica learns the time when it syncs.
    pub fn with_clock(clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self {
            clock: Arc::new(clock),
            contents: Arc::default(),
        }
    }

    /// Runs `step` on an experiment, with the store to itself.
    fn with<T>(
        &self,
        experiment: &str,
        cursor: Cursor,
        step: impl FnOnce(&mut Stored) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut contents = lock(&self.contents);
        if contents.deleted.contains(&cursor.id) {
            return Err(Error::Deleted);
        }
        if let Some(stored) = contents.experiments.get_mut(experiment) {
            cursor.check(stored.head)?;
            return step(stored);
        }
        let mut stored = Stored::default();
        cursor.check(stored.head)?;
        let result = step(&mut stored);
        if stored.head.records > 0 {
            contents.experiments.insert(experiment.to_owned(), stored);
        }
        result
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
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.with(experiment, cursor, |stored| {
            Ok(stored.read(cursor, unix_millis((self.clock)())))
        })
    }

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.with(experiment, cursor, |stored| {
            if stored.head.records == cursor.records {
                stored.records.push(record.clone());
                stored.head.id = cursor.id;
                stored.head.records += 1;
            }
            Ok(())
        })
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.with(experiment, cursor, |stored| {
            stored.check_record(cursor, &batch.last_record)?;
            let last = stored.receipts.get(&batch.replica);
            let is_repeat = batch.is_repeat(last.map(|last| last.sequence), stored.horizon)?;
            match last {
                Some(last) if is_repeat => Ok(last.horizon),
                _ => Ok(stored.apply(batch)),
            }
        })
    }

    fn enroll(
        &self,
        experiment: &str,
        cursor: Cursor,
        offer: &Enrollment,
    ) -> Result<Record, Error> {
        self.with(experiment, cursor, |stored| {
            stored.check_record(cursor, &offer.last_record)?;
            if offer.cell.slot <= stored.horizon {
                return Err(Error::StoreReset);
            }
            if (stored.users.get(&offer.user)).is_none_or(|view| offer.replaces(view)) {
                stored.users.insert(offer.user, offer.view.clone());
                stored.add_views(offer.cell, 1);
            }
            Ok(stored.users[&offer.user].clone())
        })
    }

    fn user(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        self.with(experiment, cursor, |stored| {
            Ok(stored.users.get(&user).cloned())
        })
    }

    fn list(&self) -> Result<Vec<String>, Error> {
        Ok(lock(&self.contents).experiments.keys().cloned().collect())
    }

    fn delete(&self, experiment: &str) -> Result<(), Error> {
        let mut contents = lock(&self.contents);
        if let Some(stored) = contents.experiments.remove(experiment) {
            contents.deleted.insert(stored.head.id);
        }
        Ok(())
    }

    fn location(&self) -> String {
        format!("{:p}", self.contents)
    }
}

/// One experiment.
#[derive(Default)]
struct Stored {
    head: Cursor,
    horizon: u64,
    views: u64,
    records: Vec<Record>,
    checkpoint: Option<Checkpoint>,
    /// Each cell's version and totals.
    cells: HashMap<Cell, (u64, Counts)>,
    /// The cells by version.
    changed: BTreeMap<u64, Cell>,
    /// By slot and ticket.
    tickets: BTreeMap<u64, HashMap<u128, Claimed>>,
    receipts: HashMap<u64, Receipt>,
    users: HashMap<u128, Record>,
}

/// What became of a replica's last batch.
#[derive(Default)]
struct Receipt {
    sequence: u64,
    horizon: u64,
    last_slot: u64,
}

impl Stored {
    fn check_record(&self, cursor: Cursor, last: &Record) -> Result<(), Error> {
        let stored = self.records[..cursor.records as usize].last();
        if stored == Some(last) {
            Ok(())
        } else {
            Err(Error::StoreReset)
        }
    }

    fn read(&self, cursor: Cursor, now: u64) -> Changes {
        let checkpoint = self
            .checkpoint
            .as_ref()
            .filter(|_| cursor == Cursor::default());
        let cursor = checkpoint.map_or(cursor, |checkpoint| checkpoint.cursor);
        let records = self.records.iter().skip(cursor.records as usize).take(PAGE);
        let cells = self.changed.range(cursor.version + 1..).take(PAGE);
        let cells = cells.map(|(&version, cell)| (version, *cell, self.cells[cell].1));
        Changes {
            now,
            checkpoint: checkpoint.cloned(),
            horizon: self.horizon,
            views: Some(self.views),
            ..Changes::page(
                cursor,
                self.head.id,
                records.cloned().collect(),
                cells.collect(),
            )
        }
    }

    /// Adds a batch that is no repeat.
    fn apply(&mut self, batch: &Batch) -> u64 {
        let horizon = self.horizon;
        let receipt = self.receipts.entry(batch.replica).or_default();
        *receipt = Receipt {
            sequence: batch.sequence,
            horizon,
            last_slot: receipt.last_slot.max(batch.last_slot()),
        };

        for &(cell, views) in batch.views.iter().filter(|(cell, _)| cell.slot > horizon) {
            self.add_views(cell, views);
        }
        for claim in batch
            .claims
            .iter()
            .filter(|claim| claim.cell.slot > horizon)
        {
            let mut counts = self.counts(claim.cell);
            let tickets = self.tickets.entry(claim.cell.slot).or_default();
            let before = tickets.get(&claim.ticket).copied();
            if let Some(after) = counts.claim(before, claim.claimed, batch.cap) {
                tickets.insert(claim.ticket, after);
                self.set(claim.cell, counts);
            }
        }
        if batch.checkpoint.is_some() {
            self.checkpoint.clone_from(&batch.checkpoint);
        }
        if batch.horizon > horizon {
            self.horizon = batch.horizon;
            self.tickets = self.tickets.split_off(&(batch.horizon + 1));
            self.receipts
                .retain(|_, receipt| receipt.last_slot > batch.horizon);
        }
        horizon
    }

    fn counts(&self, cell: Cell) -> Counts {
        self.cells
            .get(&cell)
            .map_or_else(Counts::default, |&(_, counts)| counts)
    }

    fn add_views(&mut self, cell: Cell, views: u64) {
        let mut counts = self.counts(cell);
        counts.views += views;
        self.views += views;
        self.set(cell, counts);
    }

    /// Gives `cell` new totals and the next version.
    fn set(&mut self, cell: Cell, counts: Counts) {
        self.head.version += 1;
        if let Some((version, _)) = self.cells.insert(cell, (self.head.version, counts)) {
            self.changed.remove(&version);
        }
        self.changed.insert(self.head.version, cell);
    }
}
