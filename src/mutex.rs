//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only a user's code can panic under a lock, and one request's panic must not stop the rest.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
