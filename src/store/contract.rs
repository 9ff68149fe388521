//! The trait that every store implements.

use std::ptr;
use std::sync::Arc;

use super::logs::{Entry, LogCheckpoint, LogPage, Position, Trim};
use super::messages::{Batch, Changes, Cursor, Enrollment, Record};
use crate::Error;

/// State shared by the replicas of any number of experiments and bandits.
///
/// `read`, `append` and `apply` are enough to run experiments. `enroll`, `user` and `forget` add
/// users by id, `list` and `delete` add those calls, and the methods on logs add replicated bandits.
/// A method that is left out returns an error.
///
/// Each method is one atomic step, and is safe to repeat after a lost reply. A write that returns
/// `Ok` must be durable. Names that differ share nothing, and nor do an experiment and a log of one
/// name. A method should give up on a silent server within a few seconds.
///
/// # Errors
///
/// A method that takes a cursor or a position first returns [`Error::Deleted`] if its id has been
/// deleted. It then returns the error of [`Cursor::check`], or [`Error::StoreReset`] if the log has
/// no such [`Position`]. Each returns [`Error::StoreFormat`] for data that it does not know, and
/// [`Error::store`] for any other failure.
///
/// # Examples
///
/// A store that times another:
///
/// ```
/// use multiarm::Error;
/// use multiarm::store::{Batch, Changes, Cursor, Record, Store};
/// use multiarm::experiment::{Experiment, MemoryStore};
///
/// struct Timed<S>(S);
///
/// impl<S: Store> Store for Timed<S> {
///     fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
///         self.0.read(experiment, cursor)
///     }
///
///     fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
///         self.0.append(experiment, cursor, record)
///     }
///
///     fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
///         let start = std::time::Instant::now();
///         let result = self.0.apply(experiment, cursor, batch);
///         println!("a batch took {:?}", start.elapsed());
///         result
///     }
/// }
///
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(Timed(MemoryStore::new()))?;
/// # Ok::<(), Error>(())
/// ```
#[expect(
    clippy::missing_errors_doc,
    reason = "the methods share the errors given above"
)]
pub trait Store: Send + Sync + 'static {
    /// Returns what has changed since `cursor`. An experiment that does not exist has no changes.
    ///
    /// For the default cursor, and no other, a store that has a checkpoint returns that, and what
    /// has changed since the checkpoint's cursor.
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error>;

    /// Adds `record` if the list has exactly `cursor.records` records, and otherwise does nothing.
    ///
    /// The first record creates the experiment, with `cursor.id` as its id.
    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error>;

    /// Adds `batch` to the counts, and returns the horizon as it was before: the events of slots
    /// that end at or before it were left out.
    ///
    /// - If [`Batch::last_record`] is not the stored one, the result is [`Error::StoreReset`].
    /// - A batch that [`Batch::is_repeat`] changes nothing, and gets the horizon that its replica's
    ///   last batch got.
    /// - Additions and claims change their cells as [`Counts::add`](super::Counts::add) and
    ///   [`Counts::claim`](super::Counts::claim) say.
    /// - Each cell that changes takes the next version number of the experiment.
    /// - The horizon then rises to [`Batch::horizon`]. The store should forget the tickets of slots
    ///   up to it, and each replica whose batches had no slot after it.
    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error>;

    /// Appends the first record, and then reads from the default cursor. A store may do the two in
    /// one round trip.
    fn create(&self, experiment: &str, id: u64, record: &Record) -> Result<Changes, Error> {
        let nothing = Cursor::default();
        self.append(experiment, Cursor { id, ..nothing }, record)?;
        self.read(experiment, nothing)
    }

    /// Returns the user's view. If they have none, or one that the offer
    /// [`replaces`](Enrollment::replaces), the offer's is first kept, and counted if it has a cell.
    ///
    /// If [`Enrollment::last_record`] is not the stored one, or the cell's slot is not after the
    /// horizon, the result is [`Error::StoreReset`].
    fn enroll(
        &self,
        experiment: &str,
        cursor: Cursor,
        offer: &Enrollment,
    ) -> Result<Record, Error> {
        let _ = (experiment, cursor, offer);
        Err(unsupported("enroll"))
    }

    /// Returns the view that [`enroll`](Self::enroll) has kept for `user`, if any.
    fn user(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        let _ = (experiment, cursor, user);
        Err(unsupported("user"))
    }

    /// Removes the view that [`enroll`](Self::enroll) has kept for `user`, if any. It stays counted.
    fn forget(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<(), Error> {
        let _ = (experiment, cursor, user);
        Err(unsupported("forget"))
    }

    /// The names of all experiments, in any order.
    fn list(&self) -> Result<Vec<String>, Error> {
        Err(unsupported("list"))
    }

    /// Removes all of an experiment, if it exists, and remembers that its id has been deleted.
    fn delete(&self, experiment: &str) -> Result<(), Error> {
        let _ = experiment;
        Err(unsupported("delete"))
    }

    /// Creates an empty log that starts at `first`, unless there is a log of this name.
    fn create_log(&self, log: &str, first: &LogCheckpoint) -> Result<(), Error> {
        let _ = (log, first);
        Err(unsupported("create_log"))
    }

    /// Returns the entries after `from`, and what the log knows of `writer`.
    ///
    /// For the default position, or one that has been trimmed, it returns the checkpoint and no
    /// entries. If there is no such log, the default position gives a page that is empty but for
    /// the time.
    fn read_log(&self, log: &str, from: Position, writer: u64) -> Result<LogPage, Error> {
        let _ = (log, from, writer);
        Err(unsupported("read_log"))
    }

    /// Adds `entry` to the end of the log, unless it [`is_repeat`](Entry::is_repeat). Returns the
    /// number of entries up to and including its writer's last.
    ///
    /// `read` is how far the writer had read when it first sent the entry, and `acknowledged` is
    /// what this method returned for its previous entry, or 0.
    fn append_log(
        &self,
        log: &str,
        read: Position,
        acknowledged: u64,
        entry: &Entry,
    ) -> Result<u64, Error> {
        let _ = (log, read, acknowledged, entry);
        Err(unsupported("append_log"))
    }

    /// Keeps a checkpoint and frees what is older, unless the stored checkpoint is as recent.
    fn trim_log(&self, log: &str, trim: &Trim) -> Result<(), Error> {
        let _ = (log, trim);
        Err(unsupported("trim_log"))
    }

    /// The names of all logs, in any order.
    fn list_logs(&self) -> Result<Vec<String>, Error> {
        Err(unsupported("list_logs"))
    }

    /// Removes all of a log, if it exists, and remembers that its id has been deleted.
    fn delete_log(&self, log: &str) -> Result<(), Error> {
        let _ = log;
        Err(unsupported("delete_log"))
    }

    /// Text that is the same for stores that hang together, such as a server's address. Only a few
    /// background syncs wait on one location at a time. The default is the address of `self`.
    fn location(&self) -> String {
        format!("{:p}", ptr::from_ref(self).cast::<()>())
    }
}

