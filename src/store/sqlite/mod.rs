//! The store for one machine: the engine's rows in an SQLite file.

mod database;
mod file;
mod rows;
mod schema;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use rusqlite::TransactionBehavior::{Deferred, Immediate};

use self::database::{Database, IN_MEMORY};
use self::schema::failed;
use super::contract::{Store, forward_store};
use super::engine::Engine;
use super::engine::backend::{Backend, Decision, Found, Request};
use super::engine::tables::Kind;
use crate::Error;

/// Long enough for a writer that tries each millisecond to get the lock.
const PAUSE: Duration = Duration::from_millis(3);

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
pub struct SqliteStore(Engine<Arc<Database>>);

impl SqliteStore {
    /// Opens the store at `path`, and creates it if the file is missing or empty. As usual,
    /// `:memory:` is a database that is lost on closing.
    ///
    /// A file of an older format is upgraded, after which older releases refuse it.
    ///
    /// # Errors
    ///
    /// [`Error::StoreFormat`] if the file is some other program's or a newer release's, in which
    /// case it is left as it is, and [`Error::Store`] if it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::connect(path.as_ref(), true)
    }

    pub(super) fn connect(path: &Path, may_upgrade: bool) -> Result<Self, Error> {
        // SQLite gives an empty path, and one that starts with `file:`, meanings of its own.
        let path = match path.to_str() {
            Some(IN_MEMORY) => path.to_owned(),
            _ => std::path::absolute(path).map_err(Error::store)?,
        };
        Database::open(path, may_upgrade).map(Engine).map(Self)
    }
}

impl Store for SqliteStore {
    forward_store!(this => this.0);
}

// Writers lock at the start: SQLite does not wait when a reader tries to become a writer.
impl Backend for Arc<Database> {
    fn read(&self, request: &Request<'_>) -> Result<Found, Error> {
        self.transact(Deferred, |connection| {
            let (_, found) = rows::find(connection, request).map_err(failed)?;
            Ok(found)
        })
    }

    fn write<T>(
        &self,
        request: &Request<'_>,
        decide: impl Fn(Found) -> Decision<T>,
    ) -> Result<T, Error> {
        self.transact(Immediate, |connection| {
            let (owner, found) = rows::find(connection, request).map_err(failed)?;
            let (writes, reply) = decide(found)?;
            rows::write(connection, request, owner, &writes).map_err(failed)?;
            Ok(reply)
        })
    }

    fn names(&self, kind: Kind) -> Result<Vec<String>, Error> {
        self.transact(Deferred, |connection| {
            rows::names(connection, kind).map_err(failed)
        })
    }

    fn sweep(&self) -> Result<bool, Error> {
        let sweep = |connection: &_| rows::sweep(connection).map_err(failed);
        let more = self.transact(Immediate, sweep)?;
        if more {
            thread::sleep(PAUSE);
        }
        Ok(more)
    }

    fn location(&self) -> String {
        self.path.display().to_string()
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.0.0.path)
            .finish_non_exhaustive()
    }
}
