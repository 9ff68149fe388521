//! Holds back successes that are reported sooner than the failures of their time.
//!
//! A click is known at once, and a miss only after a time-out, so the first results can all be
//! clicks. The model learns each result against what it predicts at that moment. It would take the
//! rate to be near 1, learn nothing from those clicks, and then be misled by their misses for good.
//!
//! The sign of this is a run of successes while the number of plays in flight changes. If the
//! longest run had `n` successes and left `m` plays in flight, then successes are about `n` ahead.
//! So `n` of them wait in a queue, and fewer in proportion when under `m` plays are in flight. That
//! puts each among the failures of its own time. Results that come in the order of their plays
//! have only short runs, and nothing waits once no play is in flight.

use std::collections::VecDeque;

use super::observation::Observation;

/// The most that the sizes of the waiting successes may come to.
const MAX_SIZE: usize = 1 << 16;

/// Some successes in a row, and the plays that were in flight after the last.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub successes: u64,
    pub in_flight: u64,
}

#[derive(Debug, Default)]
pub(super) struct EarlySuccesses {
    pub current: Run,
    pub longest: Run,
    queue: VecDeque<Observation>,
    /// The sum of their sizes.
    size: usize,
}

impl EarlySuccesses {
    /// Notes a result that leaves this many plays `in_flight`, and says whether it must wait.
    #[inline]
    pub fn must_wait(&mut self, is_success: bool, in_flight: u64) -> bool {
        if !is_success || in_flight == 0 {
            self.current.successes = 0;
        } else if in_flight != self.current.in_flight {
            self.current.successes += 1;
        }
        self.current.in_flight = in_flight;
        if self.current.successes > self.longest.successes {
            self.longest = self.current;
        }
        is_success && self.capacity(in_flight) > 0
    }

    pub fn push(&mut self, success: Observation) {
        self.size += success.size();
        self.queue.push_back(success);
    }

    /// The oldest success, if too many wait for this number of plays `in_flight`.
    #[inline]
    pub fn pop_due(&mut self, in_flight: u64) -> Option<Observation> {
        let waiting = self.queue.len() as u64;
        if waiting == 0 || (waiting <= self.capacity(in_flight) && self.size <= MAX_SIZE) {
            return None;
        }
        let success = self.queue.pop_front()?;
        self.size -= success.size();
        Some(success)
    }

    /// The successes that wait, oldest first.
    #[cfg(feature = "serde")]
    pub fn waiting(&self) -> impl Iterator<Item = &Observation> {
        self.queue.iter()
    }

    /// Drops the successes of `arm`, whose position the `last` arm takes.
    pub fn remove_arm(&mut self, arm: usize, last: usize) {
        self.queue.retain(|success| success.arm != arm);
        for success in self.queue.iter_mut().filter(|success| success.arm == last) {
            success.arm = arm;
        }
        self.size = self.queue.iter().map(Observation::size).sum();
    }

    /// No more wait than there are plays in flight, so a success is at most about twice as late as
    /// it would be in the order of the plays.
    #[inline]
    fn capacity(&self, in_flight: u64) -> u64 {
        let longest = self.longest;
        let share = (in_flight as f64 / longest.in_flight.max(1) as f64).min(1.0);
        // One success is no run.
        let ahead = longest.successes.saturating_sub(1);
        ((share * ahead as f64) as u64).min(in_flight)
    }
}
