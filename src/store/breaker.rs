//! A circuit breaker, so that many experiments on one hung store wait out one time-out between them.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long a call waits for a store that is not known to hang.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

/// The nth call after a time-out waits for an nth of this, and at least `LEAST_WAIT`. The first few
/// then succeed if the store has just come back, and hundreds fail within seconds if it has not.
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LEAST_WAIT: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Breaker {
    /// 0 while the store answers. After a time-out, 1 and the number of calls since.
    calls: AtomicU32,
}

impl Breaker {
    /// Notes a time-out, and returns whether it is the first in a row.
    pub fn trip(&self) -> bool {
        self.calls.compare_exchange(0, 1, Relaxed, Relaxed).is_ok()
    }

    pub fn reset(&self) {
        self.calls.store(0, Relaxed);
    }

    pub fn is_tripped(&self) -> bool {
        self.calls.load(Relaxed) > 0
    }

    /// How long the next call should wait for the store.
    pub fn next_wait(&self) -> Duration {
        let count = |calls: u32| (calls > 0).then(|| calls.saturating_add(1));
        let calls = self.calls.fetch_update(Relaxed, Relaxed, count);
        calls.map_or(TIMEOUT, |calls| (FIRST_WAIT / calls).max(LEAST_WAIT))
    }
}
