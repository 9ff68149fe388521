//! A least chance for every arm, around any policy.

use std::collections::HashSet;
use std::fmt;

use rand::RngExt;

use super::forward::forward_to_inner;
use super::{Arms, Policy, PolicyConfig, eligible_probabilities};
use crate::error::{Error, require_unit};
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
    share: EvenShare,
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
            share: EvenShare::new(share)?,
        })
    }
}

impl Policy for Floor {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if self.share.takes_play(rng) {
            return arms.random(rng);
        }
        self.inner.select(arms, rng)
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let ranking = self.inner.select_many(arms, count, rng);
        self.share.rank(ranking, count, rng, |rng| arms.random(rng))
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let chances = eligible_probabilities(&*self.inner, arms)?.into_iter();
        Some(
            chances
                .map(|chance| self.share.mix(chance, arms.count()))
                .collect(),
        )
    }

    fn config(&self) -> Option<PolicyConfig> {
        self.inner.config()
    }

    /// A floor around a floor is one floor: the inner one has its share of what the outer leaves.
    fn floor(&self) -> f64 {
        self.share.get() + (1.0 - self.share.get()) * self.inner.floor()
    }

    forward_to_inner!();
}

/// The share of the plays that a floor spreads evenly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EvenShare(f64);

impl EvenShare {
    pub fn new(share: f64) -> Result<Self, Error> {
        require_unit("the floor's share", share).map(Self)
    }

    pub fn get(self) -> f64 {
        self.0
    }

    /// Draws whether the next play is one of those spread evenly.
    #[inline]
    pub fn takes_play(self, rng: &mut Generator) -> bool {
        rng.random::<f64>() < self.0
    }

    /// The chance of one of `arms` eligible arms, given the `chance` that it has without the floor.
    pub fn mix(self, chance: f64, arms: usize) -> f64 {
        self.0 / arms as f64 + (1.0 - self.0) * chance
    }

    /// Fills `count` places. With this share, a place goes to any arm that is left, as drawn by
    /// `random_arm`. Otherwise it goes to the first arm of `ranking` that is left.
    pub fn rank(
        self,
        ranking: Vec<usize>,
        count: usize,
        rng: &mut Generator,
        random_arm: impl Fn(&mut Generator) -> usize,
    ) -> Vec<usize> {
        let mut ranking = ranking.into_iter();
        let mut taken = HashSet::with_capacity(count);
        let mut next = || {
            let found = if self.takes_play(rng) {
                std::iter::repeat_with(|| random_arm(rng)).find(|&arm| taken.insert(arm))
            } else {
                ranking.find(|&arm| taken.insert(arm))
            };
            found.expect("the policy must rank as many distinct arms as it is asked for")
        };
        (0..count).map(|_| next()).collect()
    }
}

impl fmt::Debug for Floor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Floor")
            .field("inner", &self.inner.name())
            .field("share", &self.share.get())
            .finish()
    }
}
