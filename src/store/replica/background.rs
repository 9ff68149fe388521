//! Syncing a replica in the background, and once more when it is dropped.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::health::{Health, Monitor};
use super::pool::Pool;
use crate::Error;
use crate::store::process::Process;

/// A sync that is this much overdue fails the health check, though it has yet to fail itself.
const OVERDUE: Duration = Duration::from_secs(10);

/// A replica, as the sync threads see it.
pub(crate) trait Syncing: Send + Sync + 'static {
    /// Syncs, and tells its monitor the result.
    fn sync(&self) -> Result<(), Error>;

    /// The same, for a replica that will not be used again.
    fn last_sync(&self) -> Result<(), Error>;

    /// The time from the start of one sync to the start of the next.
    fn interval(&self) -> Duration;

    /// The [`location`](crate::store::Store::location) of its store.
    fn location(&self) -> String;

    fn monitor(&self) -> &Monitor;
}

/// Syncs until it is stopped, and once more if it is dropped instead.
pub(crate) struct Background {
    replica: Arc<dyn Syncing>,
    pool: Arc<Pool>,
    /// The process whose threads run the job.
    process: Process,
    job: Option<u64>,
}

impl Background {
    pub fn start(replica: &Arc<impl Syncing>) -> Result<Self, Error> {
        let synced = Arc::clone(replica);
        let work = move || {
            // The monitor logs a failure, and keeps it for `health`.
            let _ = without_panic(&*synced, |replica| replica.sync());
            synced.interval()
        };
        let pool = Pool::get();
        let job = pool.add(&replica.location(), replica.interval(), Box::new(work));
        let job = job.map_err(|error| {
            Error::store_with_text(format!("no thread to sync on: {error}"), error)
        })?;
        Ok(Self {
            replica: Arc::clone(replica) as _,
            pool,
            process: Process::current(),
            job: Some(job),
        })
    }

    /// Ends the syncing, and returns whether it was going on.
    pub fn stop(&mut self) -> bool {
        let job = self.job.take();
        if let (Some(job), false) = (job, self.process.has_forked()) {
            self.pool.remove(job);
        }
        job.is_some()
    }

    /// Starts the next sync `within` this time, or else as soon as the present one ends. It takes a
    /// lock that all replicas share, so call it for the first event after a sync, and not for each.
    #[cfg_attr(not(feature = "replicated"), expect(dead_code))]
    pub fn hurry(&self, within: Duration) {
        if let (Some(job), false) = (self.job, self.process.has_forked()) {
            self.pool.hurry(job, Instant::now() + within);
        }
    }

    /// Adds the error of a store that hangs and never times out.
    pub fn check(&self, health: &mut Health) {
        if health.error.is_none() && health.staleness > OVERDUE + self.replica.interval() {
            let seconds = health.staleness.as_secs();
            health.error = Some(Error::store(format!("no sync has ended for {seconds} s")));
        }
    }
}

/// A panic in a user's store or logger is one failed sync, and not the end of a worker.
fn without_panic(
    replica: &dyn Syncing,
    sync: fn(&dyn Syncing) -> Result<(), Error>,
) -> Result<(), Error> {
    panic::catch_unwind(AssertUnwindSafe(|| sync(replica))).unwrap_or_else(|_| {
        let failure = Err(Error::store("it panicked"));
        let _ = panic::catch_unwind(AssertUnwindSafe(|| replica.monitor().note_sync(&failure)));
        failure
    })
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.stop()
            && let Err(error) = without_panic(&*self.replica, |replica| replica.last_sync())
            && error != Error::Deleted
        {
            let subject = self.replica.monitor().subject();
            log::error!("{subject} was dropped, and any unsynced events are lost: {error}");
        }
    }
}
