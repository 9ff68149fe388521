//! Playing an arm that has fallen or stalled now and then, since no policy would choose it again.
//!
//! A probe is due every max(20, 2√t) plays, t after the fall. That makes about √t probes, and a
//! recovery waits about as many plays to be seen. While an arm's probes go well the next is due at
//! once.

use std::collections::{BTreeMap, BTreeSet};

use crate::sums::Sums;

/// The fewest plays between two scheduled probes of one arm.
const LEAST_INTERVAL: u64 = 20;

/// The fewest plays between any two probes, which bounds their share when many arms have fallen.
const LEAST_GAP: u64 = 10;

/// An arm needs this many results since its last change to count as recovered. By then even a
/// greedy policy knows enough to go back to it.
const RESULTS_TO_RECOVER: u64 = 100;

/// An arm that has fallen and not recovered.
#[derive(Clone, Copy, Debug)]
pub(in crate::bandit) struct Fall {
    pub mean_before: f64,
    /// The times of the fall and of the next probe.
    pub at: u64,
    pub due: u64,
    /// How far its latest results add up above the point halfway back to `mean_before`. It is never
    /// below zero, as in a CUSUM chart.
    pub surplus: f64,
    /// Whether it has had no result since its last probe.
    pub awaited: bool,
}

#[derive(Clone, Debug, Default)]
pub(in crate::bandit) struct Probes {
    /// By position.
    falls: BTreeMap<usize, Fall>,
    /// Each fall's due time and position.
    queue: BTreeSet<(u64, usize)>,
    /// No probe is due before this time.
    pub not_before: u64,
}

impl Probes {
    pub fn fall(&self, arm: usize) -> Option<&Fall> {
        self.falls.get(&arm)
    }

    /// Sets or clears an arm's fall, and returns what it was.
    pub fn replace(&mut self, arm: usize, fall: Option<Fall>) -> Option<Fall> {
        let old = self.falls.remove(&arm);
        if let Some(old) = old {
            self.queue.remove(&(old.due, arm));
        }
        if let Some(fall) = fall {
            self.falls.insert(arm, fall);
            self.queue.insert((fall.due, arm));
        }
        old
    }

    /// Follows the removal of `arm`, whose position the arm at `last` has taken.
    pub fn remove_arm(&mut self, arm: usize, last: usize) {
        let moved = self.replace(last, None);
        self.replace(arm, moved.filter(|_| arm != last));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.falls.is_empty()
    }

    /// The `eligible` arm whose probe has been due longest. It looks at no other arm.
    pub fn due(&self, now: u64, eligible: Option<&[usize]>) -> Option<usize> {
        let is_due = |&(due, _): &(u64, usize)| due.max(self.not_before) <= now;
        let first = self.queue.first().copied().filter(is_due)?;
        let Some(eligible) = eligible else {
            return Some(first.1);
        };
        let falls = eligible
            .iter()
            .filter_map(|&arm| Some((self.fall(arm)?.due, arm)));
        falls.min().filter(is_due).map(|(_, arm)| arm)
    }

    /// Notes that a probe of `arm` has been made.
    pub fn made(&mut self, arm: usize, now: u64) {
        let mut fall = self.falls[&arm];
        fall.due = now + LEAST_INTERVAL.max(2 * now.saturating_sub(fall.at).isqrt());
        fall.awaited = true;
        self.replace(arm, Some(fall));
        self.not_before = now + LEAST_GAP;
    }

    /// Starts probing an arm. One that falls twice must recover to where it first was.
    pub(super) fn fell(&mut self, arm: usize, mean_before: f64, now: u64) {
        let earlier = self.fall(arm).map_or(0.0, |fall| fall.mean_before);
        let fall = Fall {
            mean_before: mean_before.max(earlier),
            at: now,
            due: now + LEAST_INTERVAL,
            surplus: 0.0,
            awaited: false,
        };
        self.replace(arm, Some(fall));
    }

    /// Takes in results of `arm`, given the sums and number of all since its last change.
    #[inline]
    pub(super) fn observe(
        &mut self,
        arm: usize,
        sums: Sums,
        (since, results): (&Sums, u64),
        now: u64,
    ) {
        let Some(fall) = self.falls.get_mut(&arm) else {
            return;
        };
        let mean = since.mean();
        let error = (mean * (1.0 - mean) * since.dispersion() / since.count()).sqrt();
        if results >= RESULTS_TO_RECOVER && mean + 2.0 * error >= fall.mean_before {
            self.replace(arm, None);
            return;
        }
        let halfway = mean.midpoint(fall.mean_before);
        fall.surplus = (fall.surplus + sums.successes - halfway * sums.count()).max(0.0);
        if std::mem::take(&mut fall.awaited) && fall.surplus > 0.0 {
            let at_once = Fall { due: now, ..*fall };
            self.replace(arm, Some(at_once));
        }
    }

    /// Restates each fall on a wider scale.
    pub(super) fn convert(&mut self, convert_mean: impl Fn(f64) -> f64) {
        for fall in self.falls.values_mut() {
            fall.mean_before = convert_mean(fall.mean_before);
            fall.surplus *= (convert_mean(1.0) - convert_mean(0.0)).max(0.0);
        }
    }
}
