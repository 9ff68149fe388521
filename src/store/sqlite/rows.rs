//! The engine's reads and writes in SQL. Numbers are stored as signed, bit for bit.

use std::sync::LazyLock;
use std::time::SystemTime;

use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Result, Statement, params_from_iter};

use crate::store::engine::backend::{CHUNK, Found, Head, Key, Read, Request, Row, Write};
use crate::store::engine::tables::{Kind, Table};
use crate::store::time::unix_millis;

/// The statements on one table. The first parameter of each is the owner's key.
struct Statements {
    get: String,
    scan: String,
    put: String,
    remove: String,
    /// The keys of the rows to prune.
    oldest: String,
}

static STATEMENTS: LazyLock<[Statements; Table::ALL.len()]> = LazyLock::new(|| {
    Table::ALL.map(|table| {
        let layout = table.layout();
        let (name, owner, rank) = (layout.name, layout.kind.owner_column(), layout.rank());
        let columns = layout.columns().collect::<Vec<_>>().join(", ");
        let key: Vec<_> = [owner].into_iter().chain(layout.key_columns()).collect();
        let (has_key, key) = (key.join(" = ? AND ") + " = ?", key.join(", "));
        let values = ", ?".repeat(layout.columns().count());
        // With no statistics, SQLite would rather sort all of an experiment's cells.
        let index = match table {
            Table::Cells => "INDEXED BY cells_by_version",
            _ => "",
        };
        Statements {
            get: format!("SELECT {columns} FROM {name} WHERE {has_key}"),
            scan: format!(
                "SELECT {columns} FROM {name} {index}
                 WHERE {owner} = ? AND {rank} >= ? ORDER BY {rank}"
            ),
            put: format!("REPLACE INTO {name} ({owner}, {columns}) VALUES (?{values})"),
            remove: format!("DELETE FROM {name} WHERE {has_key}"),
            oldest: format!(
                "SELECT {key} FROM {name} WHERE {owner} = ? AND {rank} <= ? LIMIT {CHUNK}"
            ),
        }
    })
});

/// The statements that find and that store a head.
static HEADS: LazyLock<[[String; 2]; Kind::ALL.len()]> = LazyLock::new(|| {
    Kind::ALL.map(|kind| {
        let (name, numbers) = (kind.name(), kind.numbers().join(", "));
        let values = ", ?".repeat(kind.numbers().len());
        let assignments = kind.numbers().iter();
        let assignments = assignments.map(|number| format!("{number} = excluded.{number}"));
        [
            format!("SELECT key, id, {numbers} FROM {name} WHERE name = ?"),
            format!(
                "INSERT INTO {name} (key, name, id, {numbers}) VALUES (?, ?, ?{values})
                 ON CONFLICT DO UPDATE SET {}",
                assignments.collect::<Vec<_>>().join(", ")
            ),
        ]
    })
});

pub(super) fn names(connection: &Connection, kind: Kind) -> Result<Vec<String>> {
    let mut query = connection.prepare(&format!("SELECT name FROM {}", kind.name()))?;
    query.query_map([], |row| row.get(0))?.collect()
}

/// Also returns the owner's key, or 0, which no owner has.
pub(super) fn find(connection: &Connection, request: &Request<'_>) -> Result<(i64, Found)> {
    let mut query = connection.prepare_cached(&HEADS[request.kind as usize][0])?;
    let head = query.query_one([request.name], |row| {
        let mut head = Head::default();
        let numbers = &mut head.numbers[..request.kind.numbers().len()];
        for (column, number) in (1..).zip([&mut head.id].into_iter().chain(numbers)) {
            *number = row.get::<_, i64>(column)?.cast_unsigned();
        }
        Ok((row.get(0)?, head))
    });
    let (owner, head) = head.optional()?.unzip();
    let owner = owner.unwrap_or(0);
    let is_deleted = head.is_none_or(|head| head.id != request.id)
        && (connection.prepare_cached("SELECT 1 FROM deleted WHERE id = ?")?)
            .exists([request.id.cast_signed()])?;
    let rows = request.reads.iter();
    let found = Found {
        now: unix_millis(SystemTime::now()),
        head,
        is_deleted,
        rows: (rows.map(|read| select(connection, owner, read))).collect::<Result<_>>()?,
    };
    Ok((owner, found))
}

fn select(connection: &Connection, owner: i64, read: &Read) -> Result<Vec<Row>> {
    match *read {
        Read::Get(table, ref keys) => {
            let mut query = connection.prepare_cached(&STATEMENTS[table as usize].get)?;
            let mut rows = Vec::new();
            for key in keys {
                bind_key(&mut query, owner, table, key)?;
                if let Some(row) = query.raw_query().next()? {
                    rows.push(parse(table, row)?);
                }
            }
            Ok(rows)
        }
        Read::Scan { table, from, limit } => {
            let mut query = connection.prepare_cached(&STATEMENTS[table as usize].scan)?;
            let rows = query.query_map((owner, from), |row| parse(table, row))?;
            rows.take(limit).collect()
        }
    }
}

