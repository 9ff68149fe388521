//! Syncing a replica in the background: how often, and what happens when it is dropped.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use super::health::Health;
use super::replica::Replica;
use crate::Error;
use crate::mutex::lock;
use crate::store::pool::Pool;

/// The time between syncs, unless periods are shorter.
const INTERVAL: Duration = Duration::from_secs(1);

/// An experiment to which nothing has been added for this long syncs half as often.
const IDLE: Duration = Duration::from_secs(5);

/// The time between syncs of a deleted experiment, and of a finished one whose last window has
/// passed. Only late conversions can still arrive, and they can wait.
const RESTING: Duration = Duration::from_secs(30);

/// A sync that is this much overdue fails the health check, though it has yet to fail itself.
const OVERDUE: Duration = Duration::from_secs(10);

/// Syncs until it is stopped, and once more if it is dropped instead.
pub(crate) struct Background {
    replica: Arc<Replica>,
    pool: Arc<Pool>,
    job: Option<u64>,
}

impl Background {
    pub fn start(replica: &Arc<Replica>) -> Result<Self, Error> {
        let synced = Arc::clone(replica);
        let work = move || {
            // The replica logs a failure, and keeps it for `health`.
            let _ = without_panic(&synced, Replica::sync);
            interval(&synced)
        };
        let pool = Pool::get();
        let job = pool.add(&replica.store.location(), interval(replica), Box::new(work));
        let job = job.map_err(|error| {
            Error::store_with_text(format!("no thread to sync on: {error}"), error)
        })?;
        Ok(Self {
            replica: Arc::clone(replica),
            pool,
            job: Some(job),
        })
    }

    /// Ends the syncing, and returns whether it was going on.
    pub fn stop(&mut self) -> bool {
        let job = self.job.take();
        if let (Some(job), Ok(())) = (job, self.replica.requests.check_process()) {
            self.pool.remove(job);
        }
        job.is_some()
    }

    /// Adds the error of a store that hangs and never times out.
    pub fn check(&self, health: &mut Health) {
        if health.error.is_none() && health.staleness > OVERDUE + interval(&self.replica) {
            let seconds = health.staleness.as_secs();
            health.error = Some(Error::store(format!("no sync has ended for {seconds} s")));
        }
    }
}

fn interval(replica: &Replica) -> Duration {
    let routing = replica.requests.routing.load();
    let busy = INTERVAL.min(Duration::from_millis(routing.calendar.period));
    let now = routing.clock.time;
    let is_over = routing
        .finished
        .is_some_and(|end| now > end + routing.calendar.window);
    if replica.requests.check_storable() == Err(Error::Deleted) {
        RESTING
    } else if replica.quiet_for() < IDLE || lock(&replica.requests.conversions).len() > 0 {
        busy
    } else if is_over {
        RESTING
    } else {
        2 * busy
    }
}

/// A panic in a user's store or logger is one failed sync, and not the end of a worker.
fn without_panic(replica: &Replica, sync: fn(&Replica) -> Result<(), Error>) -> Result<(), Error> {
    panic::catch_unwind(AssertUnwindSafe(|| sync(replica))).unwrap_or_else(|_| {
        let failure = Err(Error::store("it panicked"));
        let _ = panic::catch_unwind(AssertUnwindSafe(|| replica.note_sync(&failure)));
        failure
    })
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.stop()
            && let Err(error) = without_panic(&self.replica, Replica::last_sync)
            && error != Error::Deleted
        {
            let name = &self.replica.name;
            log::error!(
                "experiment {name:?} was dropped, and any unsynced events are lost: {error}"
            );
        }
    }
}
