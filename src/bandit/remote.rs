//! The calls by position that keep several copies of a bandit in step.

use std::hash::Hash;

use super::agent::PriorKind;
use super::in_flight::InFlight;
use super::state::Bandit;
use super::table::ArmTable;
use crate::error::Error;
use crate::moments::Moments;
use crate::policy::Policy;
use crate::scale::RewardScale;

impl<A: Clone + Eq + Hash> Bandit<A> {
    pub(crate) fn arms_mut(&mut self) -> &mut ArmTable<A> {
        &mut self.arms
    }

    pub(crate) fn plays_in_flight(&self) -> &InFlight {
        &self.agent.in_flight
    }

    /// Changes the account of plays in flight of `arm`.
    pub(crate) fn change_in_flight(&mut self, arm: usize, change: impl FnOnce(&mut InFlight)) {
        change(&mut self.agent.in_flight);
        self.agent.follow_in_flight(arm);
    }

    pub(crate) fn stated_scale(&self) -> Option<RewardScale> {
        self.agent.stated_scale()
    }

    pub(crate) fn half_life(&self) -> Option<u64> {
        Some(self.agent.options().fade.as_ref()?.half_life)
    }

    /// The α and β of the prior, if the user gave one.
    pub(crate) fn given_prior(&self) -> Option<(f64, f64)> {
        let results = self.agent.prior.results;
        match self.agent.prior.kind {
            PriorKind::Given => Some((results.successes, results.failures)),
            PriorKind::Flat => Some((1.0, 1.0)),
            PriorKind::FlatSoFar | PriorKind::Fitted => None,
        }
    }

    /// The changes that have been detected in `arm`, or `None` if none are looked for.
    pub(crate) fn changes_in(&self, arm: usize) -> Option<u64> {
        Some(self.agent.options().changes.as_ref()?.detectors[arm].changes)
    }

    pub(crate) fn policy_mut(&mut self) -> &mut Box<dyn Policy> {
        &mut self.agent.notifier.policy
    }

    pub(crate) fn current_policy(&self) -> &dyn Policy {
        &*self.agent.notifier.policy
    }

    /// Puts `policy` in the place of the present one, with that one's memory if it will take it.
    pub(crate) fn replace_policy(&mut self, policy: Box<dyn Policy>) {
        self.agent.replace_policy(policy);
    }

    pub(crate) fn swap_generators(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.agent.rng, &mut other.agent.rng);
    }

    /// Learns the results of `plays` plays of `arm` that were chosen elsewhere. They count as
    /// selections, so that a policy's schedule and a half-life follow the plays of all copies.
    #[inline]
    pub(crate) fn learn_remote(
        &mut self,
        arm: usize,
        plays: u64,
        (mean, variance): (f64, f64),
        ones: Option<u64>,
    ) -> Result<(), Error> {
        let agent = &mut self.agent;
        agent.in_flight.start_many(arm, plays);
        let learned = match ones.filter(|_| agent.stated_scale().is_none()) {
            _ if plays == 1 => agent.update(arm, mean, false),
            Some(ones) => agent.record(arm, ones, plays - ones),
            None => agent.record_amounts(arm, plays, Moments::of(plays, mean, variance)),
        };
        learned.inspect_err(|_| agent.in_flight.cancel_many(arm, plays))
    }

    /// Counts `plays` plays of `arm` that were chosen elsewhere, and learns nothing from them.
    pub(crate) fn count_remote(&mut self, arm: usize, plays: u64) -> Result<(), Error> {
        self.agent.posteriors[arm].check_room(plays.into())?;
        self.agent.in_flight.start_many(arm, plays);
        self.agent.count_plays(arm, plays);
        Ok(())
    }
}
