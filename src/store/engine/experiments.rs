//! The rules for experiments: records, batches, the horizon and users.

use std::collections::BTreeMap;

use super::backend::{Backend, Found, Head, Key, Read, Request, Row, Write};
use super::rows::{cell_key, cell_row, claims_row, parse_cell, parse_claims};
use super::tables::{Kind, Table};
use crate::Error;
use crate::store::counts::{Cell, Claim, Claims, Counts};
use crate::store::messages::{Batch, Changes, Checkpoint, Cursor, Enrollment, PAGE, Record};

/// An experiment's head. One that does not exist has all zeros.
struct Stored {
    cursor: Cursor,
    horizon: u64,
    views: u64,
}

impl Stored {
    /// Fails unless the experiment still has all that `cursor` has read.
    fn check(found: &Found, cursor: Cursor) -> Result<Self, Error> {
        if found.is_deleted {
            return Err(Error::Deleted);
        }
        let Head { id, numbers } = found.head.unwrap_or_default();
        let [records, version, horizon, views, _] = numbers;
        let stored = Self {
            cursor: Cursor {
                id,
                records,
                version,
            },
            horizon,
            views,
        };
        cursor.check(stored.cursor).map(|()| stored)
    }

    fn head(&self) -> Head {
        let Self { cursor, .. } = self;
        Head {
            id: cursor.id,
            numbers: [cursor.records, cursor.version, self.horizon, self.views, 0],
        }
    }

    /// Gives each cell that has changed the next version.
    fn put_cells(&mut self, cells: impl IntoIterator<Item = (Cell, Counts)>) -> Write {
        let rows = cells.into_iter().map(|(cell, counts)| {
            self.cursor.version += 1;
            cell_row(self.cursor.version, cell, counts)
        });
        Write::Put(Table::Cells, rows.collect())
    }
}

fn request<'a>(name: &'a str, cursor: Cursor, reads: &'a [Read]) -> Request<'a> {
    super::request(Kind::Experiment, name, cursor.id, reads)
}

fn last_record(cursor: Cursor) -> Read {
    let key = cursor.records.checked_sub(1).map(Key::of);
    Read::Get(Table::Records, key.into_iter().collect())
}

fn check_last_record(rows: &[Row], expected: &Record) -> Result<(), Error> {
    match rows {
        [row] if row.bytes == expected.0 => Ok(()),
        _ => Err(Error::StoreReset),
    }
}

pub(super) fn read(backend: &impl Backend, name: &str, cursor: Cursor) -> Result<Changes, Error> {
    if cursor != Cursor::default() {
        return read_from(backend, name, cursor);
    }
    let reads = [Read::Get(Table::Checkpoints, vec![Key::default()])];
    let found = backend.read(&request(name, cursor, &reads))?;
    let Some(Head { id, .. }) = found.head else {
        return Ok(Changes {
            now: found.now,
            views: Some(0),
            ..Changes::default()
        });
    };
    let [mut rows] = found.into_rows();
    let Some(Row { numbers, bytes, .. }) = rows.pop() else {
        return read_from(backend, name, cursor);
    };
    let checkpoint = Checkpoint {
        cursor: Cursor {
            id,
            records: numbers[0],
            version: numbers[1],
        },
        state: Record(bytes),
    };
    match read_from(backend, name, checkpoint.cursor) {
        // The experiment was deleted or restored between the two reads.
        Err(Error::Deleted | Error::StoreReset) => read_from(backend, name, cursor),
        changes => Ok(Changes {
            checkpoint: Some(checkpoint),
            ..changes?
        }),
    }
}

fn read_from(backend: &impl Backend, name: &str, cursor: Cursor) -> Result<Changes, Error> {
    let reads = [
        (Table::Records, cursor.records),
        (Table::Cells, cursor.version + 1),
    ];
    let limit = PAGE;
    let reads = reads.map(|(table, from)| Read::Scan { table, from, limit });
    let found = backend.read(&request(name, cursor, &reads))?;
    let (stored, now) = (Stored::check(&found, cursor)?, found.now);
    let [records, cells] = found.into_rows();
    let records = records.into_iter().map(|row| Record(row.bytes)).collect();
    let cells = cells.iter().map(parse_cell).collect();
    Ok(Changes {
        now,
        horizon: stored.horizon,
        views: Some(stored.views),
        ..Changes::page(cursor, stored.cursor.id, records, cells)
    })
}

