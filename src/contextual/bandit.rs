//! The contextual bandit's state, its results and its arms.

use std::fmt;
use std::hash::Hash;

use super::batch::Batch;
use super::choice::Draws;
use super::context::Context;
use super::early::EarlySuccesses;
use super::features::Features;
use super::model::{Model, Term};
use super::observation::Observation;
use crate::bandit::{ArmRef, ArmTable, InFlight, IntoArm};
use crate::error::Error;
use crate::policy::EvenShare;
use crate::reward::Reward;
use crate::rng::{Generator, generator};
use crate::scale::RewardScale;

/// Chooses among arms of type `A`, and learns which pays best in which [`Context`].
///
/// ```
/// use multiarm::contextual::{Context, ContextualBandit};
///
/// let mut bandit = ContextualBandit::new(["short", "long"])?;
/// for visit in 0..1_000 {
///     let on_phone = visit % 2 == 0;
///     let context = Context::new().category("phone", on_phone);
///     let article = bandit.select(&context)?;
///     bandit.update(&context, article, (article == "short") == on_phone)?;
/// }
/// let report = bandit.report(&Context::new().category("phone", true))?;
/// assert_eq!(report.leader().unwrap().arm, "short");
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// Every play needs a result: report the failures too. Results may come late, successes sooner than
/// failures, and a [batch](crate::guides::context#late-results) in any order.
///
/// It is `Send` and `Sync` if its arms are. It is not `Clone`, since a copy would repeat the same
/// draws.
pub struct ContextualBandit<A> {
    pub(super) arms: ArmTable<A>,
    /// Each arm's number of results.
    pub(super) plays: Vec<u64>,
    pub(super) in_flight: InFlight,
    pub(super) early: EarlySuccesses,
    pub(super) batch: Batch,
    /// These two lack the results that wait in `batch`. Read them through [`Self::learned`].
    pub(super) features: Features,
    pub(super) model: Model,
    pub(super) settings: Settings,
    /// The time up to which the half-life has been applied.
    pub(super) faded_to: u64,
    pub(super) rng: Generator,
    /// Kept between calls, so that a round does not allocate.
    pub(super) terms: Vec<Term>,
    pub(super) draws: Draws,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub scale: Option<RewardScale>,
    pub half_life: Option<u64>,
    pub floor: Option<EvenShare>,
}

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Makes the choices repeatable from here on, as for a restored bandit in a test.
    pub fn reseed(&mut self, seed: u64) {
        self.rng = generator(Some(seed));
    }

    /// Learns the result of one play of `arm` in `context`: a `bool` or a number from 0 to 1, or
    /// any amount if the bandit has a [scale](super::Builder::scale). The amortised cost grows with
    /// the context's features, and at most with the arms times those.
    ///
    /// Add to the context whatever else affected the result. A feature that no choice has been
    /// given is allowed for, and is not credited to the arm.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(0..20)?;
    /// let visitor = Context::new().category("country", "de");
    /// for (position, story) in bandit.select_many(&visitor, 3)?.into_iter().enumerate() {
    ///     bandit.update(&visitor.clone().category("position", position), story, false)?;
    /// }
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid, the arm is unknown, or the reward is out of range. With a scale,
    /// only NaN and amounts too large to square are out of range, and a `bool` if lower is better.
    pub fn update<R: Reward>(
        &mut self,
        context: &Context,
        arm: impl ArmRef<A>,
        reward: R,
    ) -> Result<(), Error> {
        context.check()?;
        let arm = self.arms.position(&arm)?;
        if R::IS_YES_NO {
            self.units().check_yes_no()?;
        }
        let amount = reward.value();
        self.end_batch_if_over();
        self.admit_amount(amount)?;
        self.in_flight.finish(arm);
        self.plays[arm] += 1;
        if let Some(half_life) = self.settings.half_life {
            let elapsed = self.in_flight.time().saturating_sub(self.faded_to);
            self.faded_to += elapsed;
            let half_lives = elapsed as f64 / half_life as f64;
            self.model.fade((-half_lives).exp2());
            self.batch.grow_older(half_lives);
        }
        // Only where the worst result is to earn nothing is a failure known by a time-out.
        let is_success = amount > 0.0 && self.units().worst() == 0.0;
        if self.early.must_wait(is_success, self.in_flight.total()) {
            let context = context.clone();
            self.early.push(Observation {
                context,
                arm,
                amount,
            });
        } else {
            self.learn(context, arm, amount);
        }
        self.learn_due_successes();
        Ok(())
    }

    /// Ends a play of `arm` that will have no result. It teaches nothing, and does nothing if no
    /// play of that arm is in flight.
    ///
    /// # Errors
    /// If the arm is unknown.
    pub fn cancel(&mut self, arm: impl ArmRef<A>) -> Result<(), Error> {
        self.in_flight.cancel(self.arms.position(&arm)?);
        self.end_batch_if_over();
        self.learn_due_successes();
        Ok(())
    }

    /// Adds an arm, which starts from what the others have in common. It takes time in proportion
    /// to the weights, at worst.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["old"])?;
    /// bandit.add_arm("new")?;
    /// bandit.remove_arm("old")?;
    /// assert_eq!(bandit.select(&Context::new())?, "new");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is already there.
    pub fn add_arm(&mut self, arm: impl IntoArm<A>) -> Result<(), Error> {
        self.arms.add(arm.into_arm())?;
        self.end_batch_if_over();
        self.plays.push(0);
        self.in_flight.add_arm();
        self.model.add_arm();
        Ok(())
    }

    /// Removes an arm. The last arm takes its place in listings. It takes time in proportion to the
    /// weights, at worst.
    ///
    /// # Errors
    /// If the arm is unknown, or the only one.
    pub fn remove_arm(&mut self, arm: impl ArmRef<A>) -> Result<(), Error> {
        let arm = self.arms.remove(&arm)?;
        self.end_batch();
        self.in_flight.remove_arm(arm, self.plays.swap_remove(arm));
        self.model.remove_arm(arm);
        self.early.remove_arm(arm, self.arms.len());
        self.learn_due_successes();
        Ok(())
    }

    /// The scale that turns amounts into rewards from 0 to 1.
    #[inline]
    pub(super) fn units(&self) -> RewardScale {
        self.settings.scale.unwrap_or(RewardScale::UNIT)
    }

    /// The features and the model, with every result of the batch learned.
    pub(super) fn learned(&self) -> (&Features, &Model) {
        self.batch.read(&self.features, &self.model, self.units())
    }

    #[inline]
    pub(super) fn end_batch(&mut self) {
        let units = self.units();
        self.batch.end(&mut self.features, &mut self.model, units);
    }

    #[inline]
    fn end_batch_if_over(&mut self) {
        if self.batch.is_over() {
            self.end_batch();
        }
    }

    /// Checks an amount, and widens the scale if it must.
    #[inline]
    fn admit_amount(&mut self, value: f64) -> Result<(), Error> {
        match self.settings.scale {
            None if (0.0..=1.0).contains(&value) => {}
            None => return Err(Error::InvalidReward { value }),
            Some(old) => {
                let scale = old.widened_to(value)?;
                if scale != old {
                    self.settings.scale = Some(scale);
                    let offset = scale.position(old.worst());
                    self.model.rescale(offset, old.range() / scale.range());
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn learn(&mut self, context: &Context, arm: usize, amount: f64) {
        if self.batch.must_wait() {
            let context = context.clone();
            return self.batch.push(Observation {
                context,
                arm,
                amount,
            });
        }
        let reward = self.units().position(amount);
        self.features
            .encode_result(context, &mut self.model, &mut self.terms);
        self.model.learn(&self.terms, arm, reward);
    }

    #[inline]
    fn learn_due_successes(&mut self) {
        while let Some(success) = self.early.pop_due(self.in_flight.total()) {
            self.learn(&success.context, success.arm, success.amount);
        }
    }
}

impl<A: fmt::Debug> fmt::Debug for ContextualBandit<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextualBandit")
            .field("arms", &self.arms.iter())
            .field("plays", &self.plays)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
