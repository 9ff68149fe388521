//! The replicated bandits in a store: listing them, reading one, and deleting one.

use super::format::decode;
use super::kinds::Replicable;
use super::ledger::Checkpoint;
use super::reader::{Reader, load};
use crate::analysis::Report;
use crate::contextual::{Context, ContextualBandit};
use crate::store::replica::check_name;
use crate::store::{LogPage, Position, Store};
use crate::{Bandit, Error};

/// Marks an arm that is a string while a log is read, so that "1" and 1 stay two arms.
const TEXT: char = '"';

/// The names of the replicated bandits in `store`, sorted. It waits for the store.
///
/// # Errors
/// Any error of the [`Store`].
pub fn list(store: &(impl Store + ?Sized)) -> Result<Vec<String>, Error> {
    let mut names = store.list_logs()?;
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// What all replicas of a bandit have stored. It waits for the store, only reads, and needs neither
/// the type of the arms nor the policy.
///
/// An arm that is a string is given as it is, and any other much as JSON. For a contextual bandit, the
/// rates are those in a context with no features.
///
/// ```
/// use multiarm::replicated::{self, Replicated};
///
/// let store = multiarm::store::MemoryStore::new();
/// let router = Replicated::open("router", multiarm::Bandit::new([80, 443])?, store.clone())?;
/// router.update(443, true)?;
/// router.close()?;
/// for name in replicated::list(&store)? {
///     println!("{name}\n{}", replicated::report(&store, &name)?);
/// }
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// [`Error::UnknownBandit`], [`Error::OutOfRange`] for the length of the name, and any error of the
/// [`Store`].
pub fn report(
    store: &(impl Store + ?Sized),
    name: impl AsRef<str>,
) -> Result<Report<String>, Error> {
    let name = name.as_ref();
    check_name(name)?;
    let page = store.read_log(name, Position::default(), 0)?;
    let stored = page
        .checkpoint
        .as_ref()
        .ok_or_else(|| Error::UnknownBandit {
            name: format!("{name:?}"),
        })?;
    let mut report = match decode::<Checkpoint>(&stored.state)?
        .ledger
        .settings
        .is_contextual
    {
        true => read::<ContextualBandit<String>>(store, name, page)?
            .shared
            .lock()
            .report(&Context::new())?,
        false => read::<Bandit<String>>(store, name, page)?
            .shared
            .lock()
            .report(),
    };
    for row in &mut report.arms {
        row.arm = row.arm.strip_prefix(TEXT).unwrap_or(&row.arm).to_owned();
    }
    Ok(report)
}

/// Reads a log into a bandit whose arms are text.
fn read<B: Replicable<Arm = String>>(
    store: &(impl Store + ?Sized),
    name: &str,
    page: LogPage,
) -> Result<Reader<B>, Error> {
    let loaded = load(store, name, page, |checkpoint, stored| {
        Reader::new(checkpoint, stored, |arm| {
            Ok((arm.read::<String>())
                .map_or_else(|_| arm.to_string(), |text| format!("{TEXT}{text}")))
        })
    });
    Ok(loaded?.0)
}

/// Deletes a replicated bandit from `store`. It waits for the store. If there is no such bandit, it
/// does nothing.
///
/// A replica that is still running goes on choosing and learning by itself, but stores nothing: from
/// its next sync, `sync`, `defer`, `reward` and `health` give [`Error::Deleted`]. Opening the name
/// again creates a new bandit.
///
/// # Errors
/// [`Error::OutOfRange`] for the length of the name, and any error of the [`Store`].
pub fn delete(store: &(impl Store + ?Sized), name: impl AsRef<str>) -> Result<(), Error> {
    check_name(name.as_ref())?;
    store.delete_log(name.as_ref())
}