fn unsupported(method: &str) -> Error {
    Error::store(format!("it does not implement `Store::{method}`"))
}

/// Implements every method of [`Store`] by passing the call to the store that `$inner` gives.
macro_rules! forward_store {
    ($this:ident => $inner:expr) => {
        $crate::store::contract::forward_store! { $this => $inner;
            read(name: &str, cursor: $crate::store::Cursor) -> $crate::store::Changes;
            append(name: &str, cursor: $crate::store::Cursor, record: &$crate::store::Record) -> ();
            apply(name: &str, cursor: $crate::store::Cursor, batch: &$crate::store::Batch) -> u64;
            create(name: &str, id: u64, record: &$crate::store::Record) -> $crate::store::Changes;
            enroll(name: &str, cursor: $crate::store::Cursor, offer: &$crate::store::Enrollment)
                -> $crate::store::Record;
            user(name: &str, cursor: $crate::store::Cursor, user: u128)
                -> Option<$crate::store::Record>;
            forget(name: &str, cursor: $crate::store::Cursor, user: u128) -> ();
            list() -> Vec<String>;
            delete(name: &str) -> ();
            create_log(name: &str, first: &$crate::store::LogCheckpoint) -> ();
            read_log(name: &str, from: $crate::store::Position, writer: u64)
                -> $crate::store::LogPage;
            append_log(name: &str, read: $crate::store::Position, acknowledged: u64,
                entry: &$crate::store::Entry) -> u64;
            trim_log(name: &str, trim: &$crate::store::Trim) -> ();
            list_logs() -> Vec<String>;
            delete_log(name: &str) -> ();
        }

        fn location(&self) -> String {
            let $this = self;
            $inner.location()
        }
    };
    ($this:ident => $inner:expr; $($method:ident($($name:ident: $type:ty),*) -> $reply:ty;)*) => {$(
        fn $method(&self, $($name: $type),*) -> Result<$reply, $crate::Error> {
            let $this = self;
            $inner.$method($($name),*)
        }
    )*};
}
pub(super) use forward_store;

impl<S: Store + ?Sized> Store for Box<S> {
    forward_store!(this => **this);
}

impl<S: Store + ?Sized> Store for Arc<S> {
    forward_store!(this => **this);
}
