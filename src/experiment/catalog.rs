//! The experiments in a store: listing them, reading one, and deleting one.

use super::definition::settings::{check_name, quoted};
use super::reporting::report::Report;
use super::syncing::state::State;
use crate::Error;
use crate::store::Store;

/// The names of the experiments in `store`, sorted. It waits for the store; on Redis it scans all
/// the keys of the database, a thousand at a time.
///
/// # Errors
///
/// Any error of the [`Store`].
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{self, Experiment, MemoryStore};
///
/// let store = MemoryStore::new();
/// Experiment::builder("headline", ["a", "b"]).open(store.clone())?;
/// for name in experiment::list(&store)? {
///     println!("{name}\n{}", experiment::report(&store, &name)?);
/// }
/// # Ok::<(), multiarm::Error>(())
/// ```
pub fn list(store: &(impl Store + ?Sized)) -> Result<Vec<String>, Error> {
    let mut names = store.list()?;
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// The report of the experiment called `name`. It waits for the store, and only reads it, so a
/// read-only connection will do.
///
/// # Errors
///
/// [`Error::UnknownExperiment`] if there is none, and any error of the [`Store`].
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{self, Experiment, MemoryStore};
///
/// let store = MemoryStore::new();
/// Experiment::builder("headline", ["a", "b"]).open(store.clone())?;
/// assert_eq!(experiment::report(&store, "headline")?.arms().len(), 2);
/// # Ok::<(), multiarm::Error>(())
/// ```
pub fn report(store: &(impl Store + ?Sized), name: impl AsRef<str>) -> Result<Report, Error> {
    let state = load(store, name.as_ref())?;
    Ok(Report::new(state.journal(), &state.results))
}

/// Reads an experiment that must exist.
pub(super) fn load(store: &(impl Store + ?Sized), name: &str) -> Result<State, Error> {
    check_name(name)?;
    State::load(store, name)?.map_err(|_| Error::UnknownExperiment { name: quoted(name) })
}

/// Deletes an experiment from `store`, with its results and its users. It waits for the store. If
/// there is no such experiment, it does nothing.
///
/// A replica that is still running goes on showing arms, but stores nothing: from its next sync,
/// `sync`, `convert` and `health` give [`Error::Deleted`]. The store keeps the name and a random
/// id, to tell such a replica. Opening the name again creates a new experiment.
///
/// # Errors
///
/// [`Error::OutOfRange`] for the length of the name, and any error of the [`Store`].
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{self, Experiment, MemoryStore};
///
/// let store = MemoryStore::new();
/// let running = Experiment::builder("headline", ["a", "b"]).open(store.clone())?;
/// experiment::delete(&store, "headline")?;
/// assert_eq!(running.sync(), Err(multiarm::Error::Deleted));
/// assert!(experiment::list(&store)?.is_empty());
/// # Ok::<(), multiarm::Error>(())
/// ```
pub fn delete(store: &(impl Store + ?Sized), name: impl AsRef<str>) -> Result<(), Error> {
    check_name(name.as_ref())?;
    store.delete(name.as_ref())
}
