//! The store for one machine: opening the file, and transactions on it.

mod tables;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fmt, fs, io, thread};

use rusqlite::TransactionBehavior::{self, Deferred, Immediate};
use rusqlite::{Connection, ErrorCode};

use self::tables::Tables;
use super::{Batch, Changes, Cursor, Record, Store, unix_millis};
use crate::Error;
use crate::experiment::lock;

/// Marks the file as ours, in SQLite's header.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"marm");
const FORMAT: i32 = 1;

/// A store in an SQLite file, for any number of processes on one machine. Clones share a
/// connection.
///
/// Each write reaches the disk before it is acknowledged. The file must be on a local disk, and
/// whoever can read it can sign tickets. A call that waits five seconds for another process's lock
/// fails, and the next sync tries again.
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
    /// The file's full path and identity, unless the database is in memory.
    file: Option<(PathBuf, FileId)>,
}

impl SqliteStore {
    /// Opens the store at `path`, and creates it if the file is missing or empty.
    ///
    /// # Errors
    ///
    /// [`Error::StoreFormat`] if the file is some other program's or a newer release's, in which
    /// case it is left as it is, and [`Error::Store`] if it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.as_os_str().is_empty() {
            // SQLite would take this to mean a file that it deletes on closing.
            return Err(Error::store("the path of the SQLite file is empty"));
        }
        if fs::metadata(path).is_ok_and(|file| file.len() == 1) {
            // SQLite would take this to be empty, and write over it.
            return Err(foreign());
        }
        let mut connection = Connection::open(path).map_err(failed)?;
        connection
            .busy_handler(Some(wait_for_lock))
            .map_err(failed)?;
        if !is_ours(&connection)? {
            create(&mut connection)?;
        }
        configure(&connection).map_err(failed)?;

        let file = match connection.path() {
            Some("") => None,
            full => {
                let path =
                    std::path::absolute(full.map_or(path, Path::new)).map_err(Error::store)?;
                let id = file_id(&path).map_err(Error::store)?;
                Some((path, id))
            }
        };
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
        step: impl FnOnce(&mut Tables<'_>, u64) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let mut connection = lock(&self.connection);
        self.check_file()?;
        let transaction = connection
            .transaction_with_behavior(behavior)
            .map_err(failed)?;
        if !is_ours(&transaction)? {
            return Err(Error::StoreReset);
        }
        let mut tables = Tables::of(&transaction, experiment).map_err(failed)?;
        cursor.check(tables.head)?;
        let result = step(&mut tables, unix_millis(SystemTime::now())).map_err(failed)?;
        transaction.commit().map_err(failed)?;
        Ok(result)
    }

    /// SQLite would go on writing to a file that has been deleted or replaced.
    fn check_file(&self) -> Result<(), Error> {
        let Some((path, opened)) = &self.file else {
            return Ok(());
        };
        match file_id(path) {
            Ok(id) if id == *opened => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::store(error)),
            _ => Err(Error::StoreReset),
        }
    }
}

impl Store for SqliteStore {
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.transact(Deferred, experiment, cursor, |tables, now| {
            tables.read(cursor, now)
        })
    }

    // Writers lock at the start: SQLite does not wait when a reader tries to become a writer.

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.transact(Immediate, experiment, cursor, |tables, _| {
            tables.append(experiment, cursor, record)
        })
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.transact(Immediate, experiment, cursor, |tables, now| {
            tables.apply(batch, now)
        })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.file.as_ref().map(|(path, _)| path);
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

type FileId = (u64, u64);

fn file_id(path: &Path) -> io::Result<FileId> {
    let metadata = fs::metadata(path)?;
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            Ok((metadata.dev(), metadata.ino()))
        }
        // Windows does not let a file that SQLite has open be deleted or replaced.
        _ => {
            drop(metadata);
            Ok((0, 0))
        }
    }
}
