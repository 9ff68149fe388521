//! Whether a replica can store what it accepts.

use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::Error;
use crate::store::process::Process;

/// What a replica's requests need to know of its syncs. Reading it takes no lock.
pub(crate) struct Standing {
    /// The process that opened the replica.
    process: Process,
    state: ArcSwap<State>,
}

enum State {
    /// Events will be stored. An outage only delays them.
    Accepted,
    /// The store holds something that this replica cannot add to. Syncs go on, in case it is put right.
    Refused(Error),
    /// Nothing will ever be stored again.
    Deleted,
}

impl Standing {
    pub fn new() -> Self {
        Self {
            process: Process::current(),
            state: ArcSwap::from_pointee(State::Accepted),
        }
    }

    /// Fails in the child of a fork. Call it before taking any lock, which one of the parent's
    /// threads may have held.
    pub fn check_process(&self) -> Result<(), Error> {
        match self.process.has_forked() {
            true => Err(Error::Forked),
            false => Ok(()),
        }
    }

    /// Fails if an event that was accepted now could not be stored.
    pub fn check_storable(&self) -> Result<(), Error> {
        self.check_process()?;
        match &**self.state.load() {
            State::Accepted => Ok(()),
            State::Refused(error) => Err(error.clone()),
            State::Deleted => Err(Error::Deleted),
        }
    }

    /// Fails if no call to the store can ever succeed.
    pub fn check_alive(&self) -> Result<(), Error> {
        match self.check_storable() {
            Err(error @ (Error::Forked | Error::Deleted)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Takes in the result of a sync.
    pub fn note(&self, result: &Result<(), Error>) {
        let state = match result {
            Ok(()) if matches!(**self.state.load(), State::Accepted) => return,
            Ok(()) => State::Accepted,
            Err(Error::Deleted) => State::Deleted,
            Err(error @ (Error::StoreFormat { .. } | Error::SettingsDiffer { .. })) => {
                State::Refused(error.clone())
            }
            Err(_) => return,
        };
        self.state.store(Arc::new(state));
    }
}
