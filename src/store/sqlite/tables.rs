//! The store's operations in SQL.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params_from_iter};

use crate::store::counts::{Cell, Claimed, Counts};
use crate::store::messages::{Batch, Changes, Checkpoint, Claim, Cursor, Enrollment, PAGE, Record};

pub(super) fn names(connection: &Connection) -> Result<Vec<String>> {
    let mut query = connection.prepare_cached("SELECT name FROM experiments")?;
    query.query_map([], |row| row.get(0))?.collect()
}

/// One experiment's rows, within a transaction.
pub(super) struct Tables<'a> {
    connection: &'a Connection,
    /// 0, which no row has, if the experiment does not exist.
    key: i64,
    pub head: Cursor,
    pub horizon: u64,
    views: u64,
}

impl<'a> Tables<'a> {
    pub fn of(connection: &'a Connection, name: &str) -> Result<Self> {
        let query =
            "SELECT key, id, records, version, horizon, views FROM experiments WHERE name = ?";
        let row = connection
            .prepare_cached(query)?
            .query_one([name], |row| row.try_into());
        let (key, id, records, version, horizon, views) = row.optional()?.unwrap_or_default();
        let id = i64::cast_unsigned(id);
        Ok(Self {
            connection,
            key,
            head: Cursor {
                id,
                records,
                version,
            },
            horizon,
            views,
        })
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

    pub fn is_deleted(&self, id: u64) -> Result<bool> {
        let found = self.find::<(i64,)>("SELECT id FROM deleted WHERE id = ?", [id.cast_signed()]);
        Ok(found?.is_some())
    }

    /// Whether `record` is the last of the cursor's records.
    pub fn has_last(&self, cursor: Cursor, record: &Record) -> Result<bool> {
        let query = "SELECT bytes = ? FROM records WHERE experiment = ? AND number = ? - 1";
        Ok(self.find(query, (&record.0, self.key, cursor.records))? == Some((true,)))
    }

    pub fn read(&self, cursor: Cursor, now: u64) -> Result<Changes> {
        let checkpoint = if cursor == Cursor::default() {
            self.checkpoint()?
        } else {
            None
        };
        let cursor = checkpoint
            .as_ref()
            .map_or(cursor, |checkpoint| checkpoint.cursor);
        let records = self.page(
            "SELECT bytes FROM records WHERE experiment = ? AND number >= ? ORDER BY number",
            cursor.records,
            |row| row.get(0).map(Record),
        )?;
        let cells = self.page(
            "SELECT views, conversions, late, value, capped, squares, cubes, full_value,
                    full_squares, version, slot, period, arm
             FROM cells INDEXED BY cells_by_version
             WHERE experiment = ? AND version > ? ORDER BY version",
            cursor.version,
            |row| {
                let (slot, period, arm) = (row.get(10)?, row.get(11)?, row.get(12)?);
                Ok((row.get(9)?, Cell { slot, period, arm }, counts(row)?))
            },
        )?;
        Ok(Changes {
            now,
            checkpoint,
            horizon: self.horizon,
            views: Some(self.views),
            ..Changes::page(cursor, self.head.id, records, cells)
        })
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let query = "SELECT records, version, state FROM checkpoints WHERE experiment = ?";
        let id = self.head.id;
        Ok(self
            .find(query, [self.key])?
            .map(|(records, version, state)| Checkpoint {
                cursor: Cursor {
                    id,
                    records,
                    version,
                },
                state: Record(state),
            }))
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
    pub fn apply(&mut self, batch: &Batch) -> Result<u64> {
        let (replica, horizon) = (batch.replica.cast_signed(), self.horizon);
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

        let mut cells: BTreeMap<Cell, (u64, Vec<&Claim>)> = BTreeMap::new();
        for &(cell, views) in &batch.views {
            cells.entry(cell).or_default().0 += views;
        }
        for claim in &batch.claims {
            cells.entry(claim.cell).or_default().1.push(claim);
        }
        for (cell, (views, claims)) in cells.into_iter().filter(|(cell, _)| cell.slot > horizon) {
            self.add(cell, views, &claims, batch.cap)?;
        }

        if let Some(Checkpoint { cursor, state }) = &batch.checkpoint {
            let row = (self.key, cursor.records, cursor.version, &state.0);
            self.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", row)?;
        }
        if batch.horizon > horizon {
            self.horizon = batch.horizon;
            let old = (self.key, self.horizon);
            self.execute(
                "DELETE FROM tickets WHERE experiment = ? AND slot <= ?",
                old,
            )?;
            self.execute(
                "DELETE FROM receipts WHERE experiment = ? AND last_slot <= ?",
                old,
            )?;
        }
        self.save_head().map(|()| horizon)
    }

    fn add(&mut self, cell: Cell, views: u64, claims: &[&Claim], cap: u64) -> Result<()> {
        let key = [
            self.key.cast_unsigned(),
            cell.slot,
            cell.period.into(),
            cell.arm.into(),
        ];
        let mut query = self.connection.prepare_cached(
            "SELECT views, conversions, late, value, capped, squares, cubes, full_value, full_squares
             FROM cells WHERE experiment = ? AND slot = ? AND period = ? AND arm = ?",
        )?;
        let before = query.query_one(key, counts).optional()?.unwrap_or_default();
        let mut after = before;
        after.views += views;
        self.views += views;
        self.claim(&mut after, claims, cap)?;
        if after == before {
            return Ok(());
        }
        self.head.version += 1;
        let row = key
            .into_iter()
            .chain([self.head.version])
            .chain(after.to_array());
        self.execute(
            "REPLACE INTO cells (experiment, slot, period, arm, version, views, conversions, late,
                                 value, capped, squares, cubes, full_value, full_squares)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params_from_iter(row),
        )
    }

    /// Remembers the tickets of one cell's `claims`, and adds what is new in them to its `counts`.
    fn claim(&self, counts: &mut Counts, claims: &[&Claim], cap: u64) -> Result<()> {
        let mut recall = self.connection.prepare_cached(
            "SELECT iif(late, NULL, in_window), at_any_time FROM tickets
             WHERE experiment = ? AND slot = ? AND ticket = ?",
        )?;
        let mut remember =
            (self.connection).prepare_cached("REPLACE INTO tickets VALUES (?, ?, ?, ?, ?, ?)")?;
        for claim in claims {
            let (slot, ticket) = (claim.cell.slot, claim.ticket.to_be_bytes());
            let before = recall.query_one((self.key, slot, ticket), |row| {
                let (in_window, at_any_time) = row.try_into()?;
                Ok(Claimed {
                    in_window,
                    at_any_time,
                })
            });
            if let Some(after) = counts.claim(before.optional()?, claim.claimed, cap) {
                let (late, in_window) = (after.in_window.is_none(), after.in_window.unwrap_or(0));
                remember.execute((self.key, slot, ticket, late, in_window, after.at_any_time))?;
            }
        }
        Ok(())
    }

    fn save_head(&self) -> Result<()> {
        self.execute(
            "UPDATE experiments SET version = ?, horizon = ?, views = ? WHERE key = ?",
            (self.head.version, self.horizon, self.views, self.key),
        )
    }

    pub fn user(&self, user: u128) -> Result<Option<Record>> {
        let query = "SELECT view FROM users WHERE experiment = ? AND user = ?";
        let view = self.find(query, (self.key, user.to_be_bytes()))?;
        Ok(view.map(|(view,)| Record(view)))
    }

    /// Keeps the offered view, and counts it.
    pub fn enroll(&mut self, offer: &Enrollment) -> Result<()> {
        let row = (self.key, offer.user.to_be_bytes(), &offer.view.0);
        self.execute("REPLACE INTO users VALUES (?, ?, ?)", row)?;
        self.add(offer.cell, 1, &[], 0)?;
        self.save_head()
    }

    /// Triggers delete the rest, and note the id.
    pub fn delete(&self) -> Result<()> {
        self.execute("DELETE FROM experiments WHERE key = ?", [self.key])
    }
}

/// The totals in the first nine columns of `row`.
fn counts(row: &Row<'_>) -> Result<Counts> {
    let mut totals = [0; 9];
    for (column, total) in totals.iter_mut().enumerate() {
        *total = row.get(column)?;
    }
    Ok(Counts::from_array(totals))
}
