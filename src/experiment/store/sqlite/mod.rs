//! The store for one machine: opening the file, and transactions on it.

mod file;
mod tables;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fmt, thread};

use rusqlite::TransactionBehavior::{self, Deferred, Immediate};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode};

use self::file::File;
use self::tables::Tables;
use super::{Batch, Changes, Cursor, Record, Store, unix_millis};
use crate::Error;
use crate::experiment::mutex::lock;

/// Marks the file as ours, in SQLite's header.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"marm");
const FORMAT: i32 = 1;

const IN_MEMORY: &str = ":memory:";

/// A store in an SQLite file, for any number of processes on one machine. Clones share a
/// connection.
///
/// Each write reaches the disk before it is acknowledged. The file must be on a local disk. It
/// holds the ticket secrets, so on Unix a new one is for its owner alone. A call that waits five
/// seconds for another process's lock fails, and the next sync tries again.
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{Experiment, SqliteStore};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("experiments.db");
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(SqliteStore::open(&path)?)?;
/// let shown = experiment.assign();
/// experiment.close()?;
///
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(SqliteStore::open(&path)?)?;
/// assert_eq!(experiment.report().arm(shown.arm()).unwrap().views, 1);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct SqliteStore {
    connection: Arc<Mutex<Connection>>,
    /// `None` if the database is in memory.
    file: Option<File>,
}

impl SqliteStore {
    /// Opens the store at `path`, and creates it if the file is missing or empty. As usual,
    /// `:memory:` is a database that is lost on closing.
    ///
    /// # Errors
    ///
    /// [`Error::StoreFormat`] if the file is some other program's or a newer release's, in which
    /// case it is left as it is, and [`Error::Store`] if it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // SQLite gives an empty path, and one that starts with `file:`, meanings of its own.
        let path = &match path.to_str() {
            Some(IN_MEMORY) => path.to_owned(),
            _ => std::path::absolute(path).map_err(Error::store)?,
        };
        let length = file::length(path);
        if length == 1 {
            // SQLite would take this to be empty, and write over it.
            return Err(foreign());
        }
        let mut connection = Connection::open(path).map_err(failed)?;
        let file = (path != Path::new(IN_MEMORY)).then(|| File::new(path, length == 0));
        let file = file.transpose().map_err(Error::store)?;

        connection
            .busy_handler(Some(wait_for_lock))
            .map_err(failed)?;
        // Closing would fold a foreign database's log into it.
        let spare_log = |connection: &Connection, on| {
            connection
                .set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, on)
                .map_err(failed)
        };
        spare_log(&connection, file.as_ref().is_some_and(File::has_log))?;
        if !is_ours(&connection)? {
            create(&mut connection)?;
        }
        spare_log(&connection, false)?;
        configure(&connection).map_err(failed)?;
        Ok(Self {
            connection: Arc::new(Mutex::new(connection)),
            file,
        })
    }

    /// Runs `step` on one experiment's tables, in one transaction.
    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        experiment: &str,
        cursor: Cursor,
        step: impl FnOnce(&mut Tables<'_>, u64) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut connection = lock(&self.connection);
        self.file.as_ref().map_or(Ok(()), File::check)?;
        let transaction = connection
            .transaction_with_behavior(behavior)
            .map_err(failed)?;
        if !is_ours(&transaction)? {
            return Err(Error::StoreReset);
        }
        let mut tables = Tables::of(&transaction, experiment).map_err(failed)?;
        cursor.check(tables.head)?;
        let result = step(&mut tables, unix_millis(SystemTime::now()))?;
        transaction.commit().map_err(failed)?;
        Ok(result)
    }
}

impl Store for SqliteStore {
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.transact(Deferred, experiment, cursor, |tables, now| {
            tables.read(cursor, now).map_err(failed)
        })
    }

    // Writers lock at the start: SQLite does not wait when a reader tries to become a writer.

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.transact(Immediate, experiment, cursor, |tables, _| {
            tables.append(experiment, cursor, record).map_err(failed)
        })
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.transact(Immediate, experiment, cursor, |tables, now| {
            match tables.receipt(batch.replica).map_err(failed)? {
                Some((last, horizon)) if batch.is_repeat(last)? => Ok(horizon),
                _ => tables.apply(batch, now).map_err(failed),
            }
        })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.file.as_ref().map(|file| &file.path);
        f.debug_struct("SqliteStore")
            .field("path", &path)
            .finish_non_exhaustive()
    }
}

/// Whether the database is a store, as against empty. Anything else is an error.
fn is_ours(connection: &Connection) -> Result<bool, Error> {
    let query = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let header = connection
        .prepare_cached(query)
        .and_then(|mut query| query.query_one([], |row| row.try_into()));
    match header.map_err(failed)? {
        (APPLICATION_ID, FORMAT, _) => Ok(true),
        (APPLICATION_ID, format, _) if format > FORMAT => Err(Error::newer_store(format, FORMAT)),
        (0, 0, false) => Ok(false),
        _ => Err(foreign()),
    }
}

fn create(connection: &mut Connection) -> Result<(), Error> {
    let transaction = connection
        .transaction_with_behavior(Immediate)
        .map_err(failed)?;
    // Another process may have created it while this one waited for the lock.
    if !is_ours(&transaction)? {
        let header =
            format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
        transaction
            .execute_batch(&(header + include_str!("schema.sql")))
            .map_err(failed)?;
    }
    transaction.commit().map_err(failed)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;";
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
fn wait_for_lock(tries: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    tries < 5_000
}

fn failed(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => foreign(),
        _ => Error::store(format!("SQLite: {error}")),
    }
}

fn foreign() -> Error {
    Error::StoreFormat {
        reason: "the file is not a multiarm store".into(),
    }
}
