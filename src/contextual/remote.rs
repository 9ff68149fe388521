//! What a replica needs of a contextual bandit, beside the calls of the shared form.

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::features::Packed;
use crate::error::Error;
use crate::moments::Moments;
use crate::scale::RewardScale;

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Learns the results of plays that another replica chose for this context.
    pub(crate) fn learn_remote(
        &mut self,
        arm: usize,
        context: &Packed,
        plays: u64,
        (mean, variance): (f64, f64),
    ) -> Result<(), Error> {
        self.check_room(arm, plays.into())?;
        let moments = Moments::of(plays, mean, variance);
        moments.admit(self.stated_scale())?;
        if self.learner.features.check(context, true)? {
            self.learner.note_features(context, true);
        }
        self.learner.note_remote_plays(plays);
        self.in_flight.start_many(arm, plays);
        match plays {
            1 => self.learn_one(context, arm, (mean, false), None),
            _ => self.learn_moments(context, arm, plays, moments),
        }
    }

    /// Adds to an arm's plays and to the time, and teaches nothing.
    pub(crate) fn count_plays(&mut self, arm: usize, plays: u64) -> Result<(), Error> {
        self.states[arm].plays += self.check_room(arm, plays.into())?;
        self.in_flight.start_many(arm, plays);
        self.in_flight.finish_many(arm, plays);
        Ok(())
    }

    /// How many changes of the arm have been detected.
    pub(crate) fn changes(&self, arm: usize) -> u64 {
        (self.monitor.as_ref()).map_or(0, |monitor| monitor.evidence[arm].changes)
    }

    /// The scale as it was stated, the half-life, the floor, and whether changes are detected.
    pub(crate) fn settings(&self) -> (Option<RewardScale>, Option<u64>, Option<f64>, bool) {
        let detects = (self.monitor.as_ref()).is_some_and(|monitor| monitor.changes.is_some());
        (
            self.stated_scale(),
            self.learner.half_life,
            self.floor.map(|floor| floor.get()),
            detects,
        )
    }
}
