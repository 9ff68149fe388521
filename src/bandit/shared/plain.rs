//! The shared form of a [`Bandit`].

use std::hash::Hash;

use super::handle::{Play, Shared};
use super::learner::{Ending, Learner};
use crate::bandit::arm_ref::ArmRef;
use crate::bandit::load::Start;
use crate::bandit::select::Decision;
use crate::bandit::state::Bandit;
use crate::bandit::table::ArmTable;
use crate::error::Error;

/// A [`Bandit`] that threads and async tasks use at once. [`Shared`] has its calls.
pub type SharedBandit<A> = Shared<Bandit<A>>;

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Turns the bandit into one that threads and async tasks can use at once, and that allows for
    /// each arm's load.
    pub fn share(self) -> SharedBandit<A> {
        Shared::new(self)
    }
}

impl<A: Clone + Eq + Hash> Learner for Bandit<A> {
    type Arm = A;
    type Context = ();

    #[inline]
    fn table(&self) -> &ArmTable<A> {
        &self.arms
    }

    #[inline]
    fn start_play(&mut self, arm: usize) -> Start {
        self.agent.start_play(arm)
    }

    #[inline]
    fn end_play(&mut self, arm: usize, (): &(), start: Start, ending: Ending) -> Result<(), Error> {
        let (value, is_yes_no) = match ending {
            Ending::Result { value, is_yes_no } => (value, is_yes_no),
            Ending::Failed => (
                self.agent.stated_scale().map_or(0.0, |scale| scale.worst()),
                false,
            ),
            Ending::Cancelled => {
                self.agent.cancel_play(arm, start);
                return Ok(());
            }
        };
        self.agent.finish_play(arm, start, value, is_yes_no)
    }
}

impl<A: Clone + Eq + Hash> Shared<Bandit<A>> {
    /// Chooses an arm, as [`Bandit::select`] does.
    #[inline]
    pub fn play(&self) -> Play<A> {
        let mut bandit = self.lock();
        let position = bandit.agent.select(None);
        self.start(&mut bandit, position, ())
    }

    /// Chooses among the `eligible` arms only, as [`Bandit::select_among`] does.
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn play_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Play<A>, Error> {
        let bandit = &mut *self.lock();
        let position = bandit.agent.select(Some(bandit.arms.eligible(eligible)?));
        Ok(self.start(bandit, position, ()))
    }

    /// Starts a play and gives the probability that its arm had, as [`Bandit::decide`] does.
    ///
    /// ```
    /// use multiarm::{Bandit, Decision};
    ///
    /// let shared = Bandit::new(["east", "west"])?.share();
    /// let Decision { arm: play, probability, .. } = shared.decide()?;
    /// println!("{} had a chance of {probability}", play.arm());
    /// play.finish(true)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the policy is one of your own that gives no probabilities.
    pub fn decide(&self) -> Result<Decision<Play<A>>, Error> {
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.agent.decide(None)?;
        let arm = self.start(bandit, position, ());
        Ok(Decision { arm, probability })
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// As for `decide`, and if the list is empty or has an unknown arm.
    pub fn decide_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<Play<A>>, Error> {
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.agent.decide(Some(bandit.arms.eligible(eligible)?))?;
        let arm = self.start(bandit, position, ());
        Ok(Decision { arm, probability })
    }
}
