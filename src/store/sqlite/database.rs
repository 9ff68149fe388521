//! The one connection that a store's clones share, and transactions on it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Instant;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::file::{self, File};
use super::schema::{self, failed, foreign};
use crate::Error;
use crate::mutex::lock;
use crate::store::breaker::Breaker;
use crate::store::process::Process;

pub(super) const IN_MEMORY: &str = ":memory:";

/// Every database that is open, for the child of a fork to find.
static DATABASES: Mutex<Vec<Weak<Database>>> = Mutex::new(Vec::new());

pub(super) struct Database {
    pub path: PathBuf,
    /// Whether it may create the tables, or bring them to the current format.
    may_upgrade: bool,
    /// `None` after a fork or a change of file, until the next call connects again.
    open: Mutex<Option<Open>>,
    /// The process that the connection belongs to.
    process: Process,
    breaker: Breaker,
}

struct Open {
    connection: Connection,
    /// `None` if the database is in memory.
    file: Option<File>,
}

impl Database {
    pub fn open(path: PathBuf, may_upgrade: bool) -> Result<Arc<Self>, Error> {
        close_inherited(&path)?;
        let database = Arc::new(Self {
            open: Mutex::new(Some(connect(&path, may_upgrade)?)),
            path,
            may_upgrade,
            process: Process::current(),
            breaker: Breaker::default(),
        });
        let mut databases = lock(&DATABASES);
        databases.retain(|other| other.strong_count() > 0);
        databases.push(Arc::downgrade(&database));
        Ok(database)
    }

    /// Runs `step` in one transaction, waiting for another process's lock if need be.
    pub fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        step: impl Fn(&Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.process.has_forked() {
            if self.path == Path::new(IN_MEMORY) {
                return Err(Error::Forked);
            }
            close_inherited(&self.path)?;
        }
        let was_tripped = self.breaker.is_tripped();
        let deadline = Instant::now() + self.breaker.next_wait();
        loop {
            let result = self.attempt(behavior, &step);
            if !result.as_ref().is_err_and(is_busy) {
                // A read needs no lock, so it shows nothing about one.
                if matches!(behavior, TransactionBehavior::Immediate) {
                    self.breaker.reset();
                }
                return result;
            }
            if Instant::now() >= deadline || (self.breaker.is_tripped() && !was_tripped) {
                self.breaker.trip();
                return result;
            }
            thread::yield_now();
        }
    }

    fn attempt<T>(
        &self,
        behavior: TransactionBehavior,
        step: impl Fn(&Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut open = lock(&self.open);
        if let Some(Open {
            file: Some(file), ..
        }) = &*open
            && file.is_replaced()?
        {
            *open = None;
        }
        let Open { connection, .. } = match &mut *open {
            Some(open) => open,
            closed => closed.insert(connect(&self.path, self.may_upgrade)?),
        };
        let transaction = connection
            .transaction_with_behavior(behavior)
            .map_err(failed)?;
        if !schema::is_current(&transaction)? {
            // An older backup has been restored into the file. Connecting again upgrades it.
            drop(transaction);
            open.take_if(|open| open.file.is_some());
            return Err(Error::StoreReset);
        }
        let result = step(&transaction)?;
        transaction.commit().map_err(failed)?;
        Ok(result)
    }
}

fn connect(path: &Path, may_upgrade: bool) -> Result<Open, Error> {
    let is_file = path != Path::new(IN_MEMORY);
    let length = if is_file { file::length(path) } else { 0 };
    if length == 1 {
        // SQLite would take this to be empty, and write over it.
        return Err(foreign());
    }
    if length == 0 && !may_upgrade {
        return Err(Error::store(format!(
            "there is no store at {}",
            path.display()
        )));
    }
    let mut connection = Connection::open(path).map_err(failed)?;
    if is_file && length == 0 {
        file::make_private(path).map_err(Error::store)?;
    }
    schema::prepare(
        &mut connection,
        file::length(&file::log_of(path)) > 0,
        may_upgrade,
    )?;
    // The first read is what opens the log.
    schema::format(&connection)?;
    let file = is_file
        .then(|| File::new(path))
        .transpose()
        .map_err(Error::store)?;
    Ok(Open { connection, file })
}

/// Closes the connections that came through a fork, before any is made to `path`.
///
/// A child has none of its parent's file locks, but SQLite's record of them is copied, and is shared
/// by all connections to a file. While an inherited one is open, even a new one takes no lock, and
/// another process may delete the log under it.
fn close_inherited(path: &Path) -> Result<(), Error> {
    for database in lock(&DATABASES).iter().filter_map(Weak::upgrade) {
        if !database.process.has_forked() || database.path == Path::new(IN_MEMORY) {
            continue;
        }
        match database.open.try_lock() {
            Ok(mut open) => {
                if let Some(open) = open.take() {
                    schema::spare_log(&open.connection, true)?;
                }
                database.process.adopt();
            }
            // The fork came in the middle of another thread's transaction.
            Err(_) if database.path == path => return Err(Error::Forked),
            Err(_) => {}
        }
    }
    Ok(())
}

fn is_busy(error: &Error) -> bool {
    let Error::Store { reason } = error else {
        return false;
    };
    let code = reason
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code);
    code == Some(ErrorCode::DatabaseBusy)
}
