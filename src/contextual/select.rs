//! Asking a contextual bandit for arms.

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::context::Context;
use crate::bandit::{ArmRef, Decision};
use crate::error::Error;

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Chooses an arm for `context`, at a cost that grows with its features times the arms.
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn select(&mut self, context: &Context) -> Result<A, Error> {
        self.prepare(context)?;
        let place = self.choose();
        Ok(self.hand_out(place))
    }

    /// Chooses among the `eligible` arms only, at a cost that depends on their number. Their order
    /// and any repeats make no difference.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["news", "sport", "travel"])?;
    /// let context = Context::new().number("age", 31);
    /// assert_ne!(bandit.select_among(&context, ["news", "travel"])?, "sport");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn select_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<A, Error> {
        self.prepare_among(context, eligible)?;
        let place = self.choose();
        Ok(self.hand_out(place))
    }

    /// Chooses `count` distinct arms, best first, or all of them if there are fewer. It ranks one
    /// draw for each arm. Each is a play, and needs a result: see [`update`](Self::update).
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn select_many(&mut self, context: &Context, count: usize) -> Result<Vec<A>, Error> {
        self.prepare(context)?;
        Ok(self.hand_out_ranking(count))
    }

    /// [`select_many`](Self::select_many) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn select_many_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
        count: usize,
    ) -> Result<Vec<A>, Error> {
        self.prepare_among(context, eligible)?;
        Ok(self.hand_out_ranking(count))
    }

    /// Chooses an arm as [`select`](Self::select) does, and gives the probability that it had. That
    /// takes a few microseconds for each arm.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::builder(0..4).floor(0.05).build()?;
    /// let decision = bandit.decide(&Context::new().category("country", "de"))?;
    /// assert!((decision.probability - 0.25).abs() < 1e-6);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn decide(&mut self, context: &Context) -> Result<Decision<A>, Error> {
        self.prepare(context)?;
        Ok(self.hand_out_decision())
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn decide_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<A>, Error> {
        self.prepare_among(context, eligible)?;
        Ok(self.hand_out_decision())
    }

    /// Sets up a draw for every arm.
    fn prepare(&mut self, context: &Context) -> Result<(), Error> {
        context.check()?;
        self.end_batch();
        self.features
            .encode_choice(context, &mut self.model, &mut self.terms);
        self.draws.prepare_all(&self.model, &self.terms);
        Ok(())
    }

    /// Sets up a draw for each eligible arm.
    fn prepare_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<(), Error> {
        context.check()?;
        let units = self.units();
        let eligible = self.arms.eligible(eligible)?;
        self.batch.end(&mut self.features, &mut self.model, units);
        self.features
            .encode_choice(context, &mut self.model, &mut self.terms);
        self.draws.prepare_among(&self.model, &self.terms, eligible);
        Ok(())
    }

    fn choose(&mut self) -> usize {
        self.draws.choose(self.settings.floor, &mut self.rng)
    }

    /// Starts a play of the arm at this place among the draws.
    fn hand_out(&mut self, place: usize) -> A {
        let arm = self.draws.arm(place);
        self.in_flight.start(arm);
        self.arms.chosen(arm)
    }

    fn hand_out_ranking(&mut self, count: usize) -> Vec<A> {
        let places = self.draws.rank(count, self.settings.floor, &mut self.rng);
        let places = places.into_iter();
        places.map(|place| self.hand_out(place)).collect()
    }

    fn hand_out_decision(&mut self) -> Decision<A> {
        let place = self.choose();
        // The quadrature leaves out tails that a draw reaches once in 1e17 times.
        let probability = self.draws.probabilities(self.settings.floor)[place];
        Decision {
            arm: self.hand_out(place),
            probability: probability.clamp(1e-17, 1.0),
        }
    }
}
