//! All that a replica knows of its experiment, and the checkpoints that let another start from it.

use std::sync::Arc;

use serde::Serialize;
use siphasher::sip::SipHasher13;

use super::contents::{Contents, read_rest, read_whole};
use super::timekeeper::Timekeeper;
use crate::Error;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::{Change, ClockStep, PeriodRecord, encode};
use crate::experiment::serving::routing::Routing;
use crate::experiment::statistics::{self, Results};
use crate::store::{Changes, Checkpoint, Cursor, Record, Store};

/// Changes with the fields of [`Contents`] or of the statistics. A checkpoint of any other version
/// is passed over, and the state is worked out from the records and counts instead.
const CHECKPOINT_VERSION: [u8; 2] = [3, statistics::Checkpoint::VERSION];

/// The least number of periods from one checkpoint to the next.
const CHECKPOINT_PERIODS: usize = 8;

#[derive(Debug)]
pub(crate) struct State {
    pub contents: Contents,
    pub results: Results,
    pub time: Timekeeper,
    /// Whether this replica should store a checkpoint at its next chance.
    pub checkpoint_due: bool,
}

impl State {
    /// Reads the experiment called `name`, or else returns the store's time.
    pub fn load(store: &(impl Store + ?Sized), name: &str) -> Result<Result<Self, u64>, Error> {
        let first = store.read(name, Cursor::default())?;
        if first.next.records == 0 {
            return Ok(Err(first.now));
        }
        Self::from_first_page(store, name, first).map(Ok)
    }

    /// Creates the experiment. If another replica got there first, its definition stands.
    pub fn create(
        store: &dyn Store,
        name: &str,
        id: u64,
        definition: &Record,
    ) -> Result<Self, Error> {
        Self::from_first_page(store, name, store.create(name, id, definition)?)
    }

    fn from_first_page(
        store: &(impl Store + ?Sized),
        name: &str,
        first: Changes,
    ) -> Result<Self, Error> {
        let changes = read_rest(store, name, first)?;
        match &changes.checkpoint {
            None => Self::replay(&changes),
            Some(checkpoint) => match Self::resume(checkpoint, &changes) {
                Some(state) => Ok(state),
                None => Self::replay(&read_whole(store, name, changes.next.id)?),
            },
        }
    }

    /// From every record and cell of the experiment.
    pub fn replay(changes: &Changes) -> Result<Self, Error> {
        let contents = Contents::new(changes)?;
        let results = Results::new(&contents.journal);
        Ok(Self::new(contents, results, changes))
    }

    /// From a checkpoint and the changes since, unless the checkpoint will not do.
    fn resume(checkpoint: &Checkpoint, changes: &Changes) -> Option<Self> {
        let (body, sum) = checkpoint.state.0.split_last_chunk()?;
        let fields = body
            .strip_prefix(&CHECKPOINT_VERSION)
            .filter(|_| *sum == checksum(body))?;
        let (mut contents, settled): (Contents, _) = postcard::from_bytes(fields).ok()?;
        let results = Results::resume(&contents.journal, settled);
        if !can_take(&contents, &results, changes) {
            return None;
        }
        contents.update(changes).ok()?;
        Some(Self::new(contents, results, changes))
    }

    fn new(contents: Contents, results: Results, changes: &Changes) -> Self {
        let cells: Vec<_> = contents
            .cells
            .iter()
            .map(|(&cell, &counts)| (cell, counts))
            .collect();
        let mut state = Self {
            time: Timekeeper::new(&contents, changes.now),
            contents,
            results,
            checkpoint_due: false,
        };
        (state.results).update(&state.contents.journal, &cells, state.time.clock.time);
        state.settle();
        state.checkpoint_due = changes.records.len() > 2 * state.checkpoint_periods();
        state
    }

    pub fn journal(&self) -> &Journal {
        &self.contents.journal
    }

