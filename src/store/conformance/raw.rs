//! Driving a store through its trait, with no `Experiment`.

use std::collections::BTreeMap;

use crate::store::replica::system_random;
use crate::store::{Batch, Cell, Claim, Claimed, Counts, Cursor, Record, Store};

/// A name that no test has used, with characters that a store might take for its own.
pub fn new_name() -> String {
    format!("conformance {{{:x}}}'\0%é", system_random::<u64>())
}

/// An experiment with one record, driven through the trait.
pub struct Raw<'a> {
    pub store: &'a dyn Store,
    pub name: String,
    pub cursor: Cursor,
    pub now: u64,
}

impl<'a> Raw<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self::named(store, new_name())
    }

    pub fn named(store: &'a dyn Store, name: String) -> Self {
        // Neither a double nor a signed number holds this id.
        let id = system_random::<u64>() | 1 << 63 | 1;
        let changes = store.create(&name, id, &Record(vec![0])).unwrap();
        assert_eq!(changes.next.id, id);
        Self {
            store,
            name,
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
        self.store.apply(&self.name, self.cursor, batch).unwrap()
    }

    pub fn cells(&self) -> BTreeMap<Cell, Counts> {
        self.store
            .read(&self.name, self.cursor)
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
