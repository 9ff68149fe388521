//! A least chance for every arm, around any policy.

use std::collections::HashSet;
use std::fmt;

use rand::RngExt;

use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
use crate::error::{Error, require_unit};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Spreads a share of the plays evenly over the eligible arms, and leaves the rest to a policy.
///
/// Each of n eligible arms then has a chance of at least share / n. That is what lets a log of
/// the choices say what another policy would have earned. The inner policy learns from every
/// result, and a snapshot of a floor around a built-in policy restores both.
///
/// ```
/// use multiarm::Bandit;
/// use multiarm::policy::{Floor, Thompson};
///
/// let policy = Floor::new(Thompson::new(), 0.05)?;
/// let mut bandit = Bandit::builder(["good", "bad"]).policy(policy).build()?;
/// bandit.record("good", 900, 100)?;
/// bandit.record("bad", 100, 900)?;
/// let (_, chance) = bandit.probabilities().unwrap()[1];
/// assert!((chance - 0.025).abs() < 1e-9);
/// # Ok::<(), multiarm::Error>(())
/// ```
pub struct Floor {
    inner: Box<dyn Policy>,
    share: f64,
}

impl Floor {
    /// Spreads `share` of the plays evenly, and leaves the rest to `policy`. It adds one random
    /// draw to a selection.
    ///
    /// # Errors
    /// If `share` is not from 0 to 1.
    pub fn new(policy: impl Into<Box<dyn Policy>>, share: f64) -> Result<Self, Error> {
        Ok(Self {
            inner: policy.into(),
            share: require_unit("the floor's share", share)?,
        })
    }
}

impl Policy for Floor {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if rng.random::<f64>() < self.share {
            return arms.random(rng);
        }
        self.inner.select(arms, rng)
    }

    /// With the floor's share, a place goes to any arm that is left. Otherwise it goes to the first
    /// arm of the inner policy's ranking that is left.
    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let mut ranking = self.inner.select_many(arms, count, rng).into_iter();
        let mut taken = HashSet::with_capacity(count);
        let mut next = || {
            let found = if rng.random::<f64>() < self.share {
                std::iter::repeat_with(|| arms.random(rng)).find(|&arm| taken.insert(arm))
            } else {
                ranking.find(|&arm| taken.insert(arm))
            };
            found.expect("the policy must rank as many distinct arms as it is asked for")
        };
        (0..count).map(|_| next()).collect()
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        let even = self.share / arms.count() as f64;
        let mut chances = self.inner.probabilities(arms)?;
        for (arm, _) in arms.iter() {
            chances[arm] = even + (1.0 - self.share) * chances[arm];
        }
        Some(chances)
    }

    fn commitment(&self) -> Option<usize> {
        self.inner.commitment()
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        self.inner.updated(arm, outcome, posterior);
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.inner.revised(arms, posteriors);
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        self.inner.changed(change, posteriors);
    }

    fn config(&self) -> Option<PolicyConfig> {
        self.inner.config()
    }

    /// A floor around a floor is one floor: the inner one has its share of what the outer leaves.
    fn floor(&self) -> f64 {
        self.share + (1.0 - self.share) * self.inner.floor()
    }

    fn name(&self) -> String {
        self.inner.name()
    }

    fn save(&self) -> Memory {
        self.inner.save()
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        self.inner.load(memory, posteriors)
    }
}

impl fmt::Debug for Floor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Floor")
            .field("inner", &self.inner.name())
            .field("share", &self.share)
            .finish()
    }
}
