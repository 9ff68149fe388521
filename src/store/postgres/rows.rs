//! The engine's reads and writes in SQL. Each is one statement, with an array for each column.
//! Numbers are stored as signed, bit for bit.

use tokio_postgres::types::Type;

use super::schema::check_format;
use super::session::{Failure, Parameter, Replies, Session, Statement};
use crate::store::engine::backend::{CHUNK, Found, Head, Key, Read, Request, Row, Write};
use crate::store::engine::tables::{Kind, Layout, Table};
use crate::store::replica::system_random;

/// About as many lookups as it takes to pay for planning a subquery.
const MANY_KEYS: usize = 100;

fn number(number: u64) -> Parameter {
    (Box::new(number.cast_signed()), Type::INT8)
}

fn numbers(numbers: impl Iterator<Item = u64>) -> Parameter {
    let numbers: Vec<_> = numbers.map(u64::cast_signed).collect();
    (Box::new(numbers), Type::INT8_ARRAY)
}

fn name(request: &Request<'_>) -> Parameter {
    (Box::new(request.name.as_bytes().to_vec()), Type::BYTEA)
}

/// An array for each column of the key.
fn key_arrays<'a>(layout: &Layout, keys: impl Iterator<Item = &'a Key> + Clone) -> Vec<Parameter> {
    let column = |place| numbers(keys.clone().map(move |key: &Key| key.numbers[place]));
    let mut arrays: Vec<_> = (0..layout.key.len()).map(column).collect();
    if layout.id.is_some() {
        let ids: Vec<_> = keys.map(|key| key.id.to_vec()).collect();
        arrays.push((Box::new(ids), Type::BYTEA_ARRAY));
    }
    arrays
}

fn list(items: impl IntoIterator<Item = impl Into<String>>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    items.join(separator)
}

/// `$first, …` for `count` parameters.
fn placeholders(first: usize, count: usize) -> String {
    list(
        (first..first + count).map(|place| format!("${place}")),
        ", ",
    )
}

fn has_no_keys(read: &Read) -> bool {
    matches!(read, Read::Get(_, keys) if keys.is_empty())
}

/// The statements that read the head, and then the rows.
pub(super) fn select(request: &Request<'_>) -> Vec<Statement> {
    let (heads, columns) = (request.kind.name(), request.kind.numbers().join(", head."));
    let head = format!(
        "SELECT format.version, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint,
                EXISTS (SELECT FROM multiarm.deleted WHERE id = $2), key, id, head.{columns}
         FROM multiarm.format LEFT JOIN multiarm.{heads} head ON name = $1"
    );
    let mut statements = vec![Statement::query(
        head,
        vec![name(request), number(request.id)],
    )];
    for read in request.reads.iter().filter(|read| !has_no_keys(read)) {
        let (Read::Get(table, _) | Read::Scan { table, .. }) = *read;
        let layout = table.layout();
        let own = format!(
            "FROM multiarm.{} WHERE {} = (SELECT key FROM multiarm.{heads} WHERE name = $1)",
            layout.name,
            layout.kind.owner_column(),
        );
        let rows = format!("SELECT {} {own}", list(layout.columns(), ", "));
        let mut parameters = vec![name(request)];
        let sql = match read {
            Read::Get(..) if layout.key_columns().count() == 0 => rows,
            Read::Get(_, keys) => {
                parameters.extend(key_arrays(layout, keys.iter()));
                let count = layout.key_columns().count();
                let wanted = list((0..count).map(|place| format!("k{place}")), ", ");
                let key = list(layout.key_columns(), ", ");
                // The limit makes each key one lookup in the index, whatever the statistics say.
                let mut sql = format!(
                    "SELECT found.* FROM unnest({}) wanted ({wanted}),
                     LATERAL ({rows} AND ({key}) = ({wanted}) LIMIT 1) found",
                    placeholders(2, count),
                );
                // Tickets sort by time, so many may come after the last row, and need no lookup.
                if keys.len() >= MANY_KEYS {
                    let order = list(layout.key_columns(), " DESC, ");
                    sql += &format!(
                        " WHERE ({wanted}) <= (SELECT {key} {own} ORDER BY {order} DESC LIMIT 1)"
                    );
                }
                sql
            }
            Read::Scan { from, limit, .. } => {
                parameters.push(number(*from));
                let rank = layout.rank();
                format!("{rows} AND {rank} >= $2 ORDER BY {rank} LIMIT {limit}")
            }
        };
        statements.push(Statement::query(sql, parameters));
    }
    statements
}

