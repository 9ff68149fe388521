//! The thread that syncs a replica.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::lock;
use super::replica::Replica;
use crate::Error;

/// The time between syncs, unless periods are shorter.
const INTERVAL: Duration = Duration::from_secs(1);

/// Syncs until it is stopped, and once more if it is dropped instead.
pub(super) struct Background {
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
                let _ = synced.exchange();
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
        // A store's panic has been printed already, and must not become a panic in `drop`.
        let _ = thread.join();
        true
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.stop()
            && let Err(error) = self.replica.exchange()
        {
            let name = &self.replica.name;
            log::error!(
                "experiment {name:?} was dropped, and any unsynced events are lost: {error}"
            );
        }
    }
}
