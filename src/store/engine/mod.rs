//! The rules of [`Store`], written once over a [`Backend`] that only keeps rows.

pub(super) mod backend;
mod experiments;
mod logs;
mod rows;
pub(super) mod tables;

use self::backend::{Backend, Found, Read, Request, Row, Write};
use self::tables::{Kind, Table};
use super::contract::Store;
use super::logs::{Entry, LogCheckpoint, LogPage, Position, Trim};
use super::messages::{Batch, Changes, Cursor, Enrollment, Record};
use crate::Error;

#[derive(Clone)]
pub(super) struct Engine<B>(pub B);

impl<B: Backend> Store for Engine<B> {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        experiments::read(&self.0, name, cursor)
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        experiments::append(&self.0, name, cursor, record)
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        let (horizon, stored) = experiments::apply(&self.0, name, cursor, batch)?;
        if batch.horizon > horizon {
            for table in [Table::Tickets, Table::Receipts] {
                self.finish_pruning(name, cursor.id, table, stored);
            }
        }
        Ok(horizon)
    }

    fn enroll(&self, name: &str, cursor: Cursor, offer: &Enrollment) -> Result<Record, Error> {
        experiments::enroll(&self.0, name, cursor, offer)
    }

    fn user(&self, name: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        experiments::user(&self.0, name, cursor, user)
    }

    fn forget(&self, name: &str, cursor: Cursor, user: u128) -> Result<(), Error> {
        experiments::forget(&self.0, name, cursor, user)
    }

    fn list(&self) -> Result<Vec<String>, Error> {
        self.0.names(Kind::Experiment)
    }

    fn delete(&self, name: &str) -> Result<(), Error> {
        self.discard(Kind::Experiment, name)
    }

    fn create_log(&self, name: &str, first: &LogCheckpoint) -> Result<(), Error> {
        logs::create(&self.0, name, first)
    }

    fn read_log(&self, name: &str, from: Position, writer: u64) -> Result<LogPage, Error> {
        logs::read(&self.0, name, from, writer)
    }

    fn append_log(
        &self,
        name: &str,
        read: Position,
        acknowledged: u64,
        entry: &Entry,
    ) -> Result<u64, Error> {
        logs::append(&self.0, name, read, acknowledged, entry)
    }

    fn trim_log(&self, name: &str, trim: &Trim) -> Result<(), Error> {
        if let Some(last) = logs::trim(&self.0, name, trim)? {
            self.finish_pruning(name, trim.checkpoint.at.id, Table::Entries, last);
        }
        Ok(())
    }

    fn list_logs(&self) -> Result<Vec<String>, Error> {
        self.0.names(Kind::Log)
    }

    fn delete_log(&self, name: &str) -> Result<(), Error> {
        self.discard(Kind::Log, name)
    }

    fn location(&self) -> String {
        self.0.location()
    }
}

impl<B: Backend> Engine<B> {
    /// The name is gone after the first transaction. If the sweeping is cut short, the next
    /// deletion finishes it.
    fn discard(&self, kind: Kind, name: &str) -> Result<(), Error> {
        self.0.write(&request(kind, name, 0, &[]), |found| {
            let discard = found.head.map(|head| Write::Discard(head.id));
            Ok((discard.into_iter().collect(), ()))
        })?;
        while self.0.sweep()? {}
        Ok(())
    }

    /// Removes the rows that one step of pruning has left. This only frees room, so after a failure
    /// they can wait for the next time.
    fn finish_pruning(&self, name: &str, id: u64, table: Table, through: u64) {
        let (from, limit) = (0, 1);
        let reads = [Read::Scan { table, from, limit }];
        let request = request(table.layout().kind, name, id, &reads);
        let has_old_rows = |found: &Found| {
            let is_old = |row: &Row| row.rank(table) <= through;
            found.head.is_some_and(|head| head.id == id) && found.rows[0].iter().any(is_old)
        };
        let prune = |found: Found| {
            let prune = has_old_rows(&found).then_some(Write::Prune(table, through));
            Ok((prune.into_iter().collect(), ()))
        };
        while self
            .0
            .read(&request)
            .is_ok_and(|found| has_old_rows(&found))
            && self.0.write(&request, prune).is_ok()
        {}
    }
}

fn request<'a>(kind: Kind, name: &'a str, id: u64, reads: &'a [Read]) -> Request<'a> {
    Request {
        kind,
        name,
        id,
        reads,
    }
}

impl Found {
    /// The rows of each of the request's `N` reads.
    fn into_rows<const N: usize>(self) -> [Vec<Row>; N] {
        let mut rows = self.rows.into_iter();
        std::array::from_fn(|_| rows.next().unwrap_or_default())
    }
}
