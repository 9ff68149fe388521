//! Setting a bandit up.

use std::fmt;
use std::hash::Hash;

use super::fade::Fade;
use super::state::Bandit;
use crate::error::Error;
use crate::policy::{Policy, Thompson};
use crate::prior::Prior;

/// The settings of a [`Bandit`] that is about to be built.
///
/// ```
/// use multiarm::{Bandit, Prior, policy::EpsilonGreedy};
///
/// let bandit: Bandit<usize> = Bandit::builder(0..10)
///     .policy(EpsilonGreedy::new(0.1)?)
///     .prior(Prior::with_mean(0.03, 100.0)?)
///     .seed(7)
///     .build()?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[must_use]
pub struct Builder<A> {
    arms: Vec<A>,
    policy: Box<dyn Policy>,
    prior: Prior,
    half_life: Option<u64>,
    seed: Option<u64>,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// A bandit with the defaults: Thompson sampling, Beta(1, 1) priors and a random seed.
    ///
    /// # Errors
    /// If there are no arms, or one is repeated.
    pub fn new(arms: impl IntoIterator<Item = A>) -> Result<Self, Error> {
        Self::builder(arms).build()
    }

    /// Starts a bandit with other settings.
    pub fn builder(arms: impl IntoIterator<Item = A>) -> Builder<A> {
        Builder {
            arms: arms.into_iter().collect(),
            policy: Thompson::new().into(),
            prior: Prior::default(),
            half_life: None,
            seed: None,
        }
    }
}

impl<A: Clone + Eq + Hash> Builder<A> {
    /// The rule for choosing: any [`Policy`], boxed or not.
    pub fn policy(mut self, policy: impl Into<Box<dyn Policy>>) -> Self {
        self.policy = policy.into();
        self
    }

    /// The prior of every arm, and of those added later without one.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.prior = prior;
        self
    }

    /// Makes all evidence fade toward the prior, halving every `updates` updates, for rates that
    /// drift.
    ///
    /// It fades in steps of a sixteenth of the half-life, each of which visits every arm. A call
    /// of [`record`](Bandit::record) first lets one update's time pass for each selection since the
    /// last result. So a batch ages what came before it, once, and imported history ages nothing.
    pub fn half_life(mut self, updates: u64) -> Self {
        self.half_life = Some(updates);
        self
    }

    /// Makes the choices repeatable: the same seed and calls give the same choices.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Builds the bandit.
    ///
    /// # Errors
    /// If there are no arms, one is repeated, or the half-life is zero.
    pub fn build(self) -> Result<Bandit<A>, Error> {
        let fade = self.half_life.map(Fade::new).transpose()?;
        let posteriors = vec![self.prior.into(); self.arms.len()];
        Bandit::assemble(
            self.arms,
            posteriors,
            self.prior,
            self.policy,
            fade,
            self.seed,
        )
    }
}

impl<A: fmt::Debug> fmt::Debug for Builder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("arms", &self.arms)
            .finish_non_exhaustive()
    }
}
