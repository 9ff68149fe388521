//! A fixed share of exploration.
//!
//! This file uses only the public API, so it can be copied as the start of a policy of your own.
//! Leave out `config` then, which names the built-in policy.

use multiarm::policy::{Arms, Change, Outcome, Policy, PolicyConfig, Scores};
use multiarm::rand::RngExt;
use multiarm::{Error, Generator, Posterior};

/// With probability ε chooses any eligible arm, and otherwise the one of highest posterior mean.
///
/// A round costs at most O(log arms). Under a filter it scans the eligible arms.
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
    epsilon: f64,
    /// Saves scanning the arms. A policy without it needs no `updated`, `revised` or `changed`.
    means: Scores,
}

impl EpsilonGreedy {
    /// Explores on the share `epsilon` of plays.
    ///
    /// # Errors
    /// If `epsilon` is not from 0 to 1.
    pub fn new(epsilon: f64) -> Result<Self, Error> {
        if !(0.0..=1.0).contains(&epsilon) {
            return Err(Error::OutOfRange {
                name: "epsilon",
                value: epsilon,
                allowed: "from 0 to 1".into(),
            });
        }
        let means = Scores::new();
        Ok(Self { epsilon, means })
    }
}

impl Policy for EpsilonGreedy {
    #[inline]
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if rng.random::<f64>() < self.epsilon {
            return arms.random(rng);
        }
        let known = self.means.best(arms, rng);
        known.unwrap_or_else(|| arms.best_by(rng, |_, arm| arm.mean()))
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let explored = self.epsilon / arms.count() as f64;
        let mut chances = arms.chances_among_by(|_, arm| arm.mean());
        for chance in &mut chances {
            *chance = explored + (1.0 - self.epsilon) * *chance;
        }
        Some(chances)
    }

    #[inline]
    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.means.updated(arm, posterior.mean());
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.means.revised(arms, |arm| posteriors[arm].mean());
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let mean = |arm: usize| posteriors[arm].mean();
        self.means.changed(change, posteriors.len(), mean);
    }

    fn config(&self) -> Option<PolicyConfig> {
        let epsilon = self.epsilon;
        Some(PolicyConfig::EpsilonGreedy { epsilon })
    }
}
