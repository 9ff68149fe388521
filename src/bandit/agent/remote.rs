//! Taking in what happened to another copy of the bandit.

use super::Agent;
use crate::policy::{Change, Policy};
use crate::sums::Sums;

impl Agent {
    /// Has the policy see that the plays in flight of `arm` have changed.
    pub fn follow_in_flight(&mut self, arm: usize) {
        self.notifier
            .updated(arm, Sums::default(), &self.posteriors);
    }

    /// Ends `plays` plays of `arm`, whose results count but are no evidence.
    pub fn count_plays(&mut self, arm: usize, plays: u64) {
        self.in_flight.finish_many(arm, plays);
        self.posteriors[arm].add(Sums::default(), plays);
        self.follow_in_flight(arm);
    }

    /// Puts `policy` in the place of the present one, with that one's memory if it will take it.
    pub fn replace_policy(&mut self, policy: Box<dyn Policy>) {
        let memory = std::mem::replace(&mut self.notifier.policy, policy).save();
        self.notifier.changed(Change::Started, &self.posteriors);
        // A policy that refuses it starts from the counts alone.
        _ = self.notifier.policy.load(&memory, &self.posteriors);
    }
}
