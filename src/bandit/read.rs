//! Reading a bandit. Nothing here changes a later choice.

use std::hash::Hash;
use std::iter::Zip;
use std::{fmt, slice};

use super::arm_ref::ArmRef;
use super::state::Bandit;
use crate::analysis::Report;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::scale::RewardScale;

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// What is known of `arm`, or `None` if it is not one of the bandit's.
    pub fn posterior(&self, arm: impl ArmRef<A>) -> Option<Posterior> {
        Some(self.agent.posteriors[self.arms.find(&arm)?])
    }

    /// How many plays of `arm` have been selected and await their result, or `None` if it is not one
    /// of the bandit's.
    pub fn in_flight(&self, arm: impl ArmRef<A>) -> Option<u64> {
        Some(self.agent.in_flight.counts()[self.arms.find(&arm)?])
    }

    /// The prior that a new arm would start from: the one given, or the one learned so far.
    pub fn prior(&self) -> Prior {
        Posterior::unplayed(self.agent.prior.results).prior()
    }

    /// The scale as it is now, if the bandit was built with one. Its posteriors are about rewards on
    /// this scale.
    pub fn scale(&self) -> Option<RewardScale> {
        self.agent.options().scales.map(|scales| scales.support)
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
    pub fn iter(&self) -> Iter<'_, A> {
        self.into_iter()
    }

    /// The arm that the policy has settled on for good, if any. It settles in a selection.
    pub fn commitment(&self) -> Option<&A> {
        self.arms.get(self.agent.notifier.policy.commitment()?)
    }

    /// Which arm is winning, how sure that is, and what stopping now would cost.
    pub fn report(&self) -> Report<A> {
        let mut report = Report::new(self.arms().cloned(), &self.agent.posteriors, self.scale());
        let (changes, load) = (
            self.agent.options().changes.as_ref(),
            self.agent.notifier.load(),
        );
        let units = self.agent.support();
        for (arm, row) in report.arms.iter_mut().enumerate() {
            row.change = changes.and_then(|changes| changes.last(arm, &units));
            if let Some(change) = &mut row.change {
                // Under load, the detector sees only some of the results that the arm keeps.
                let kept = self.agent.posteriors[arm].sums.count().round() as u64;
                change.plays_since = change.plays_since.max(kept);
            }
            row.load = load.and_then(|load| load.effect(arm, &units));
            row.stalled = load.is_some_and(|load| load.is_stalled(arm));
        }
        report
    }

    /// Each arm's exact chance of being returned by the next [`select`](Self::select).
    /// It takes microseconds for each arm.
    ///
    /// Every built-in policy gives it; a policy of your own may leave it out.
    pub fn probabilities(&self) -> Option<Vec<(A, f64)>> {
        let chances = self.agent.probabilities(None)?;
        Some(self.arms.iter().cloned().zip(chances).collect())
    }
}

/// Each arm with its posterior, as [`Bandit::iter`] gives them.
impl<'a, A> IntoIterator for &'a Bandit<A> {
    type Item = (&'a A, &'a Posterior);
    type IntoIter = Iter<'a, A>;

    fn into_iter(self) -> Iter<'a, A> {
        Iter(self.arms.iter().zip(&self.agent.posteriors))
    }
}

/// An iterator over a bandit's arms and their posteriors.
#[derive(Clone, Debug)]
pub struct Iter<'a, A>(Zip<indexmap::set::Iter<'a, A>, slice::Iter<'a, Posterior>>);

impl<'a, A> Iterator for Iter<'a, A> {
    type Item = (&'a A, &'a Posterior);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<A> ExactSizeIterator for Iter<'_, A> {}

impl<A: fmt::Debug> fmt::Debug for Bandit<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bandit")
            .field("policy", &self.agent.notifier.policy.name())
            .field("arms", &self.arms.iter())
            .field("posteriors", &self.agent.posteriors)
            .finish_non_exhaustive()
    }
}