    /// Whether [`update`](Self::update) can take `changes`. If not, the state must be replayed.
    pub fn can_take(&self, changes: &Changes) -> bool {
        can_take(&self.contents, &self.results, changes)
    }

    /// Takes in a read from the bookmark.
    pub fn update(&mut self, changes: &Changes) -> Result<(), Error> {
        self.contents.update(changes)?;
        self.time.read(&self.contents, changes.now);
        (self.results).update(&self.contents.journal, &changes.cells, self.time.clock.time);
        self.settle();
        Ok(())
    }

    /// Folds the counts that are final into the statistics, and frees them.
    fn settle(&mut self) {
        let before = self.results.settled();
        if self.contents.horizon > before {
            self.results
                .settle(&self.contents.journal, self.contents.horizon);
        }
        if self.results.settled() > before {
            self.contents.drop_through(self.results.settled());
        }
    }

    /// The number of periods between checkpoints. It grows with their size, so that their cost for
    /// each period stays about the same.
    pub fn checkpoint_periods(&self) -> usize {
        CHECKPOINT_PERIODS
            .max(self.contents.cells.len() / 100)
            .next_power_of_two()
    }

    pub fn checkpoint(&self) -> Checkpoint {
        fn bytes(fields: &impl Serialize) -> Vec<u8> {
            postcard::to_extend(fields, CHECKPOINT_VERSION.to_vec())
                .expect("plain data always encodes")
        }
        let mut state = bytes(&(&self.contents, self.results.checkpoint()));
        state.extend(checksum(&state));
        Checkpoint {
            cursor: self.contents.bookmark(),
            state: Record(state),
        }
    }

    /// Where the horizon should move to, if that would settle any counts.
    pub fn horizon_due(&self) -> Option<u64> {
        let horizon = self
            .journal()
            .calendar
            .horizon(self.time.confirmed(&self.contents));
        (self.contents.first_open_slot()? <= horizon).then_some(horizon)
    }

    /// Whether it is time for a new period. An experiment with no recent views needs none.
    pub fn period_due(&self) -> bool {
        let (journal, now) = (self.journal(), self.time.clock.time);
        let start = journal.current().start;
        let is_running = journal.finished().is_none() && self.contents.first_open_slot().is_some();
        let is_over = journal.calendar.slot(start) != journal.calendar.slot(now);
        let is_early = now < start && journal.finished().is_none();
        self.time.unrecorded_step != ClockStep::None || is_early || (is_running && is_over)
    }

    /// The record of a period that starts now, with `change`.
    pub fn next_period(&self, change: Change) -> Result<Record, Error> {
        let mut record =
            (self.results).next_period(self.journal(), change, self.time.clock.time)?;
        record.clock_step = self.time.unrecorded_step;
        Ok(encode(&record))
    }

    /// `names` are those of the last routing.
    pub fn routing(&self, names: Arc<[String]>) -> Routing {
        let read = (self.contents.cursor, &self.contents.last_record);
        Routing::new(self.journal(), self.time.clock, read, names)
    }
}

/// Whether `changes` leave the settled statistics as they are.
///
/// That fails in three rare cases: a time is excluded, a replica that was out of touch for over a
/// day stores views under its old period, or a store that has lost data takes events for a slot
/// that had been settled.
fn can_take(contents: &Contents, results: &Results, changes: &Changes) -> bool {
    let journal = &contents.journal;
    // Damaged or missing records are found when the changes are taken in.
    let records = contents
        .check_last_record(changes)
        .unwrap_or_default()
        .iter();
    let mut records = records.filter_map(|record| PeriodRecord::decode(record).ok());
    let mut cells = changes.cells.iter();
    !records.any(|record| journal.is_revised_by(&record))
        && cells.all(|(cell, _)| cell.slot > results.settled() && !journal.has_dropped(cell.period))
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    SipHasher13::new().hash(bytes).to_le_bytes()
}
