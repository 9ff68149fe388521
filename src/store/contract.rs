//! The trait that every store implements.

use std::ptr;
use std::sync::Arc;

use super::messages::{Batch, Changes, Cursor, Enrollment, Record};
use crate::Error;

/// State shared by the replicas of any number of experiments.
///
/// `read`, `append` and `apply` are enough to run experiments. Without the other methods, users by
/// id, [`list`](crate::experiment::list) and [`delete`](crate::experiment::delete) return an error.
///
/// Each method is one atomic step, and is safe to repeat after a lost reply. A write that returns
/// `Ok` must be durable. Experiments whose names differ share nothing. A method should give up on
/// a silent server within a few seconds.
///
/// # Errors
///
/// A method that takes a cursor first returns [`Error::Deleted`] if the cursor's id has been
/// deleted, and then the error of [`Cursor::check`]. Each returns [`Error::StoreFormat`] for data
/// that it does not know, and [`Error::store`] for any other failure.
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
    /// - A claim adds to its cell as [`Counts::claim`](super::Counts::claim) says.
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
    /// [`replaces`](Enrollment::replaces), the offer's is first kept and added to its cell.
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

    /// The names of all experiments, in any order.
    fn list(&self) -> Result<Vec<String>, Error> {
        Err(unsupported("list"))
    }

    /// Removes all of an experiment, if it exists, and remembers that its id has been deleted.
    fn delete(&self, experiment: &str) -> Result<(), Error> {
        let _ = experiment;
        Err(unsupported("delete"))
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

macro_rules! forward_store {
    ($($pointer:ident),*) => {$(
        impl<S: Store + ?Sized> Store for $pointer<S> {
            fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
                S::read(self, name, cursor)
            }

            fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
                S::append(self, name, cursor, record)
            }

            fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
                S::apply(self, name, cursor, batch)
            }

            fn create(&self, name: &str, id: u64, record: &Record) -> Result<Changes, Error> {
                S::create(self, name, id, record)
            }

            fn enroll(&self, name: &str, at: Cursor, offer: &Enrollment) -> Result<Record, Error> {
                S::enroll(self, name, at, offer)
            }

            fn user(&self, name: &str, at: Cursor, user: u128) -> Result<Option<Record>, Error> {
                S::user(self, name, at, user)
            }

            fn list(&self) -> Result<Vec<String>, Error> {
                S::list(self)
            }

            fn delete(&self, name: &str) -> Result<(), Error> {
                S::delete(self, name)
            }

            fn location(&self) -> String {
                S::location(self)
            }
        }
    )*};
}
forward_store!(Box, Arc);