fn parse(table: Table, stored: &rusqlite::Row<'_>) -> Result<Row> {
    Row::parse(
        table,
        |column| stored.get(column),
        |column| stored.get(column),
    )
}

/// Returns the number of the next parameter.
fn bind_key(statement: &mut Statement<'_>, owner: i64, table: Table, key: &Key) -> Result<usize> {
    let layout = table.layout();
    statement.raw_bind_parameter(1, owner)?;
    let next = bind_numbers(statement, 2, &key.numbers[..layout.key.len()])?;
    if layout.id.is_some() {
        statement.raw_bind_parameter(next, &key.id[..])?;
    }
    Ok(next + usize::from(layout.id.is_some()))
}

/// Returns the number of the next parameter.
fn bind_numbers(statement: &mut Statement<'_>, first: usize, numbers: &[u64]) -> Result<usize> {
    for (parameter, number) in (first..).zip(numbers) {
        statement.raw_bind_parameter(parameter, number.cast_signed())?;
    }
    Ok(first + numbers.len())
}

pub(super) fn write(
    connection: &Connection,
    request: &Request<'_>,
    mut owner: i64,
    writes: &[Write],
) -> Result<()> {
    let kind = request.kind;
    for write in writes {
        match *write {
            Write::Create(head) | Write::Update(head) => {
                if let Write::Create(_) = write {
                    (connection.prepare_cached("INSERT INTO owners VALUES (NULL)")?).execute([])?;
                    owner = connection.last_insert_rowid();
                }
                let mut put = connection.prepare_cached(&HEADS[kind as usize][1])?;
                put.raw_bind_parameter(1, owner)?;
                put.raw_bind_parameter(2, request.name)?;
                bind_numbers(&mut put, 3, &[head.id])?;
                bind_numbers(&mut put, 4, &head.numbers[..kind.numbers().len()])?;
                put.raw_execute()?;
            }
            Write::Discard(id) => {
                connection.execute(
                    &format!("DELETE FROM {} WHERE key = ?", kind.name()),
                    [owner],
                )?;
                connection.execute("REPLACE INTO deleted VALUES (?)", [id.cast_signed()])?;
            }
            Write::Put(table, ref rows) | Write::Insert(table, ref rows) => {
                let layout = table.layout();
                let mut put = connection.prepare_cached(&STATEMENTS[table as usize].put)?;
                for row in rows {
                    let next = bind_key(&mut put, owner, table, &row.key)?;
                    let next = bind_numbers(&mut put, next, &row.numbers[..layout.numbers.len()])?;
                    if layout.bytes.is_some() {
                        put.raw_bind_parameter(next, &row.bytes)?;
                    }
                    put.raw_execute()?;
                }
            }
            Write::Remove(table, key) => {
                let mut remove = connection.prepare_cached(&STATEMENTS[table as usize].remove)?;
                bind_key(&mut remove, owner, table, &key)?;
                remove.raw_execute()?;
            }
            Write::Prune(table, through) => _ = prune(connection, table, owner, through)?,
        }
    }
    Ok(())
}

/// Returns how many rows it removed. In one `DELETE … IN (SELECT … LIMIT …)`, SQLite would scan all of
/// the owner's rows for each chunk.
fn prune(connection: &Connection, table: Table, owner: i64, through: u64) -> Result<usize> {
    let statements = &STATEMENTS[table as usize];
    let mut oldest = connection.prepare_cached(&statements.oldest)?;
    let columns = 0..oldest.column_count();
    let key = |row: &rusqlite::Row<'_>| columns.clone().map(|column| row.get(column)).collect();
    let keys: Vec<Vec<Value>> = oldest
        .query_map((owner, through), key)?
        .collect::<Result<_>>()?;
    let mut remove = connection.prepare_cached(&statements.remove)?;
    keys.iter()
        .map(|key| remove.execute(params_from_iter(key)))
        .sum()
}

/// Removes some rows of an owner that has no head, and returns whether there was such an owner.
pub(super) fn sweep(connection: &Connection) -> Result<bool> {
    let query = "SELECT key FROM owners EXCEPT SELECT key FROM experiments
                 EXCEPT SELECT key FROM logs LIMIT 1";
    let owner = connection.query_one(query, [], |row| row.get(0));
    let Some(owner) = owner.optional()? else {
        return Ok(false);
    };
    let mut is_empty = true;
    for table in Table::ALL {
        is_empty &= prune(connection, table, owner, i64::MAX.cast_unsigned())? < CHUNK;
    }
    if is_empty {
        connection.execute("DELETE FROM owners WHERE key = ?", [owner])?;
    }
    Ok(true)
}