/// From the replies to a `BEGIN` and to [`select`]. Also returns the owner's key, if it has one.
pub(super) fn parse(request: &Request<'_>, mut replies: Replies) -> Result<(u64, Found), Failure> {
    replies.next_rows()?;
    let rows = replies.next_rows()?;
    let row = check_format(rows.first())?;
    let get = |column| row.try_get(column).map(i64::cast_unsigned);
    let owner = row.try_get::<_, Option<i64>>(3)?;
    let mut found = Found {
        now: get(1)?,
        head: None,
        is_deleted: row.try_get(2)?,
        rows: Vec::new(),
    };
    if owner.is_some() {
        let head = found.head.insert(Head::default());
        head.id = get(4)?;
        for place in 0..request.kind.numbers().len() {
            head.numbers[place] = get(5 + place)?;
        }
    }
    for read in request.reads {
        let (Read::Get(table, _) | Read::Scan { table, .. }) = *read;
        let rows = match has_no_keys(read) {
            true => Vec::new(),
            false => replies.next_rows()?,
        };
        let parse = |row: &tokio_postgres::Row| {
            Row::parse(
                table,
                |column| row.try_get(column),
                |column| row.try_get(column),
            )
        };
        let mut rows = rows.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        if let Read::Get(..) = read {
            rows.sort_by_key(|row| row.key);
        }
        found.rows.push(rows);
    }
    replies.check()?;
    Ok((owner.unwrap_or(0).cast_unsigned(), found))
}

pub(super) fn write(request: &Request<'_>, mut owner: u64, writes: Vec<Write>) -> Vec<Statement> {
    let (heads, columns) = (request.kind.name(), request.kind.numbers());
    let head_values = |head: Head, owner| {
        let values = [owner, head.id].into_iter().chain(head.numbers);
        let values = values.take(2 + columns.len()).map(number);
        [name(request)].into_iter().chain(values).collect()
    };
    let (names, values) = (columns.join(", "), placeholders(2, 2 + columns.len()));
    let statement = |write| {
        Some(match write {
            Write::Create(head) => {
                owner = system_random();
                let sql = format!(
                    "WITH owner AS (INSERT INTO multiarm.owners VALUES ($2))
                     INSERT INTO multiarm.{heads} (name, key, id, {names}) VALUES ($1, {values})"
                );
                Statement::query(sql, head_values(head, owner))
            }
            Write::Update(head) => Statement::query(
                format!(
                    "UPDATE multiarm.{heads} SET (key, id, {names}) = ({values}) WHERE name = $1"
                ),
                head_values(head, owner),
            ),
            Write::Discard(id) => Statement::query(
                format!(
                    "WITH head AS (DELETE FROM multiarm.{heads} WHERE name = $1)
                     INSERT INTO multiarm.deleted VALUES ($2) ON CONFLICT DO NOTHING"
                ),
                vec![name(request), number(id)],
            ),
            Write::Put(_, rows) | Write::Insert(_, rows) if rows.is_empty() => return None,
            Write::Put(table, rows) => insert(table, owner, rows, true),
            Write::Insert(table, rows) => insert(table, owner, rows, false),
            Write::Remove(table, key) => remove(table, owner, key),
            Write::Prune(table, through) => prune(table, owner, through),
        })
    };
    writes.into_iter().filter_map(statement).collect()
}

