//! Reading a bandit. Nothing here changes a later choice.

use std::fmt;
use std::hash::Hash;

use super::arm_ref::ArmRef;
use super::state::Bandit;
use crate::analysis::Report;
use crate::policy::Arms;
use crate::posterior::Posterior;

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// What is known of `arm`, or `None` if it is not one of the bandit's.
    pub fn posterior(&self, arm: impl ArmRef<A>) -> Option<Posterior> {
        self.find(&arm).map(|position| self.posteriors[position])
    }

    /// How many arms there are: always at least one.
    pub fn arm_count(&self) -> usize {
        self.arms.len()
    }

    /// The arms, in the order of [`iter`](Self::iter).
    pub fn arms(&self) -> impl ExactSizeIterator<Item = &A> {
        self.arms.iter()
    }

    /// Each arm with its posterior, in the order given until an arm is removed.
    ///
    /// ```
    /// let bandit = multiarm::Bandit::new(["a", "b"])?;
    /// let means: Vec<_> = bandit.iter().map(|(arm, posterior)| (*arm, posterior.mean())).collect();
    /// assert_eq!(means, [("a", 0.5), ("b", 0.5)]);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&A, &Posterior)> {
        self.arms.iter().zip(&self.posteriors)
    }

    /// The arm that the policy has settled on for good, if any. It settles in a selection.
    pub fn commitment(&self) -> Option<&A> {
        self.arms.get_index(self.policy.commitment()?)
    }

    /// Which arm is winning, how sure that is, and what stopping now would cost.
    pub fn report(&self) -> Report<A> {
        Report::new(self.arms.iter().cloned(), &self.posteriors)
    }

    /// Each arm's exact chance of being returned by the next [`select`](Self::select), for logging.
    ///
    /// Every built-in policy gives it; a policy of your own may leave it out.
    pub fn probabilities(&self) -> Option<Vec<(A, f64)>> {
        let chances = self.policy.probabilities(&Arms::all(&self.posteriors))?;
        Some(self.arms.iter().cloned().zip(chances).collect())
    }
}

impl<A: fmt::Debug> fmt::Debug for Bandit<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bandit")
            .field("policy", &self.policy.config())
            .field("arms", &self.arms)
            .field("posteriors", &self.posteriors)
            .finish_non_exhaustive()
    }
}