pub(super) fn append(
    backend: &impl Backend,
    name: &str,
    cursor: Cursor,
    record: &Record,
) -> Result<(), Error> {
    backend.write(&request(name, cursor, &[]), |found| {
        let mut stored = Stored::check(&found, cursor)?;
        if stored.cursor.records != cursor.records {
            return Ok((Vec::new(), ()));
        }
        stored.cursor.id = cursor.id;
        stored.cursor.records += 1;
        let head = match found.head {
            None => Write::Create(stored.head()),
            Some(_) => Write::Update(stored.head()),
        };
        let row = Row::new(Key::of(cursor.records), &[], &record.0);
        Ok((vec![head, Write::Insert(Table::Records, vec![row])], ()))
    })
}

/// Returns the horizon for the caller, and the one that the experiment now has.
pub(super) fn apply(
    backend: &impl Backend,
    name: &str,
    cursor: Cursor,
    batch: &Batch,
) -> Result<(u64, u64), Error> {
    let events = Events::new(batch);
    let replica = Key::of(batch.replica);
    let reads = [
        last_record(cursor),
        Read::Get(Table::Receipts, vec![replica]),
        Read::Get(Table::Cells, events.cell_keys()),
        Read::Get(Table::Tickets, events.by_view().map(ticket_key).collect()),
    ];
    backend.write(&request(name, cursor, &reads), |found| {
        let mut stored = Stored::check(&found, cursor)?;
        let horizon = stored.horizon;
        let [record, receipt, cells, tickets] = found.into_rows();
        check_last_record(&record, &batch.last_record)?;
        let receipt = receipt.first().map(|row| row.numbers);
        let [last_slot, _, last_horizon, ..] = receipt.unwrap_or_default();
        if batch.is_repeat(receipt.map(|[_, sequence, ..]| sequence), horizon)? {
            return Ok((Vec::new(), (last_horizon, horizon)));
        }

        let receipt = [last_slot.max(batch.last_slot()), batch.sequence, horizon];
        let receipt = Row::new(replica, &receipt, &[]);
        let mut writes = vec![Write::Put(Table::Receipts, vec![receipt])];
        writes.extend(events.add(&mut stored, &cells, &tickets)?);
        if let Some(Checkpoint { cursor, state }) = &batch.checkpoint {
            let row = Row::new(Key::default(), &[cursor.records, cursor.version], &state.0);
            writes.push(Write::Put(Table::Checkpoints, vec![row]));
        }
        if batch.horizon > horizon {
            stored.horizon = batch.horizon;
            let tables = [Table::Tickets, Table::Receipts];
            writes.extend(tables.map(|table| Write::Prune(table, batch.horizon)));
        }
        writes.push(Write::Update(stored.head()));
        Ok((writes, (horizon, stored.horizon)))
    })
}

/// A batch's events, with its claims in the order of their keys.
struct Events<'a> {
    batch: &'a Batch,
    claims: Vec<&'a Claim>,
}

impl<'a> Events<'a> {
    fn new(batch: &'a Batch) -> Self {
        let mut claims: Vec<_> = batch.claims.iter().collect();
        claims.sort_unstable_by_key(|claim| (claim.cell.slot, claim.ticket));
        Self { batch, claims }
    }

    /// The claims of each view.
    fn by_view(&self) -> impl Iterator<Item = &[&'a Claim]> {
        (self.claims).chunk_by(|a, b| (a.cell.slot, a.ticket) == (b.cell.slot, b.ticket))
    }

    fn cell_keys(&self) -> Vec<Key> {
        let added = self.batch.additions.iter().map(|&(cell, _)| cell);
        let mut cells: Vec<_> = added
            .chain(self.claims.iter().map(|claim| claim.cell))
            .collect();
        cells.sort_unstable();
        cells.dedup();
        cells.into_iter().map(cell_key).collect()
    }

