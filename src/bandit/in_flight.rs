//! The account of plays that have been selected and have no result yet.
//!
//! It also keeps the bandit's time. A play takes one unit, when it is selected, or when an `update`
//! reports it without a selection. Results take none, so those that come together may come in any
//! order. Bulk results beyond the plays in flight are imported history, and take none either.

use crate::policy::{Arms, Totals};
use crate::posterior::Posterior;

#[derive(Clone, Debug)]
pub(crate) struct InFlight {
    /// By position.
    counts: Vec<u64>,
    pub(super) totals: Totals,
    /// The time that `totals.selections` does not account for.
    other_time: u64,
}

impl InFlight {
    /// The account of `arms` arms that have never been played.
    pub fn new(arms: usize) -> Self {
        Self::resume(vec![0; arms], 0, 0, 0)
    }

    /// The account of arms with `results` in all, at a `time` that includes the `selections`.
    pub fn resume(counts: Vec<u64>, results: i128, selections: u64, time: u64) -> Self {
        let in_flight: i128 = counts.iter().map(|&count| i128::from(count)).sum();
        let other_plays = results + in_flight - i128::from(selections);
        Self {
            counts,
            totals: Totals {
                selections,
                other_plays: other_plays.try_into().unwrap_or(i64::MAX),
                ended: selections.wrapping_sub(in_flight as u64),
                ..Totals::default()
            },
            other_time: time - selections,
        }
    }

    /// Each arm's plays in flight, by position.
    #[inline]
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The plays in flight of all the arms.
    #[inline]
    pub fn total(&self) -> u64 {
        self.totals.selections.wrapping_sub(self.totals.ended)
    }

    /// The selections made and not cancelled.
    #[inline]
    pub fn selections(&self) -> u64 {
        self.totals.selections
    }

    /// The plays so far. It goes back by one when a play is cancelled.
    #[inline]
    pub fn time(&self) -> u64 {
        self.selections() + self.other_time
    }

    /// The arms as a policy sees them.
    #[inline]
    pub fn view<'a>(&'a self, posteriors: &'a [Posterior], revision: u64) -> Arms<'a> {
        Arms::of_bandit(posteriors, &self.counts, &self.totals, revision)
    }

    /// Notes a selection of `arm`.
    #[inline]
    pub fn start(&mut self, arm: usize) {
        let count = self.counts.get_mut(arm);
        *count.expect("the policy must choose an eligible arm") += 1;
        self.totals.selections += 1;
    }

    /// Notes `plays` selections of `arm` that another replica made.
    #[cfg(feature = "replicated")]
    #[inline]
    pub fn start_many(&mut self, arm: usize, plays: u64) {
        self.counts[arm] += plays;
        self.totals.selections += plays;
    }

    /// Takes back up to `plays` selections of `arm`.
    #[cfg(feature = "replicated")]
    pub fn cancel_many(&mut self, arm: usize, plays: u64) {
        let plays = plays.min(self.counts[arm]).min(self.selections());
        self.counts[arm] -= plays;
        self.totals.selections -= plays;
    }

    /// A number that rises whenever a change is detected.
    #[cfg(feature = "replicated")]
    pub fn changes_detected(&self) -> u64 {
        self.totals.changes_detected
    }

    /// Notes one result of `arm`.
    #[inline]
    pub fn finish(&mut self, arm: usize) {
        if self.counts[arm] > 0 {
            self.end(arm, 1);
        } else {
            self.other_time += 1;
            self.add_other_plays(1);
        }
    }

    /// Notes `plays` results of `arm` that came in bulk.
    pub fn finish_many(&mut self, arm: usize, plays: u64) {
        let answered = plays.min(self.counts[arm]);
        self.end(arm, answered);
        self.add_other_plays((plays - answered) as i64);
    }

    /// Takes back a selection of `arm`, if one is in flight.
    pub fn cancel(&mut self, arm: usize) {
        if self.counts[arm] == 0 {
            return;
        }
        if self.totals.selections > 0 {
            self.counts[arm] -= 1;
            self.totals.selections -= 1;
        } else {
            // The play dates from an earlier policy, whose selections are no longer counted.
            self.end(arm, 1);
            self.add_other_plays(-1);
        }
    }

    pub fn add_arm(&mut self) {
        self.counts.push(0);
        self.set_added_at(self.counts.len() - 1, self.selections());
    }

    /// Notes that `arm` was added after this many `selections`.
    pub(super) fn set_added_at(&mut self, arm: usize, selections: u64) {
        if selections > 0 || self.totals.additions.is_some() {
            let added = self.totals.additions.get_or_insert_default();
            added.each.resize(self.counts.len(), 0);
            added.each[arm] = selections;
            added.latest = added.latest.max(selections);
        }
    }

    /// Follows the removal of an arm that had this many `results`.
    pub fn remove_arm(&mut self, arm: usize, results: u64) {
        let in_flight = self.counts[arm];
        self.end(arm, in_flight);
        self.add_other_plays(-((results + in_flight) as i64));
        self.counts.swap_remove(arm);
        if let Some(added) = &mut self.totals.additions {
            added.each.swap_remove(arm);
        }
    }

    #[inline]
    fn add_other_plays(&mut self, plays: i64) {
        self.totals.other_plays = self.totals.other_plays.saturating_add(plays);
    }

    #[inline]
    fn end(&mut self, arm: usize, plays: u64) {
        self.counts[arm] -= plays;
        self.totals.ended = self.totals.ended.wrapping_add(plays);
    }
}
