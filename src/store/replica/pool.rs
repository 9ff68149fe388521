//! The few threads that run the background syncs of every replica in the process.
//!
//! A worker takes the job that has been due longest, and first makes sure that another worker is
//! free. So there is one thread for each job that is running, and one more. Only a few jobs run at
//! once on one store, and a job that hangs stops counting toward the limit for all stores, so a
//! hung store ties up a few threads and delays no other.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::mutex::lock;
use crate::store::process::PerProcess;

/// The most jobs that run at once on one store.
const MAX_FOR_A_STORE: usize = 6;

/// The most jobs that run at once in all, apart from those that have run for longer than `HUNG`.
const MAX_RUNNING: usize = 8;
const HUNG: Duration = Duration::from_millis(250);

/// A worker that has had no job for this long ends, unless it is the only one that is free.
const LINGER: Duration = Duration::from_secs(5);

/// Work to repeat. It returns the time from the start of this run to the start of the next.
pub(super) type Work = Box<dyn FnMut() -> Duration + Send>;

struct Job {
    location: Arc<str>,
    work: Work,
}

struct Running {
    id: u64,
    location: Arc<str>,
    since: Instant,
    cancelled: bool,
    /// The latest that the next run may start, if it has been hurried.
    deadline: Option<Instant>,
}

#[derive(Default)]
struct Jobs {
    /// By when they are due, and their ids.
    waiting: BTreeMap<(Instant, u64), Job>,
    running: Vec<Running>,
    free_workers: usize,
    last_id: u64,
}

#[derive(Default)]
pub(super) struct Pool {
    jobs: Mutex<Jobs>,
    /// Wakes the free workers.
    changed: Condvar,
    /// Wakes the callers that wait for a cancelled job to end.
    ended: Condvar,
}

impl Pool {
    /// This process's pool. A child of a fork makes its own, as it has none of its parent's threads.
    pub fn get() -> Arc<Self> {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get_or(Self::default)
    }

    /// Starts to repeat `work`, which waits on the store at `location`, and returns the job's id.
    pub fn add(self: &Arc<Self>, location: &str, delay: Duration, work: Work) -> io::Result<u64> {
        let mut jobs = lock(&self.jobs);
        self.ensure_free_worker(&mut jobs)?;
        jobs.last_id += 1;
        let (id, location) = (jobs.last_id, location.into());
        jobs.waiting
            .insert((Instant::now() + delay, id), Job { location, work });
        self.changed.notify_one();
        Ok(id)
    }

    /// Starts the job's next run by `deadline`, or else as soon as the present one ends.
    pub fn hurry(&self, id: u64, deadline: Instant) {
        let mut jobs = lock(&self.jobs);
        if let Some(running) = jobs.running.iter_mut().find(|running| running.id == id) {
            running.deadline = Some(running.deadline.map_or(deadline, |last| last.min(deadline)));
            return;
        }
        let mut later = jobs.waiting.range((deadline, 0)..).map(|(&key, _)| key);
        let key = later.find(|&(_, other)| other == id);
        if let Some(job) = key.and_then(|key| jobs.waiting.remove(&key)) {
            jobs.waiting.insert((deadline, id), job);
            self.changed.notify_one();
        }
    }

    /// Drops a job, once any run of it has ended.
    pub fn remove(&self, id: u64) {
        let mut jobs = lock(&self.jobs);
        while let Some(running) = jobs.running.iter_mut().find(|running| running.id == id) {
            running.cancelled = true;
            jobs = self
                .ended
                .wait(jobs)
                .unwrap_or_else(PoisonError::into_inner);
        }
        jobs.waiting.retain(|&(_, other), _| other != id);
        if jobs.is_empty() {
            self.changed.notify_all();
        }
    }

    fn ensure_free_worker(self: &Arc<Self>, jobs: &mut Jobs) -> io::Result<()> {
        if jobs.free_workers == 0 {
            let pool = Arc::clone(self);
            let worker = thread::Builder::new().name("multiarm-sync".into());
            worker.spawn(move || pool.work())?;
            jobs.free_workers += 1;
        }
        Ok(())
    }

    fn work(self: Arc<Self>) {
        let (mut jobs, mut last_busy) = (lock(&self.jobs), Instant::now());
        loop {
            let now = Instant::now();
            match jobs.take_due(now) {
                Ok((id, job)) => {
                    jobs = self.run(jobs, id, job, now);
                    last_busy = Instant::now();
                }
                Err(_)
                    if jobs.is_empty() || (jobs.free_workers > 1 && now > last_busy + LINGER) =>
                {
                    jobs.free_workers -= 1;
                    return;
                }
                Err(wait) => {
                    let woken = self.changed.wait_timeout(jobs, wait);
                    jobs = woken.unwrap_or_else(PoisonError::into_inner).0;
                }
            }
        }
    }

    fn run<'a>(
        self: &'a Arc<Self>,
        mut jobs: MutexGuard<'a, Jobs>,
        id: u64,
        mut job: Job,
        since: Instant,
    ) -> MutexGuard<'a, Jobs> {
        jobs.free_workers -= 1;
        if !jobs.waiting.is_empty() {
            // If no thread can be had, the other jobs wait for this worker.
            let _ = self.ensure_free_worker(&mut jobs);
        }
        jobs.running.push(Running {
            id,
            location: Arc::clone(&job.location),
            since,
            cancelled: false,
            deadline: None,
        });
        drop(jobs);

        let due = since + (job.work)();

        let mut jobs = lock(&self.jobs);
        jobs.free_workers += 1;
        match jobs.running.iter().find(|running| running.id == id) {
            Some(running) if !running.cancelled => {
                let due = running.deadline.map_or(due, |deadline| deadline.min(due));
                jobs.waiting.insert((due.max(Instant::now()), id), job);
            }
            _ => self.ended.notify_all(),
        }
        jobs.running.retain(|running| running.id != id);
        jobs
    }
}

impl Jobs {
    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    /// The job to run now, or else how long to wait before looking again.
    fn take_due(&mut self, now: Instant) -> Result<(u64, Job), Duration> {
        let prompt = self
            .running
            .iter()
            .filter(|running| now < running.since + HUNG);
        if prompt.count() >= MAX_RUNNING {
            return Err(HUNG);
        }
        let has_room = |job: &Job| {
            let same_store = self
                .running
                .iter()
                .filter(|other| other.location == job.location);
            same_store.count() < MAX_FOR_A_STORE
        };
        // A job that has no room is taken by the worker that makes room for it.
        match self.waiting.iter().find(|(_, job)| has_room(job)) {
            Some((&(due, id), _)) if due <= now => self
                .waiting
                .remove(&(due, id))
                .map(|job| (id, job))
                .ok_or(HUNG),
            Some((&(due, _), _)) => Err((due - now).min(HUNG * 4)),
            None => Err(HUNG),
        }
    }
}
