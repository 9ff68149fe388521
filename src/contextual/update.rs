//! Telling a contextual bandit of results.

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::features::{Context, Packed};
use super::model::{Item, Profile, within};
use super::monitor::Monitor;
use crate::bandit::ArmRef;
use crate::bandit::changes::Arrival;
use crate::bandit::load::Start;
use crate::error::Error;
use crate::moments::Moments;
use crate::posterior::{MAX_PLAYS, failures_among};
use crate::reward::Reward;
use crate::scale::RewardScale;
use crate::sums::Sums;

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Learns the result of one play of `arm` in `context`: a `bool` or a number from 0 to 1, or
    /// any amount if the bandit has a [scale](super::Builder::scale). The cost grows with the
    /// context's features times the arm's attributes.
    ///
    /// Add to the context whatever else affected the result. A feature that no choice has been
    /// given is allowed for, and is not credited to the arm. What describes the arm itself belongs
    /// in [`set_attributes`](Self::set_attributes), and is ignored here.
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
    /// If the context is invalid, the arm is unknown, or the reward is one that
    /// [`Bandit::update`](crate::Bandit::update) refuses.
    pub fn update<R: Reward>(
        &mut self,
        context: &Context,
        arm: impl ArmRef<A>,
        reward: R,
    ) -> Result<(), Error> {
        let (context, arm) = (context.packed()?, self.arms.position(&arm)?);
        self.learn_one(context, arm, (reward.value(), R::IS_YES_NO), None)
    }

    /// Learns many yes/no results of `arm` in one context, as successes and **failures**. It costs
    /// what one [`update`](Self::update) does.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["a", "b"])?;
    /// let germany = Context::new().category("country", "de");
    /// bandit.record(&germany, "a", 370, 9_630)?;
    /// assert!((bandit.report(&germany)?.arms[0].rate - 0.037).abs() < 0.001);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid, or as for [`Bandit::record`](crate::Bandit::record).
    pub fn record(
        &mut self,
        context: &Context,
        arm: impl ArmRef<A>,
        successes: u64,
        failures: u64,
    ) -> Result<(), Error> {
        let (context, arm) = (context.packed()?, self.arms.position(&arm)?);
        let plays = self.check_room(arm, u128::from(successes) + u128::from(failures))?;
        let (mut scale, mut sums) = (self.learner.scale, Sums::default());
        for (value, count) in [(1.0, successes), (0.0, failures)] {
            if count > 0 {
                let amount = RewardScale::admit(self.stated_scale(), value, true)?;
                scale = scale.widened_to(amount)?;
                sums += self.sums_of(amount) * count as f64;
            }
        }
        self.learn_many(context, arm, (sums, plays), scale)
    }

    /// [`record`](Self::record) for counts that come as successes and **plays**.
    ///
    /// # Errors
    /// As for `record`, and if there are more successes than plays.
    pub fn record_plays(
        &mut self,
        context: &Context,
        arm: impl ArmRef<A>,
        successes: u64,
        plays: u64,
    ) -> Result<(), Error> {
        self.record(context, arm, successes, failures_among(successes, plays)?)
    }

    /// Learns many amounts of `arm` in one context, as their number, sum and sum of squares.
    ///
    /// # Errors
    /// If the context is invalid, or as for [`Bandit::record_amounts`](crate::Bandit::record_amounts).
    pub fn record_amounts(
        &mut self,
        context: &Context,
        arm: impl ArmRef<A>,
        plays: u64,
        sum: f64,
        sum_of_squares: f64,
    ) -> Result<(), Error> {
        let (context, arm) = (context.packed()?, self.arms.position(&arm)?);
        self.learn_moments(
            context,
            arm,
            plays,
            Moments::new(plays, sum, sum_of_squares)?,
        )
    }

    /// Ends a play of `arm` that will have no result. It teaches nothing, and does nothing if no
    /// play of that arm is in flight.
    ///
    /// # Errors
    /// If the arm is unknown.
    pub fn cancel(&mut self, arm: impl ArmRef<A>) -> Result<(), Error> {
        self.in_flight.cancel(self.arms.position(&arm)?);
        Ok(())
    }

    /// Learns one result of the arm at a position. It has a `start` if it ends a `Play`.
    #[inline]
    pub(super) fn learn_one(
        &mut self,
        context: &Packed,
        arm: usize,
        (value, is_yes_no): (f64, bool),
        start: Option<Start>,
    ) -> Result<(), Error> {
        self.check_room(arm, 1)?;
        let mut amount = RewardScale::admit(self.stated_scale(), value, is_yes_no)?;
        let has_news = self.learner.features.check(context, false)?;
        if self.has_scale {
            if let Some(changes) = self
                .monitor
                .as_mut()
                .and_then(|monitor| monitor.changes.as_mut())
            {
                amount = changes.temper(arm, self.states[arm].plays, amount, &self.learner.stated);
            }
            self.widen(self.learner.scale.widened_to(amount)?);
        }
        if has_news {
            self.learner.note_features(context, false);
        }
        let arrival = start.map_or(Arrival::of(arm, 1, false, &self.in_flight), Arrival::Play);
        self.in_flight.finish(arm);
        self.learn(context, arm, (self.sums_of(amount), 1, arrival));
        Ok(())
    }

    /// Learns counted amounts of the arm at a position.
    pub(crate) fn learn_moments(
        &mut self,
        context: &Packed,
        arm: usize,
        plays: u64,
        moments: Moments,
    ) -> Result<(), Error> {
        self.check_room(arm, plays.into())?;
        moments.admit(self.stated_scale())?;
        let scale = if self.has_scale {
            moments.widen(self.learner.scale)?
        } else {
            RewardScale::UNIT
        };
        let sums = scale.convert(moments.sums_on(&scale), &self.learner.stated);
        self.learn_many(context, arm, (sums, plays), scale)
    }

    fn learn_many(
        &mut self,
        context: &Packed,
        arm: usize,
        (sums, plays): (Sums, u64),
        scale: RewardScale,
    ) -> Result<(), Error> {
        if self.learner.features.check(context, false)? {
            self.learner.note_features(context, false);
        }
        if plays > 0 {
            self.widen(scale);
            let arrival = Arrival::of(arm, plays, true, &self.in_flight);
            self.in_flight.finish_many(arm, plays);
            self.learn(context, arm, (sums, plays, arrival));
        }
        Ok(())
    }

    #[inline]
    fn widen(&mut self, wider: RewardScale) {
        let old = std::mem::replace(&mut self.learner.scale, wider);
        if old != wider {
            self.learner.doubt();
            if let Some(monitor) = &mut self.monitor {
                monitor.convert(|sums| old.convert(sums, &wider));
            }
        }
    }

    /// Learns checked sums on the stated scale, which the account of plays in flight has seen.
    #[inline]
    fn learn(
        &mut self,
        context: &Packed,
        arm: usize,
        (sums, plays, arrival): (Sums, u64, Arrival),
    ) {
        let (situation, is_history) =
            (self.situation(), matches!(arrival, Arrival::History { .. }));
        let (state, learner) = (&mut self.states[arm], &mut self.learner);
        state.plays += plays;
        if !is_history {
            learner.late.finish(sums);
        }
        if let Some(monitor) = &mut self.monitor {
            let mut seen = within(sums, &learner.stated, &learner.scale);
            if !is_history {
                seen = monitor.level(arm, seen, || {
                    learner.predict(state.subject(), &context.words)
                });
            }
            monitor.observe(
                arm,
                (seen, plays, arrival),
                learner.half_life,
                &mut self.in_flight,
            );
        }
        learner.learn(state.subject(), &context.words, sums, situation);
        if !is_history
            && self
                .monitor
                .as_ref()
                .is_some_and(|monitor| !monitor.revised.is_empty())
        {
            self.settle_changes();
        }
    }

    /// Ends the batches of history, and starts anew each arm that has changed.
    ///
    /// The model takes it for a new arm with the same attributes. The results since the change are
    /// known only by their sums, so it gets those with no context.
    pub(super) fn settle_changes(&mut self) {
        let Some(Monitor {
            changes: Some(changes),
            evidence,
            revised,
            ..
        }) = self.monitor.as_deref_mut()
        else {
            return;
        };
        changes.end_batches(&mut self.in_flight);
        for arm in revised.drain(..) {
            let count = changes
                .last(arm, &RewardScale::UNIT)
                .map_or(0, |change| change.count);
            if std::mem::replace(&mut evidence[arm].changes, count) < count {
                let (state, learner) = (&mut self.states[arm], &mut self.learner);
                state.profile.retire();
                state.profile = Profile::new(self.next_serial, state.profile.attributes());
                state.item = Item::default();
                self.next_serial += 1;
                let sums = learner.scale.convert(evidence[arm].sums, &learner.stated);
                learner.enqueue(&state.profile, &[], sums, self.in_flight.time());
                learner.doubt();
            }
        }
    }

    /// The sums of one amount on the stated scale, which it may lie beyond.
    #[inline]
    fn sums_of(&self, amount: f64) -> Sums {
        let scale = &self.learner.stated;
        Sums::of((amount - scale.worst()) / (scale.best() - scale.worst()))
    }

    #[inline]
    pub(super) fn check_room(&self, arm: usize, more: u128) -> Result<u64, Error> {
        let plays = u128::from(self.states[arm].plays) + more;
        if plays > MAX_PLAYS.into() {
            return Err(Error::TooManyPlays { plays });
        }
        Ok(more as u64)
    }
}
