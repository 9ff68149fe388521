//! The thread that syncs a replica.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::replica::Replica;
use crate::Error;
use crate::experiment::mutex::lock;

/// The time between syncs, unless periods are shorter.
const INTERVAL: Duration = Duration::from_secs(1);

/// Syncs until it is stopped, and once more if it is dropped instead.
pub(crate) struct Background {
    replica: Arc<Replica>,
    /// Dropping the sender wakes the thread to end.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Background {
    pub fn start(replica: &Arc<Replica>) -> Result<Self, Error> {
        let interval = INTERVAL.min(lock(&replica.state).journal.settings.period);
        let (running, stopped) = mpsc::channel();
        let synced = Arc::clone(replica);
        let work = move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                // The replica logs a failure, and keeps it for `health`.
                let _ = exchange(&synced);
            }
        };
        let thread = thread::Builder::new()
            .name("multiarm-sync".into())
            .spawn(work);
        let thread =
            thread.map_err(|error| Error::store(format!("no thread to sync on: {error}")))?;
        Ok(Self {
            replica: Arc::clone(replica),
            thread: Some((running, thread)),
        })
    }

    /// Ends the thread, and returns whether it was running.
    pub fn stop(&mut self) -> bool {
        let Some((running, thread)) = self.thread.take() else {
            return false;
        };
        drop(running);
        // A logger's panic has been printed already, and must not become a panic in `drop`.
        let _ = thread.join();
        true
    }
}

/// Syncs. A panic in a user's store is one failed sync, and not the end of them all.
fn exchange(replica: &Replica) -> Result<(), Error> {
    panic::catch_unwind(AssertUnwindSafe(|| replica.exchange())).unwrap_or_else(|_| {
        let error = Error::store("it panicked");
        replica.note_failure(&error);
        Err(error)
    })
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.stop()
            && let Err(error) = exchange(&self.replica)
        {
            let name = &self.replica.name;
            log::error!(
                "experiment {name:?} was dropped, and any unsynced events are lost: {error}"
            );
        }
    }
}
