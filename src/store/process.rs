//! Detecting a fork.
//!
//! The child of a fork has a copy of its parent's memory and sockets, and none of its threads. So it
//! must send none of the parent's events, use none of its connections, and wait for none of its locks.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{mem, process};

use crate::mutex::lock;

/// The process that something belongs to.
pub(crate) struct Process(AtomicU32);

impl Process {
    pub fn current() -> Self {
        Self(process::id().into())
    }

    /// Whether the caller is in another process.
    pub fn has_forked(&self) -> bool {
        self.0.load(Relaxed) != process::id()
    }

    /// Makes the caller's process the owner.
    pub fn adopt(&self) {
        self.0.store(process::id(), Relaxed);
    }
}

/// A value of which each process has its own.
pub(crate) struct PerProcess<T>(Mutex<Option<(Process, Arc<T>)>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get_or(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut own = lock(&self.0);
        // Dropping the parent's value could take a lock, or write to a socket that it still uses.
        mem::forget(own.take_if(|(process, _)| process.has_forked()));
        let (_, value) = own.get_or_insert_with(|| (Process::current(), Arc::new(make())));
        Arc::clone(value)
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        mem::forget(lock(&self.0).take_if(|(process, _)| process.has_forked()));
    }
}
