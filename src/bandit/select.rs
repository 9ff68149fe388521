//! Asking a bandit for arms.

use std::hash::Hash;

use super::arm_ref::ArmRef;
use super::state::Bandit;
use crate::error::Error;

/// A choice, with the probability that it had. Log both, and
/// [`evaluate`](crate::analysis::evaluate) can later judge another policy from the log.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Decision<A> {
    /// What was chosen.
    pub arm: A,
    /// The chance that it would be chosen: above 0, and at most 1.
    pub probability: f64,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Chooses an arm. It allocates nothing beyond the clone of the arm.
    #[inline]
    pub fn select(&mut self) -> A {
        self.arms.chosen(self.agent.select(None))
    }

    /// Chooses among the `eligible` arms only, at a cost that depends on their number. Their order
    /// and any repeats make no difference.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["news", "sport", "travel"])?;
    /// assert_ne!(bandit.select_among(["news", "travel"])?, "sport");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn select_among(
        &mut self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<A, Error> {
        let position = self.agent.select(Some(self.arms.eligible(eligible)?));
        Ok(self.arms.chosen(position))
    }

    /// Chooses `count` distinct arms, best first, or all of them if there are fewer. Each is a play,
    /// and needs a result.
    ///
    /// Thompson sampling ranks one joint draw. The other policies select `count` times among the
    /// arms that are left, which takes up to `count` scans.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(0..100)?;
    /// assert_eq!(bandit.select_many(3).len(), 3);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn select_many(&mut self, count: usize) -> Vec<A> {
        let positions = self.agent.select_many(None, count);
        self.all_chosen(positions)
    }

    /// [`select_many`](Self::select_many) among the `eligible` arms only, at a cost that depends on
    /// their number.
    ///
    /// ```
    /// let mut stories = multiarm::Bandit::new(0..100)?;
    /// let unread = (0..100).filter(|story| story % 2 == 1);
    /// assert!(stories.select_many_among(unread, 5)?.iter().all(|story| story % 2 == 1));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn select_many_among(
        &mut self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
        count: usize,
    ) -> Result<Vec<A>, Error> {
        let eligible = self.arms.eligible(eligible)?;
        let positions = self.agent.select_many(Some(eligible), count);
        Ok(self.all_chosen(positions))
    }

    /// Chooses an arm as [`select`](Self::select) does, and gives the probability that it had. That
    /// takes as long as [`probabilities`](Self::probabilities): microseconds for each arm.
    ///
    /// ```
    /// let decision = multiarm::Bandit::new(["a", "b", "c", "d"])?.decide()?;
    /// assert!((decision.probability - 0.25).abs() < 1e-6);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the policy is one of your own that gives no probabilities.
    pub fn decide(&mut self) -> Result<Decision<A>, Error> {
        let (position, probability) = self.agent.decide(None)?;
        let arm = self.arms.chosen(position);
        Ok(Decision { arm, probability })
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// As for `decide`, and if the list is empty or has an unknown arm.
    pub fn decide_among(
        &mut self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<A>, Error> {
        let (position, probability) = self.agent.decide(Some(self.arms.eligible(eligible)?))?;
        let arm = self.arms.chosen(position);
        Ok(Decision { arm, probability })
    }

    fn all_chosen(&mut self, positions: Vec<usize>) -> Vec<A> {
        let chosen = |position| self.arms.chosen(position);
        positions.into_iter().map(chosen).collect()
    }
}
