//! The store for one machine. Each operation is one transaction.

mod database;
mod file;
mod schema;
mod tables;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::TransactionBehavior::{self, Deferred, Immediate};

use self::database::{Database, IN_MEMORY};
use self::schema::failed;
use self::tables::Tables;
use super::contract::Store;
use super::messages::{Batch, Changes, Cursor, Enrollment, Record};
use crate::Error;
use crate::store::time::unix_millis;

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
    database: Arc<Database>,
}

impl SqliteStore {
    /// Opens the store at `path`, and creates it if the file is missing or empty. As usual,
    /// `:memory:` is a database that is lost on closing.
    ///
    /// A file of format 1 is upgraded, after which release 0.1 refuses it.
    ///
    /// # Errors
    ///
    /// [`Error::StoreFormat`] if the file is some other program's or a newer release's, in which
    /// case it is left as it is, and [`Error::Store`] if it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // SQLite gives an empty path, and one that starts with `file:`, meanings of its own.
        let path = match path.to_str() {
            Some(IN_MEMORY) => path.to_owned(),
            _ => std::path::absolute(path).map_err(Error::store)?,
        };
        Database::open(path).map(|database| Self { database })
    }

    /// Runs `step` on one experiment's tables, in one transaction.
    fn with<T>(
        &self,
        behavior: TransactionBehavior,
        experiment: &str,
        cursor: Cursor,
        step: impl Fn(&mut Tables<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.database.transact(behavior, |connection| {
            let mut tables = Tables::of(connection, experiment).map_err(failed)?;
            if cursor.id != tables.head.id && tables.is_deleted(cursor.id).map_err(failed)? {
                return Err(Error::Deleted);
            }
            cursor.check(tables.head)?;
            step(&mut tables)
        })
    }
}

// Writers lock at the start: SQLite does not wait when a reader tries to become a writer.
impl Store for SqliteStore {
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.with(Deferred, experiment, cursor, |tables| {
            tables
                .read(cursor, unix_millis(SystemTime::now()))
                .map_err(failed)
        })
    }

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.with(Immediate, experiment, cursor, |tables| {
            tables.append(experiment, cursor, record).map_err(failed)
        })
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.with(Immediate, experiment, cursor, |tables| {
            if !tables
                .has_last(cursor, &batch.last_record)
                .map_err(failed)?
            {
                return Err(Error::StoreReset);
            }
            let (last, horizon) = tables.receipt(batch.replica).map_err(failed)?.unzip();
            let is_repeat = batch.is_repeat(last, tables.horizon)?;
            match horizon {
                Some(horizon) if is_repeat => Ok(horizon),
                _ => tables.apply(batch).map_err(failed),
            }
        })
    }

    fn enroll(
        &self,
        experiment: &str,
        cursor: Cursor,
        offer: &Enrollment,
    ) -> Result<Record, Error> {
        let kept = |tables: &mut Tables<'_>| {
            let is_current = tables
                .has_last(cursor, &offer.last_record)
                .map_err(failed)?;
            if !is_current || offer.cell.slot <= tables.horizon {
                return Err(Error::StoreReset);
            }
            let view = tables.user(offer.user).map_err(failed)?;
            Ok(view.filter(|view| !offer.replaces(view)))
        };
        // A user who returns, as most do, takes no lock.
        if let Some(view) = self.with(Deferred, experiment, cursor, kept)? {
            return Ok(view);
        }
        self.with(Immediate, experiment, cursor, |tables| {
            match kept(tables)? {
                Some(view) => Ok(view),
                None => tables
                    .enroll(offer)
                    .map(|()| offer.view.clone())
                    .map_err(failed),
            }
        })
    }

    fn user(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        self.with(Deferred, experiment, cursor, |tables| {
            tables.user(user).map_err(failed)
        })
    }

    fn list(&self) -> Result<Vec<String>, Error> {
        (self.database).transact(Deferred, |connection| {
            tables::names(connection).map_err(failed)
        })
    }

    fn delete(&self, experiment: &str) -> Result<(), Error> {
        self.with(Immediate, experiment, Cursor::default(), |tables| {
            tables.delete().map_err(failed)
        })
    }

    fn location(&self) -> String {
        self.database.path.display().to_string()
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.database.path)
            .finish_non_exhaustive()
    }
}
