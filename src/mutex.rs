//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only a user's store, clock or logger can panic under a lock, and that leaves nothing half done.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
