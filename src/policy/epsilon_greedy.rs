//! A fixed share of exploration.

use rand::RngExt;

use super::tournament::TournamentTree;
use super::{Arms, Change, Outcome, Policy, PolicyConfig};
use crate::error::{Error, require_unit};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// With probability ε chooses any eligible arm, and otherwise the one of highest posterior mean.
///
/// ```
/// use multiarm::{Bandit, policy::EpsilonGreedy};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(EpsilonGreedy::new(0.5)?).build()?;
/// bandit.update("a", true)?;
/// assert_eq!(bandit.probabilities(), Some(vec![("a", 0.75), ("b", 0.25)]));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EpsilonGreedy {
    pub(super) epsilon: f64,
    /// Gives what `arms.best_by(rng, |_, arm| arm.mean())` would, without the scan.
    leader: TournamentTree,
}

impl EpsilonGreedy {
    /// Explores on the share `epsilon` of plays.
    ///
    /// # Errors
    /// If `epsilon` is not from 0 to 1.
    pub fn new(epsilon: f64) -> Result<Self, Error> {
        require_unit("epsilon", epsilon).map(Self::exploring)
    }

    pub(super) fn exploring(epsilon: f64) -> Self {
        let leader = TournamentTree::default();
        Self { epsilon, leader }
    }
}

impl Policy for EpsilonGreedy {
    #[inline]
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if rng.random::<f64>() < self.epsilon {
            arms.random(rng)
        } else {
            self.leader.pick(arms, rng)
        }
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        let explored = self.epsilon / arms.count() as f64;
        let greedy = arms.chances_by(|_, arm| arm.mean());
        Some(
            greedy
                .iter()
                .map(|chance| explored + (1.0 - self.epsilon) * chance)
                .collect(),
        )
    }

    #[inline]
    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.leader.set(arm, posterior.mean());
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        self.leader
            .follow(change, posteriors.len(), |arm| posteriors[arm].mean());
    }

    fn config(&self) -> Option<PolicyConfig> {
        let epsilon = self.epsilon;
        Some(PolicyConfig::EpsilonGreedy { epsilon })
    }
}
