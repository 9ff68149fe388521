//! Opening a database: telling ours from others, creating or upgrading its tables, and its settings.

use std::thread;
use std::time::Duration;

use rusqlite::TransactionBehavior::Immediate;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::ffi::SQLITE_READONLY_DIRECTORY;
use rusqlite::{Connection, ErrorCode};

use crate::Error;

/// Marks the file as ours, in SQLite's header.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"marm");

/// Step n takes a database from format n to the next. An empty one has format 0.
const UPGRADES: [&str; 3] = [
    include_str!("format1.sql"),
    include_str!("format2.sql"),
    include_str!("format3.sql"),
];
pub(super) const FORMAT: usize = UPGRADES.len();

/// Brings a new connection's database to the current format, or leaves it as it is and fails.
pub(super) fn prepare(
    connection: &mut Connection,
    has_log: bool,
    may_upgrade: bool,
) -> Result<(), Error> {
    connection
        .busy_handler(Some(wait_for_lock::<5_000>))
        .map_err(failed)?;
    // Closing would fold a foreign database's log into it.
    spare_log(connection, has_log)?;
    match format(connection)? {
        FORMAT => {}
        format if !may_upgrade => {
            let reason = format!(
                "it has format {format}; a program of this release must first open it, which \
                 upgrades it to {FORMAT}"
            );
            return Err(Error::StoreFormat { reason });
        }
        0 => {
            // The file then shrinks as tickets expire. This can be set only before the first table.
            (connection.execute_batch("PRAGMA auto_vacuum = FULL")).map_err(failed)?;
            upgrade(connection)?;
        }
        _ => upgrade(connection)?,
    }
    spare_log(connection, false)?;
    configure(connection).map_err(failed)?;
    // From now on the store does the waiting, so that it can let other experiments read meanwhile.
    connection
        .busy_handler(Some(wait_for_lock::<4>))
        .map_err(failed)
}

/// Whether closing the connection is to leave the write-ahead log alone.
pub(super) fn spare_log(connection: &Connection, spare: bool) -> Result<(), Error> {
    let result = connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, spare);
    result.map(drop).map_err(failed)
}

/// The database's format, if it is one that this release knows.
pub(super) fn format(connection: &Connection) -> Result<usize, Error> {
    let query = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let header = connection
        .prepare_cached(query)
        .and_then(|mut query| query.query_one([], |row| row.try_into()));
    match header.map_err(failed)? {
        (0, 0_i32, false) => Ok(0),
        (APPLICATION_ID, format @ 1.., _) if format as usize <= FORMAT => Ok(format as usize),
        (APPLICATION_ID, format @ 1.., _) => Err(Error::newer_store(format, FORMAT)),
        _ => Err(foreign()),
    }
}

/// The same as comparing [`format`] with the current one, and several times as quick if they agree.
pub(super) fn is_current(connection: &Connection) -> Result<bool, Error> {
    let get = |pragma| {
        connection
            .prepare_cached(pragma)?
            .query_one([], |row| row.get(0))
    };
    let header = (get("PRAGMA application_id"), get("PRAGMA user_version"));
    Ok(header == (Ok(APPLICATION_ID), Ok(FORMAT as i32)) || format(connection)? == FORMAT)
}

/// One transaction, so that a crash leaves the old format whole.
fn upgrade(connection: &mut Connection) -> Result<(), Error> {
    let transaction = connection
        .transaction_with_behavior(Immediate)
        .map_err(failed)?;
    // Another process may have done it while this one waited for the lock.
    let steps = UPGRADES[format(&transaction)?..].concat();
    let header =
        format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
    transaction
        .execute_batch(&(header + &steps))
        .map_err(failed)?;
    transaction.commit().map_err(failed)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(64);
    // `secure_delete` takes a forgotten user out of the file, and `journal_size_limit` gives back the
    // room of a log that a long read has let grow. The cache holds the pages of one large batch.
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                    PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 67108864;
                    PRAGMA cache_size = -32000;";
    let mut tries = 0;
    loop {
        // The switch to a write-ahead log can fail as busy without calling the busy handler.
        match connection.execute_batch(settings) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && tries < 100 =>
            {
                thread::sleep(Duration::from_millis(10));
                tries += 1;
            }
            result => return result,
        }
    }
}

/// SQLite's own handler backs off to 100 ms, at which busier processes can starve a writer.
fn wait_for_lock<const MILLISECONDS: i32>(tries: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    tries < MILLISECONDS
}

pub(super) fn failed(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => foreign(),
        _ if error.sqlite_error().map(|error| error.extended_code.into())
            == Some(SQLITE_READONLY_DIRECTORY) =>
        {
            let text = "SQLite: the file's folder must be writable, even to read, unless another \
                        program has the file open";
            Error::store_with_text(text.into(), error)
        }
        _ => Error::store_with_text(format!("SQLite: {error}"), error),
    }
}

pub(super) fn foreign() -> Error {
    Error::StoreFormat {
        reason: "the file is not a multiarm store".into(),
    }
}
