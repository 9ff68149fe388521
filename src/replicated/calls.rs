//! The calls that differ between the two kinds of bandit.

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{ArmChange, to_bytes};
use super::handle::Replicated;
use crate::contextual::{self, Context, ContextualBandit};
use crate::{ArmRef, Bandit, Decision, Error, IntoArm, Play, Prior, Reward};

impl<A> Replicated<Bandit<A>>
where
    A: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + 'static,
{
    /// Chooses an arm, as [`Bandit::select`] does.
    #[inline]
    pub fn play(&self) -> Play<A> {
        self.replica.local.shared.play()
    }

    /// Chooses among the `eligible` arms only, as [`Bandit::select_among`] does.
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn play_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Play<A>, Error> {
        self.replica.local.shared.play_among(eligible)
    }

    /// Starts a play and gives the probability that its arm had, as [`Bandit::decide`] does.
    ///
    /// # Errors
    /// If the policy is one of your own that gives no probabilities.
    pub fn decide(&self) -> Result<Decision<Play<A>>, Error> {
        self.replica.local.shared.decide()
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// As for `decide`, and if the list is empty or has an unknown arm.
    pub fn decide_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<Play<A>>, Error> {
        self.replica.local.shared.decide_among(eligible)
    }

    /// Learns the result of a play that no replica chose, such as one that a user picked. Give
    /// results in the order of their plays; older history belongs in the first replica's bandit.
    ///
    /// # Errors
    /// As for [`Bandit::update`].
    pub fn update(&self, arm: impl ArmRef<A>, reward: impl Reward) -> Result<(), Error> {
        self.replica.local.update(arm, &(), reward)
    }

    /// [`add_arm`](Self::add_arm) with a prior of its own, which a learned prior never replaces.
    ///
    /// # Errors
    /// As for `add_arm`.
    pub fn add_arm_with_prior(&self, arm: impl IntoArm<A>, prior: Prior) -> Result<(), Error> {
        self.add(&arm.into_arm(), Some(prior))
    }
}

impl<A> Replicated<ContextualBandit<A>>
where
    A: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + 'static,
{
    /// Chooses an arm, as [`ContextualBandit::select`] does. The play keeps its context.
    ///
    /// # Errors
    /// If the context is invalid.
    #[inline]
    pub fn play(&self, context: &Context) -> Result<contextual::Play<A>, Error> {
        self.replica.local.shared.play(context)
    }

    /// Chooses among the `eligible` arms only, as [`ContextualBandit::select_among`] does.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn play_among(
        &self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<contextual::Play<A>, Error> {
        self.replica.local.shared.play_among(context, eligible)
    }

    /// Starts a play and gives the probability that its arm had, as [`ContextualBandit::decide`] does.
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn decide(&self, context: &Context) -> Result<Decision<contextual::Play<A>>, Error> {
        self.replica.local.shared.decide(context)
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn decide_among(
        &self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<contextual::Play<A>>, Error> {
        self.replica.local.shared.decide_among(context, eligible)
    }

    /// Learns the result of a play that no replica chose, such as one that a user picked. Give
    /// results in the order of their plays; older history belongs in the first replica's bandit.
    ///
    /// # Errors
    /// As for [`ContextualBandit::update`].
    pub fn update(
        &self,
        context: &Context,
        arm: impl ArmRef<A>,
        reward: impl Reward,
    ) -> Result<(), Error> {
        self.replica.local.update(arm, context.packed()?, reward)
    }

    /// Replaces an arm's attributes on this replica, and on the others at their next sync. It waits
    /// for the store.
    ///
    /// # Errors
    /// As for [`ContextualBandit::set_attributes`], and those of the store as for `add_arm`.
    pub fn set_attributes(&self, arm: impl ArmRef<A>, attributes: &Context) -> Result<(), Error> {
        self.replica.change(ArmChange::SetAttributes {
            attributes: to_bytes(attributes.packed()?),
            arm: self.stored_name(&arm)?,
        })
    }
}
