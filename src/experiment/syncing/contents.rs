//! A replica's copy of what the store holds, less the counts and periods that are settled.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::PeriodRecord;
use crate::store::{Cell, Changes, Counts, Cursor, Record, Store};

/// Reads the pages that follow `first`, and returns them all as one.
pub(super) fn read_rest(
    store: &(impl Store + ?Sized),
    name: &str,
    first: Changes,
) -> Result<Changes, Error> {
    let mut all = first;
    while all.more {
        let mut page = store.read(name, all.next)?;
        all.records.append(&mut page.records);
        all.cells.append(&mut page.cells);
        all = Changes {
            checkpoint: all.checkpoint,
            records: all.records,
            cells: all.cells,
            ..page
        };
    }
    Ok(all)
}

/// Reads every record and cell of experiment `id`, passing over its checkpoint.
pub(super) fn read_whole(
    store: &(impl Store + ?Sized),
    name: &str,
    id: u64,
) -> Result<Changes, Error> {
    let start = Cursor {
        id,
        ..Cursor::default()
    };
    read_rest(store, name, store.read(name, start)?)
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub cursor: Cursor,
    pub journal: Journal,
    /// The first record, from which to create the experiment again if the store loses it.
    pub definition: Record,
    pub last_record: Record,
    pub cells: BTreeMap<Cell, Counts>,
    pub horizon: u64,
    /// The views and conversions of all cells, settled ones too.
    pub totals: (u64, u64),
    /// The store's running total of views, as [`Changes::views`] last gave it.
    running_views: Option<u64>,
}

impl Contents {
    /// From everything that the store holds of an experiment.
    pub fn new(changes: &Changes) -> Result<Self, Error> {
        let (first, rest) = changes.records.split_first().ok_or(Error::StoreReset)?;
        let mut contents = Self {
            cursor: Cursor::default(),
            journal: Journal::new(first)?,
            definition: first.clone(),
            last_record: first.clone(),
            cells: BTreeMap::new(),
            horizon: 0,
            totals: (0, 0),
            running_views: None,
        };
        contents.add(rest, changes)?;
        Ok(contents)
    }

    /// Where to read from. The last record is read again, because a store that has lost records
    /// can have been given as many others since.
    pub fn bookmark(&self) -> Cursor {
        Cursor {
            // With no records a cursor is not checked, and the id already vouches for the first.
            records: (self.cursor.records - 1).max(1),
            ..self.cursor
        }
    }

    /// Checks a read from the bookmark, and returns the records in it that are new.
    pub fn check_last_record<'a>(&self, changes: &'a Changes) -> Result<&'a [Record], Error> {
        match changes.records.split_first() {
            _ if self.cursor.records == 1 => Ok(&changes.records),
            Some((first, rest)) if *first == self.last_record => Ok(rest),
            _ => Err(Error::StoreReset),
        }
    }

    /// Takes in a read from the bookmark.
    pub fn update(&mut self, changes: &Changes) -> Result<(), Error> {
        let records = self.check_last_record(changes)?;
        let before = self.views_offset();
        self.add(records, changes)?;
        match (before, self.views_offset()) {
            // The store lost counts, and has given their versions to others that were not read.
            (Some(before), Some(after)) if before != after => Err(Error::StoreReset),
            _ => Ok(()),
        }
    }

    /// The store's running total of views, less this copy's. It stays the same as long as the copy
    /// misses nothing. It need not be 0, since an upgraded store starts its total at the upgrade.
    fn views_offset(&self) -> Option<u64> {
        Some(self.running_views?.wrapping_sub(self.totals.0))
    }

    fn add(&mut self, records: &[Record], changes: &Changes) -> Result<(), Error> {
        for record in records {
            self.journal.push(PeriodRecord::decode(record)?)?;
            // If the next record is refused, the next read starts from it.
            self.cursor.records += 1;
            self.last_record.clone_from(record);
        }
        for &(cell, new) in &changes.cells {
            let old = self.cells.entry(cell).or_default();
            if new.views < old.views {
                return Err(Error::StoreReset);
            }
            self.totals.0 += new.views - old.views;
            // A refund can take a conversion back.
            self.totals.1 = (self.totals.1 + new.conversions).saturating_sub(old.conversions);
            *old = new;
        }
        self.cursor = changes.next;
        self.horizon = changes.horizon;
        self.running_views = changes.views;
        Ok(())
    }

    /// The end of the first slot that has counts and can take more.
    pub fn first_open_slot(&self) -> Option<u64> {
        let open = self.cells.range(first_cell_after(self.horizon)..);
        open.map(|(cell, _)| cell.slot).next()
    }

    /// Frees the cells of the slots up to `settled`, and the periods that only they had used.
    pub fn drop_through(&mut self, settled: u64) {
        self.cells = self.cells.split_off(&first_cell_after(settled));
        let in_use = self.cells.keys().map(|cell| cell.period).collect();
        self.journal.drop_periods(settled, &in_use);
    }
}

fn first_cell_after(time: u64) -> Cell {
    Cell {
        slot: time + 1,
        period: 0,
        arm: 0,
    }
}
