//! Driving a store through its trait, with no `Experiment`.

use std::collections::BTreeMap;

use multiarm::experiment::store::{Batch, Cell, Claim, Claimed, Counts, Cursor, Record, Store};

use crate::support::Backend;

pub const ID: u64 = u64::MAX - 1;

/// An experiment with one record, driven through the trait.
pub struct Raw<'a> {
    pub store: &'a dyn Store,
    pub cursor: Cursor,
    pub now: u64,
}

impl<'a> Raw<'a> {
    pub fn new(backend: &'a Backend) -> Self {
        let store = &*backend.store;
        store
            .append(
                "raw",
                Cursor {
                    id: ID,
                    ..Cursor::default()
                },
                &Record(vec![0]),
            )
            .unwrap();
        let changes = store.read("raw", Cursor::default()).unwrap();
        Self {
            store,
            cursor: changes.next,
            now: changes.now,
        }
    }

    pub fn cell(&self, arm: u16) -> Cell {
        Cell {
            slot: self.now,
            period: 0,
            arm,
        }
    }

    pub fn apply(&self, batch: &Batch) -> u64 {
        self.store.apply("raw", self.cursor, batch).unwrap()
    }

    pub fn cells(&self) -> BTreeMap<Cell, Counts> {
        self.store
            .read("raw", self.cursor)
            .unwrap()
            .cells
            .into_iter()
            .collect()
    }
}

/// Views of one cell, and conversions of these tickets.
pub fn batch(
    replica: u64,
    sequence: u64,
    cell: Cell,
    views: u64,
    tickets: impl IntoIterator<Item = u64>,
) -> Batch {
    let claims = tickets
        .into_iter()
        .map(|ticket| Claim {
            cell,
            ticket: u128::from(cell.slot) << 64 | u128::from(ticket),
            item: 0,
            claimed: Claimed::new(0, false),
        })
        .collect();
    Batch {
        replica,
        sequence,
        last_record: Record(vec![0]),
        additions: vec![(cell, Counts::of_views(views))],
        claims,
        ..Batch::default()
    }
}
