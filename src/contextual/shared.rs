//! The shared form of a [`ContextualBandit`].

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::features::{Context, Packed};
use super::monitor::Monitor;
use crate::bandit::load::{Load, Start};
use crate::bandit::shared::learner::Ending;
use crate::bandit::{ArmRef, ArmTable, Decision, Learner, Shared};
use crate::error::Error;
use crate::sums::Sums;

/// A [`ContextualBandit`] that threads and async tasks use at once. [`Shared`] has its calls.
pub type SharedContextualBandit<A> = Shared<ContextualBandit<A>>;

/// One play of a [`SharedContextualBandit`]. It keeps its context.
pub type Play<A> = crate::bandit::Play<A, ContextualBandit<A>>;

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Turns the bandit into one that threads and async tasks can use at once, and that allows for
    /// each arm's load.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let router = ContextualBandit::builder(["east", "west"]).detect_changes().build()?.share();
    /// let play = router.play(&Context::new().category("region", "eu"))?;
    /// let answered = *play.arm() == "west"; // call the provider here
    /// play.finish(answered)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn share(self) -> SharedContextualBandit<A> {
        Shared::new(self)
    }

    #[inline]
    fn load(&mut self) -> &mut Load {
        let (arms, learner) = (self.states.len(), &self.learner);
        let monitor = self.monitor.get_or_insert_with(|| Monitor::new(arms, None));
        monitor.load.get_or_insert_with(|| {
            let failure = learner.stated.convert(Sums::of(0.0), &learner.scale);
            Load::new(arms, failure, monitor.changes.is_some())
        })
    }
}

impl<A: Clone + Eq + Hash> Learner for ContextualBandit<A> {
    type Arm = A;
    type Context = Packed;

    #[inline]
    fn table(&self) -> &ArmTable<A> {
        &self.arms
    }

    #[inline]
    fn start_play(&mut self, arm: usize) -> Start {
        let now = self.in_flight.time();
        let load = self.load();
        let start = load.start(arm);
        while load.next_overdue(now).is_some() {}
        start
    }

    #[inline]
    fn end_play(
        &mut self,
        arm: usize,
        context: &Packed,
        start: Start,
        ending: Ending,
    ) -> Result<(), Error> {
        let result = match ending {
            Ending::Result { value, is_yes_no } => Some((value, is_yes_no)),
            Ending::Failed => Some((self.learner.stated.worst(), false)),
            Ending::Cancelled => None,
        };
        let outcome = result.map(|result| self.learn_one(context, arm, result, Some(start)));
        if !matches!(outcome, Some(Ok(()))) {
            self.load().end(arm, start, None);
            self.in_flight.cancel(arm);
        }
        outcome.unwrap_or(Ok(()))
    }
}

impl<A: Clone + Eq + Hash> Shared<ContextualBandit<A>> {
    /// Chooses an arm, as [`ContextualBandit::select`] does.
    ///
    /// # Errors
    /// If the context is invalid.
    #[inline]
    pub fn play(&self, context: &Context) -> Result<Play<A>, Error> {
        Ok(self.decide(context)?.arm)
    }

    /// Chooses among the `eligible` arms only, as [`ContextualBandit::select_among`] does.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn play_among(
        &self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Play<A>, Error> {
        Ok(self.decide_among(context, eligible)?.arm)
    }

    /// Starts a play and gives the probability that its arm had, as [`ContextualBandit::decide`] does.
    ///
    /// # Errors
    /// If the context is invalid.
    #[inline]
    pub fn decide(&self, context: &Context) -> Result<Decision<Play<A>>, Error> {
        let context = context.packed()?.clone();
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.choose(&context, None)?;
        let arm = self.start(bandit, position, context);
        Ok(Decision { arm, probability })
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn decide_among(
        &self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<Play<A>>, Error> {
        let context = context.packed()?.clone();
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.among(&context, eligible, ContextualBandit::choose)?;
        let arm = self.start(bandit, position, context);
        Ok(Decision { arm, probability })
    }
}