    /// Adds the events after the horizon to the stored `cells` and `tickets`.
    fn add(
        &self,
        stored: &mut Stored,
        cells: &[Row],
        tickets: &[Row],
    ) -> Result<[Write; 3], Error> {
        // Each cell's totals, and whether they have changed.
        let cells = cells.iter().map(parse_cell);
        let mut cells: BTreeMap<_, _> = cells
            .map(|(_, cell, counts)| (cell, (counts, false)))
            .collect();
        for &(cell, addition) in &self.batch.additions {
            if cell.slot > stored.horizon && addition != Counts::default() {
                let (counts, is_changed) = cells.entry(cell).or_default();
                counts.add(addition);
                *is_changed = true;
                stored.views += addition.views;
            }
        }

        let mut tickets = tickets.iter().peekable();
        let (mut new, mut raised) = (Vec::with_capacity(self.claims.len()), Vec::new());
        for claims in self.by_view() {
            let (key, cell) = (ticket_key(claims), claims[0].cell);
            let kept = tickets.next_if(|row| row.key == key);
            if cell.slot <= stored.horizon {
                continue;
            }
            let rows = if kept.is_some() {
                &mut raised
            } else {
                &mut new
            };
            let mut kept = kept.map_or_else(|| Ok(Claims::default()), parse_claims)?;
            let (counts, is_changed) = cells.entry(cell).or_default();
            let before = *counts;
            if counts.claim(&mut kept, claims.iter().copied(), self.batch.cap) {
                rows.push(claims_row(key, &kept));
                *is_changed |= *counts != before;
            }
        }

        let changed = cells.into_iter().filter(|(_, (_, is_changed))| *is_changed);
        let cells = stored.put_cells(changed.map(|(cell, (counts, _))| (cell, counts)));
        Ok([
            cells,
            Write::Insert(Table::Tickets, new),
            Write::Put(Table::Tickets, raised),
        ])
    }
}

fn ticket_key(claims: &[&Claim]) -> Key {
    Key::with_id(claims[0].cell.slot, claims[0].ticket)
}

pub(super) fn enroll(
    backend: &impl Backend,
    name: &str,
    cursor: Cursor,
    offer: &Enrollment,
) -> Result<Record, Error> {
    let user = Key::with_id(0, offer.user);
    let reads = [
        last_record(cursor),
        Read::Get(Table::Users, vec![user]),
        Read::Get(Table::Cells, offer.cell.map(cell_key).into_iter().collect()),
    ];
    // Returns the head, the view that the user is to keep if they have one, and the cell's row.
    let check = |found: Found| {
        let stored = Stored::check(&found, cursor)?;
        let [record, mut view, mut cell] = found.into_rows();
        check_last_record(&record, &offer.last_record)?;
        if offer.cell.is_some_and(|cell| cell.slot <= stored.horizon) {
            return Err(Error::StoreReset);
        }
        let view = view.pop().map(|row| Record(row.bytes));
        Ok((
            stored,
            view.filter(|view| !offer.replaces(view)),
            cell.pop(),
        ))
    };

    // A user who returns, as most do, takes no lock and needs no room.
    if let (_, Some(view), _) = check(backend.read(&request(name, cursor, &reads[..2]))?)? {
        return Ok(view);
    }
    backend.write(&request(name, cursor, &reads), |found| {
        let (mut stored, view, row) = check(found)?;
        if let Some(view) = view {
            return Ok((Vec::new(), view));
        }
        let view = Row::new(user, &[], &offer.view.0);
        let mut writes = vec![Write::Put(Table::Users, vec![view])];
        if let Some(cell) = offer.cell {
            let (.., mut counts) = parse_cell(&row.unwrap_or_default());
            counts.add(Counts::of_views(1));
            stored.views += 1;
            writes.push(stored.put_cells([(cell, counts)]));
            writes.push(Write::Update(stored.head()));
        }
        Ok((writes, offer.view.clone()))
    })
}

pub(super) fn user(
    backend: &impl Backend,
    name: &str,
    cursor: Cursor,
    user: u128,
) -> Result<Option<Record>, Error> {
    let reads = [Read::Get(Table::Users, vec![Key::with_id(0, user)])];
    let found = backend.read(&request(name, cursor, &reads))?;
    Stored::check(&found, cursor)?;
    let [mut view] = found.into_rows();
    Ok(view.pop().map(|row| Record(row.bytes)))
}

pub(super) fn forget(
    backend: &impl Backend,
    name: &str,
    cursor: Cursor,
    user: u128,
) -> Result<(), Error> {
    backend.write(&request(name, cursor, &[]), |found| {
        Stored::check(&found, cursor)?;
        Ok((vec![Write::Remove(Table::Users, Key::with_id(0, user))], ()))
    })
}
