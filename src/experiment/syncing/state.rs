//! All that a replica has read from the store.

use std::time::Instant;

use crate::Error;
use crate::experiment::definition::journal::{Change, Entry, Journal, encode};
use crate::experiment::serving::desk::Clock;
use crate::experiment::statistics::Results;
use crate::experiment::store::{Changes, Cursor, Record, Store};

/// Reads everything after `cursor`, however many pages it takes.
pub(crate) fn read_all(
    store: &dyn Store,
    name: &str,
    cursor: Cursor,
) -> Result<(Changes, Clock), Error> {
    let mut all = store.read(name, cursor)?;
    while all.more {
        let page = store.read(name, all.next)?;
        all.records.extend(page.records);
        all.cells.extend(page.cells);
        (all.now, all.next, all.more) = (page.now, page.next, page.more);
    }
    let clock = Clock {
        store_time: all.now,
        seen: Instant::now(),
    };
    Ok((all, clock))
}

#[derive(Debug)]
pub(crate) struct State {
    pub cursor: Cursor,
    pub clock: Clock,
    pub journal: Journal,
    pub results: Results,
    /// The last record, unless it is the first, which the cursor's id stands for.
    last: Option<Record>,
}

impl State {
    /// From everything that the store holds of an experiment.
    pub fn new(changes: &Changes, clock: Clock) -> Result<Self, Error> {
        let (first, rest) = changes.records.split_first().ok_or(Error::StoreReset)?;
        let journal = Journal::new(first)?;
        let results = Results::new(&journal);
        let mut state = Self {
            cursor: Cursor::default(),
            clock,
            journal,
            results,
            last: None,
        };
        state.absorb(rest, changes, clock)?;
        Ok(state)
    }

    pub fn update(&mut self, changes: &Changes, clock: Clock) -> Result<(), Error> {
        self.absorb(&changes.records, changes, clock)
    }

    /// Where to read from, and the record that must come first. It is read again because a
    /// restored store can have grown as many records as it lost, but different ones.
    pub fn bookmark(&self) -> (Cursor, Option<Record>) {
        let records = self.cursor.records - u64::from(self.last.is_some());
        (
            Cursor {
                records,
                ..self.cursor
            },
            self.last.clone(),
        )
    }

    fn absorb(&mut self, records: &[Record], changes: &Changes, clock: Clock) -> Result<(), Error> {
        for record in records {
            self.journal.push(record)?;
            // If the next record is refused, the next read starts from it.
            self.cursor.records += 1;
            self.last = Some(record.clone());
        }
        self.results
            .update(&self.journal, &changes.cells, changes.now)?;
        (self.cursor, self.clock) = (changes.next, clock);
        Ok(())
    }

    pub fn period_is_over(&self) -> bool {
        !self
            .journal
            .calendar
            .same_period(self.journal.current().start, self.clock.store_time)
    }

    /// The record of a period that starts now, with `change`.
    pub fn next_period(&self, change: Change) -> Result<Record, Error> {
        let weights = self
            .results
            .weights(&self.journal, &self.journal.active_after(&change)?)?;
        Ok(encode(&Entry {
            start: self.clock.store_time,
            change,
            weights,
        }))
    }
}
