//! Telling a bandit of results.

use std::hash::Hash;

use super::arm_ref::ArmRef;
use super::state::Bandit;
use crate::error::Error;
use crate::moments::Moments;
use crate::posterior::failures_among;
use crate::reward::Reward;

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Learns the result of one play of `arm`: a `bool` or a number from 0 to 1, or any amount if
    /// the bandit has a [scale](crate::Builder::scale).
    ///
    /// # Errors
    /// If the arm is unknown or has had 1e15 plays, or the reward is out of range. With a scale,
    /// that is NaN, an amount over 1,000 ranges beyond the scale, or `true` if lower is better.
    #[inline]
    pub fn update<R: Reward>(&mut self, arm: impl ArmRef<A>, reward: R) -> Result<(), Error> {
        match self.arms.if_last_chosen(&arm) {
            Some(position) => self.agent.update(position, reward.value(), R::IS_YES_NO),
            None => self.search_and_update(arm, reward),
        }
    }

    /// Out of line, so that the usual update can keep its reward in a register.
    #[inline(never)]
    fn search_and_update<R: Reward>(
        &mut self,
        arm: impl ArmRef<A>,
        reward: R,
    ) -> Result<(), Error> {
        let position = self.arms.position(&arm)?;
        self.agent.update(position, reward.value(), R::IS_YES_NO)
    }

    /// Ends a play of `arm` that will have no result, such as a request that was never sent. It
    /// teaches nothing, and does nothing if no play of that arm is in flight.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["a", "b"])?;
    /// let arm = bandit.select();
    /// assert_eq!(bandit.in_flight(arm), Some(1));
    /// bandit.cancel(arm)?;
    /// assert_eq!(bandit.in_flight(arm), Some(0));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is unknown.
    pub fn cancel(&mut self, arm: impl ArmRef<A>) -> Result<(), Error> {
        self.agent.cancel(self.arms.position(&arm)?);
        Ok(())
    }

    /// Learns many yes/no results at once, as successes and **failures**. With a scale, they count
    /// as `true` and `false` do.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["a", "b"])?;
    /// bandit.record("a", 46, 338)?;
    /// bandit.record_plays("b", 46, 384)?;
    /// assert_eq!(bandit.posterior("a"), bandit.posterior("b"));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is unknown or would pass 1e15 plays, or there are successes and lower is better.
    pub fn record(
        &mut self,
        arm: impl ArmRef<A>,
        successes: u64,
        failures: u64,
    ) -> Result<(), Error> {
        let position = self.arms.position(&arm)?;
        self.agent.record(position, successes, failures)
    }

    /// [`record`](Self::record) for counts that come as successes and **plays**, such as clicks
    /// and impressions.
    ///
    /// # Errors
    /// As for `record`, and if there are more successes than plays.
    pub fn record_plays(
        &mut self,
        arm: impl ArmRef<A>,
        successes: u64,
        plays: u64,
    ) -> Result<(), Error> {
        self.record(arm, successes, failures_among(successes, plays)?)
    }

    /// Learns many amounts at once, as their number, sum and sum of squares. Plays that earned
    /// nothing count too. A scale widens only if no amounts within it could have these sums.
    ///
    /// ```
    /// use multiarm::{Bandit, RewardScale};
    ///
    /// let mut prices = Bandit::builder(["low", "high"]).scale(RewardScale::new(0, 200)?).build()?;
    /// // 1,000 visitors, and orders of 30, 40 and 120.
    /// prices.record_amounts("low", 1_000, 190.0, 16_900.0)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is unknown or would pass 1e15 plays, or no rewards that
    /// [`update`](Self::update) takes have these sums.
    pub fn record_amounts(
        &mut self,
        arm: impl ArmRef<A>,
        plays: u64,
        sum: f64,
        sum_of_squares: f64,
    ) -> Result<(), Error> {
        let position = self.arms.position(&arm)?;
        let moments = Moments::new(plays, sum, sum_of_squares)?;
        self.agent.record_amounts(position, plays, moments)
    }
}
