//! The store for one process, and the plain statement of what every store does.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::{Batch, Cell, Changes, Counts, Cursor, PAGE, Record, Store, unix_millis};
use crate::Error;
use crate::experiment::mutex::lock;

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
    experiments: Arc<Mutex<HashMap<String, Stored>>>,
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
            experiments: Arc::default(),
        }
    }

    /// Runs `step` on an experiment and the time, with the store to itself.
    fn with<T>(
        &self,
        experiment: &str,
        cursor: Cursor,
        step: impl FnOnce(&mut Stored, u64) -> T,
    ) -> Result<T, Error> {
        let mut experiments = lock(&self.experiments);
        let stored = experiments.entry(experiment.to_owned()).or_default();
        cursor.check(stored.head)?;
        Ok(step(stored, unix_millis((self.clock)())))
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
        self.with(experiment, cursor, |stored, now| {
            let records = stored.records[cursor.records as usize..].iter().take(PAGE);
            let cells = stored.changed.range(cursor.version + 1..).take(PAGE);
            let cells = cells.map(|(&version, cell)| (version, *cell, stored.cells[cell].1));
            Changes::page(
                now,
                cursor,
                stored.head.id,
                records.cloned().collect(),
                cells.collect(),
            )
        })
    }

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.with(experiment, cursor, |stored, _| {
            if stored.head.records == cursor.records {
                stored.records.push(record.clone());
                stored.head.id = cursor.id;
                stored.head.records += 1;
            }
        })
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.with(experiment, cursor, |stored, now| stored.apply(batch, now))?
    }
}

/// One experiment.
#[derive(Default)]
struct Stored {
    head: Cursor,
    records: Vec<Record>,
    /// Each cell's version and totals.
    cells: HashMap<Cell, (u64, Counts)>,
    /// The cells by version.
    changed: BTreeMap<u64, Cell>,
    /// By slot and ticket, whether the conversion was late.
    tickets: BTreeMap<u64, HashMap<u128, bool>>,
    receipts: HashMap<u64, Receipt>,
    /// The latest slot of which a ticket or receipt has been dropped.
    forgotten: u64,
}

/// What became of a replica's last batch.
#[derive(Default)]
struct Receipt {
    sequence: u64,
    horizon: u64,
    last_slot: u64,
}

impl Stored {
    fn apply(&mut self, batch: &Batch, now: u64) -> Result<u64, Error> {
        if let Some(last) = self.receipts.get(&batch.replica)
            && batch.is_repeat(last.sequence)?
        {
            return Ok(last.horizon);
        }
        let receipt = self.receipts.entry(batch.replica).or_default();
        let horizon = now.saturating_sub(batch.retention).max(self.forgotten);
        *receipt = Receipt {
            sequence: batch.sequence,
            horizon,
            last_slot: receipt.last_slot.max(batch.last_slot()),
        };

        for &(cell, views) in batch.views.iter().filter(|(cell, _)| cell.slot > horizon) {
            self.touch(cell).views += views;
        }
        for claim in batch
            .claims
            .iter()
            .filter(|claim| claim.cell.slot > horizon)
        {
            let tickets = self.tickets.entry(claim.cell.slot).or_default();
            if let Some((conversions, late)) = claim.change(tickets.get(&claim.ticket).copied()) {
                tickets.insert(claim.ticket, claim.late);
                let counts = self.touch(claim.cell);
                counts.conversions += conversions;
                counts.late = counts.late.saturating_add_signed(late);
            }
        }
        self.forget(horizon);
        Ok(horizon)
    }

    /// Gives `cell` the next version, and returns its totals.
    fn touch(&mut self, cell: Cell) -> &mut Counts {
        let (version, counts) = self.cells.entry(cell).or_default();
        self.changed.remove(version);
        self.head.version += 1;
        *version = self.head.version;
        self.changed.insert(*version, cell);
        counts
    }

    fn forget(&mut self, horizon: u64) {
        let tickets = self.tickets.extract_if(..=horizon, |_, _| true);
        let receipts = self
            .receipts
            .extract_if(|_, receipt| receipt.last_slot <= horizon);
        let slots = tickets
            .map(|(slot, _)| slot)
            .chain(receipts.map(|(_, r)| r.last_slot));
        self.forgotten = slots.fold(self.forgotten, u64::max);
    }
}
