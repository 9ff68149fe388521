//! The store's three operations in SQL.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Params, Result, Row};

use crate::experiment::store::{Batch, Cell, Changes, Counts, Cursor, PAGE, Record};

/// One experiment's rows, within a transaction.
pub(super) struct Tables<'a> {
    connection: &'a Connection,
    /// 0, which no row has, if the experiment does not exist.
    key: i64,
    pub head: Cursor,
    forgotten: u64,
}

impl<'a> Tables<'a> {
    pub fn of(connection: &'a Connection, name: &str) -> Result<Self> {
        let mut tables = Self {
            connection,
            key: 0,
            head: Cursor::default(),
            forgotten: 0,
        };
        let query = "SELECT key, id, records, version, forgotten FROM experiments WHERE name = ?";
        let row: Option<(_, i64, _, _, _)> = tables.find(query, [name])?;
        if let Some((key, id, records, version, forgotten)) = row {
            let head = Cursor {
                id: id.cast_unsigned(),
                records,
                version,
            };
            tables = Self {
                connection,
                key,
                head,
                forgotten,
            };
        }
        Ok(tables)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.connection
            .prepare_cached(sql)?
            .execute(params)
            .map(drop)
    }

    fn find<T>(&self, sql: &str, params: impl Params) -> Result<Option<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        self.connection
            .prepare_cached(sql)?
            .query_one(params, |row| row.try_into())
            .optional()
    }

    fn page<T>(&self, sql: &str, from: u64, parse: fn(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.connection
            .prepare_cached(sql)?
            .query_map((self.key, from), parse)?
            .take(PAGE)
            .collect()
    }

    pub fn read(&self, cursor: Cursor, now: u64) -> Result<Changes> {
        let records = self.page(
            "SELECT bytes FROM records WHERE experiment = ? AND number >= ? ORDER BY number",
            cursor.records,
            |row| row.get(0).map(Record),
        )?;
        let cells = self.page(
            "SELECT version, slot, period, arm, views, conversions, late FROM cells
             INDEXED BY cells_by_version WHERE experiment = ? AND version > ? ORDER BY version",
            cursor.version,
            |row| {
                let (version, slot, period, arm, views, conversions, late) = row.try_into()?;
                Ok((
                    version,
                    Cell { slot, period, arm },
                    Counts {
                        views,
                        conversions,
                        late,
                    },
                ))
            },
        )?;
        Ok(Changes::page(now, cursor, self.head.id, records, cells))
    }

    pub fn append(&mut self, name: &str, cursor: Cursor, record: &Record) -> Result<()> {
        if self.head.records != cursor.records {
            return Ok(());
        }
        if cursor.records == 0 {
            let id = cursor.id.cast_signed();
            self.execute(
                "INSERT INTO experiments (name, id) VALUES (?, ?)",
                (name, id),
            )?;
            self.key = self.connection.last_insert_rowid();
        }
        self.execute(
            "INSERT INTO records VALUES (?, ?, ?)",
            (self.key, cursor.records, &record.0),
        )?;
        self.execute(
            "UPDATE experiments SET records = records + 1 WHERE key = ?",
            [self.key],
        )
    }

    /// The sequence number and the horizon of the replica's last batch.
    pub fn receipt(&self, replica: u64) -> Result<Option<(u64, u64)>> {
        let query = "SELECT sequence, horizon FROM receipts WHERE experiment = ? AND replica = ?";
        self.find(query, (self.key, replica.cast_signed()))
    }

    /// Adds a batch that is no repeat.
    pub fn apply(&mut self, batch: &Batch, now: u64) -> Result<u64> {
        let replica = batch.replica.cast_signed();
        let horizon = now.saturating_sub(batch.retention).max(self.forgotten);
        self.execute(
            "INSERT INTO receipts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
             SET sequence = ?3, horizon = ?4, last_slot = max(last_slot, ?5)",
            (
                self.key,
                replica,
                batch.sequence,
                horizon,
                batch.last_slot(),
            ),
        )?;

        let mut added: BTreeMap<Cell, (u64, u64, i64)> = BTreeMap::new();
        for &(cell, views) in batch.views.iter().filter(|(cell, _)| cell.slot > horizon) {
            added.entry(cell).or_default().0 += views;
        }
        let connection = self.connection;
        let mut recall = connection.prepare_cached(
            "SELECT late FROM tickets WHERE experiment = ? AND slot = ? AND ticket = ?",
        )?;
        let mut remember = connection.prepare_cached("REPLACE INTO tickets VALUES (?, ?, ?, ?)")?;
        for claim in batch
            .claims
            .iter()
            .filter(|claim| claim.cell.slot > horizon)
        {
            let (slot, ticket) = (claim.cell.slot, claim.ticket.to_be_bytes());
            let was_late = recall
                .query_one((self.key, slot, ticket), |row| row.get(0))
                .optional()?;
            if let Some((conversions, late)) = claim.change(was_late) {
                remember.execute((self.key, slot, ticket, claim.late))?;
                let sums = added.entry(claim.cell).or_default();
                *sums = (sums.0, sums.1 + conversions, sums.2 + late);
            }
        }
        for (Cell { slot, period, arm }, (views, conversions, late)) in added {
            self.head.version += 1;
            self.execute(
                "INSERT INTO cells VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
                 SET views = views + ?5, conversions = conversions + ?6, late = late + ?7,
                     version = ?8",
                (
                    self.key,
                    slot,
                    period,
                    arm,
                    views,
                    conversions,
                    late,
                    self.head.version,
                ),
            )?;
        }

        self.forget(horizon)?;
        self.execute(
            "UPDATE experiments SET version = ?, forgotten = ? WHERE key = ?",
            (self.head.version, self.forgotten, self.key),
        )?;
        Ok(horizon)
    }

    fn forget(&mut self, horizon: u64) -> Result<()> {
        for (table, slot) in [("tickets", "slot"), ("receipts", "last_slot")] {
            let rows = format!("FROM {table} WHERE experiment = ? AND {slot} <= ?");
            let latest = self.find(&format!("SELECT max({slot}) {rows}"), (self.key, horizon))?;
            if let Some((Some(latest),)) = latest {
                self.forgotten = self.forgotten.max(latest);
                self.execute(&format!("DELETE {rows}"), (self.key, horizon))?;
            }
        }
        Ok(())
    }
}
