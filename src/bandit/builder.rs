//! Setting a bandit up.

use std::fmt;
use std::hash::Hash;

use super::agent::{Agent, CommonPrior, Fade, PriorKind, Scales};
use super::changes::Changes;
use super::state::Bandit;
use super::table::ArmTable;
use crate::error::Error;
use crate::policy::{Policy, Thompson};
use crate::prior::Prior;
use crate::scale::RewardScale;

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
    prior: Option<Prior>,
    scale: Option<RewardScale>,
    half_life: Option<u64>,
    detect_changes: bool,
    seed: Option<u64>,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// A bandit with the defaults: Thompson sampling, a random seed, and Beta(1, 1) priors. With
    /// more than 20 arms, the [prior](Builder::prior) is learned from them as they are played.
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
            prior: None,
            scale: None,
            half_life: None,
            detect_changes: false,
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
    ///
    /// If none is given, every arm starts at Beta(1, 1), and a bandit of more than 20 arms then learns
    /// a prior from them, once they show that one to be wrong. Give `Prior::default()` to keep the flat
    /// prior at any size. With a scale, any other prior is about rewards on that scale.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.prior = Some(prior);
        self
    }

    /// Makes rewards amounts, such as money or milliseconds, and reports in the same units.
    ///
    /// The worst end is what a failure costs, and may be as far off as you like. The best end must
    /// allow for any rare large reward: it is the only sign that one may come.
    ///
    /// An amount beyond an end is not clipped. It widens the scale, which visits every arm, and moves
    /// no other arm's estimate. One that is over 1,000 ranges beyond is refused.
    ///
    /// ```
    /// use multiarm::{Bandit, RewardScale};
    ///
    /// let mut routes = Bandit::builder(["a", "b"]).scale(RewardScale::new(500, 0)?).build()?;
    /// for _ in 0..1_000 {
    ///     let route = routes.select();
    ///     routes.update(route, if route == "a" { 100 } else { 150 })?;
    /// }
    /// assert!((routes.report().arms[0].rate - 100.0).abs() < 1.0);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn scale(mut self, scale: RewardScale) -> Self {
        self.scale = Some(scale);
        self
    }

    /// Makes all evidence fade toward the prior, halving every `plays` plays, for rates that drift.
    ///
    /// A play counts when it is selected, or when an `update` reports it without a selection. So
    /// results that come together may come in any order, and imported history ages nothing.
    ///
    /// Evidence fades in steps of a sixteenth of the half-life, as results arrive. When more than 256
    /// arms hold evidence, a step reaches 8 of them for each play, and any that gets a result.
    pub fn half_life(mut self, plays: u64) -> Self {
        self.half_life = Some(plays);
        self
    }

    /// Makes the bandit notice when an arm's results change, and forget that arm's past.
    ///
    /// An arm that has fallen is then probed until it recovers, whatever the policy would choose.
    /// Probes take at most a tenth of the plays, and ever fewer with time. An arm that improves while
    /// it is idle is not noticed: that takes a [half-life](Self::half_life).
    ///
    /// A lone amount that is over four ranges beyond the scale counts as the end that it passed.
    ///
    /// Results that answer no play, with no choice between them, are tested as one batch, so an import
    /// may be in any order. A bulk call that holds both outcomes and starts a batch is one on its own.
    ///
    /// ```
    /// let mut routes = multiarm::Bandit::builder(["only"]).detect_changes().build()?;
    /// routes.record("only", 99_000, 1_000)?;
    /// for _ in 0..20 {
    ///     routes.update("only", false)?;
    /// }
    /// let row = &routes.report().arms[0];
    /// assert!(row.change.is_some() && row.rate < 0.1);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn detect_changes(mut self) -> Self {
        self.detect_changes = true;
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
        let arms = ArmTable::new(self.arms)?;
        let prior = self.prior.unwrap_or_default();
        let posteriors = vec![prior.into(); arms.len()];
        let kind = match self.prior {
            None => PriorKind::FlatSoFar,
            Some(given) if given == Prior::default() => PriorKind::Flat,
            Some(_) => PriorKind::Given,
        };
        let prior = CommonPrior {
            results: prior.results(),
            kind,
        };
        let mut agent = Agent::new(posteriors, prior, self.policy, self.seed);
        if self.detect_changes {
            agent.options_mut().changes = Some(Changes::new(arms.len()));
        }
        if let Some(stated) = self.scale {
            agent.options_mut().scales = Some(Scales::new(stated));
        }
        if let Some(plays) = self.half_life {
            agent.set_fade(Fade::new(plays, arms.len())?);
        }
        agent.follow_results();
        Ok(Bandit { arms, agent })
    }
}

impl<A: fmt::Debug> fmt::Debug for Builder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("arms", &self.arms)
            .finish_non_exhaustive()
    }
}