fn insert(table: Table, owner: u64, rows: Vec<Row>, may_replace: bool) -> Statement {
    let layout = table.layout();
    let mut parameters = vec![number(owner)];
    parameters.extend(key_arrays(layout, rows.iter().map(|row| &row.key)));
    let column = |place| numbers(rows.iter().map(move |row: &Row| row.numbers[place]));
    parameters.extend((0..layout.numbers.len()).map(column));
    if layout.bytes.is_some() {
        let bytes: Vec<_> = rows.into_iter().map(|row| row.bytes).collect();
        parameters.push((Box::new(bytes), Type::BYTEA_ARRAY));
    }
    let owner = layout.kind.owner_column();
    let arrays = (2..=parameters.len()).map(|place| format!("unnest(${place})"));
    let mut sql = format!(
        "INSERT INTO multiarm.{} ({owner}, {}) SELECT $1, {}",
        layout.name,
        list(layout.columns(), ", "),
        list(arrays, ", "),
    );
    if may_replace {
        let values = layout.columns().skip(layout.key_columns().count());
        sql += &format!(
            " ON CONFLICT ({}) DO UPDATE SET {}",
            list([owner].into_iter().chain(layout.key_columns()), ", "),
            list(
                values.map(|column| format!("{column} = excluded.{column}")),
                ", "
            ),
        );
    }
    Statement::query(sql, parameters)
}

fn remove(table: Table, owner: u64, key: Key) -> Statement {
    let layout = table.layout();
    let mut parameters = vec![number(owner)];
    parameters.extend(key_arrays(layout, [&key].into_iter()));
    let equal = layout.key_columns().zip(2..);
    let sql = format!(
        "DELETE FROM multiarm.{} WHERE {} = $1 {}",
        layout.name,
        layout.kind.owner_column(),
        list(
            equal.map(|(column, place)| format!("AND {column} = ${place}[1]")),
            " "
        ),
    );
    Statement::query(sql, parameters)
}

/// Its one row is the number of rows that it removed.
fn prune(table: Table, owner: u64, through: u64) -> Statement {
    let layout = table.layout();
    let (name, column, rank) = (layout.name, layout.kind.owner_column(), layout.rank());
    let sql = format!(
        "WITH removed AS (DELETE FROM multiarm.{name} WHERE ctid = ANY (ARRAY(
             SELECT ctid FROM multiarm.{name} WHERE {column} = $1 AND {rank} <= $2 LIMIT {CHUNK}
         )) RETURNING 1) SELECT count(*) FROM removed"
    );
    Statement::query(sql, vec![number(owner), number(through)])
}

/// The rows of a query that has no parameters.
fn query(session: &mut Session, sql: &str) -> Result<Vec<tokio_postgres::Row>, Failure> {
    let mut replies = session.run(vec![
        Statement::begin_read(),
        Statement::query("SELECT version FROM multiarm.format", Vec::new()),
        Statement::query(sql, Vec::new()),
        Statement::commit(),
    ])?;
    replies.next_rows()?;
    check_format(replies.next_rows()?.first())?;
    let rows = replies.next_rows()?;
    replies.check().map(|()| rows)
}

pub(super) fn names(session: &mut Session, kind: Kind) -> Result<Vec<String>, Failure> {
    let rows = query(
        session,
        &format!("SELECT name FROM multiarm.{}", kind.name()),
    )?;
    let name =
        |row: &tokio_postgres::Row| Ok(String::from_utf8_lossy(row.try_get(0)?).into_owned());
    rows.iter().map(name).collect()
}

/// Removes some rows of an owner that has no head, and returns whether there was such an owner.
pub(super) fn sweep(session: &mut Session) -> Result<bool, Failure> {
    let sql = "SELECT key FROM multiarm.owners EXCEPT SELECT key FROM multiarm.experiments
               EXCEPT SELECT key FROM multiarm.logs LIMIT 1";
    let Some(row) = query(session, sql)?.pop() else {
        return Ok(false);
    };
    let owner = i64::cast_unsigned(row.try_get(0)?);
    let mut statements = vec![Statement::begin_write(&["sweep"])];
    statements.extend(Table::ALL.map(|table| prune(table, owner, i64::MAX.cast_unsigned())));
    statements.push(Statement::commit());
    let (mut replies, mut is_empty) = (session.run(statements)?, true);
    replies.next_rows()?;
    for _ in Table::ALL {
        for row in replies.next_rows()? {
            is_empty &= row.try_get::<_, i64>(0)? < CHUNK as i64;
        }
    }
    replies.check()?;
    if is_empty {
        let sql = "DELETE FROM multiarm.owners WHERE key = $1";
        (session.run(vec![Statement::query(sql, vec![number(owner)])])?).check()?;
    }
    Ok(true)
}
