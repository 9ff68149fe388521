//! Rewards that the bandit hears of late.

use std::ops::Range;

use super::environment::Environment;
use crate::contextual::Context;
use crate::error::{Error, require};
use crate::rng::Generator;
use crate::scale::RewardScale;

/// Holds back the rewards of another environment.
///
/// ```
/// use multiarm::sim::{Bernoulli, Environment, Late};
///
/// let nightly = Late::in_batches(Bernoulli::new([0.5, 0.4])?, 100)?;
/// assert_eq!((nightly.delay(0), nightly.delay(99)), (99, 0));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Late<E> {
    inner: E,
    lag: u64,
    batch: u64,
    /// The further lag of a reward of zero.
    miss_lag: u64,
    /// Whether the last reward was zero.
    missed: bool,
}

impl<E: Environment> Late<E> {
    /// Each reward arrives after `plays` further plays.
    pub fn by(inner: E, plays: u64) -> Self {
        Self {
            inner,
            lag: plays,
            batch: 1,
            miss_lag: 0,
            missed: false,
        }
    }

    /// Rewards of zero arrive after `plays` further plays, and the others at once. That is how a
    /// site hears of them when it counts a miss only once a window has closed.
    pub fn misses(inner: E, plays: u64) -> Self {
        Self {
            miss_lag: plays,
            ..Self::by(inner, 0)
        }
    }

    /// Rewards arrive together, after every `plays` plays.
    ///
    /// # Errors
    /// If `plays` is zero.
    pub fn in_batches(inner: E, plays: u64) -> Result<Self, Error> {
        require(plays > 0, "the size of a batch", plays as f64, "at least 1")?;
        Ok(Self {
            batch: plays,
            ..Self::by(inner, 0)
        })
    }
}

impl<E: Environment> Environment for Late<E> {
    fn arms(&self) -> usize {
        self.inner.arms()
    }

    fn scale(&self) -> Option<RewardScale> {
        self.inner.scale()
    }

    fn rate(&self, arm: usize, play: u64) -> f64 {
        self.inner.rate(arm, play)
    }

    fn best_rate(&self, play: u64) -> f64 {
        self.inner.best_rate(play)
    }

    fn start(&mut self, rng: &mut Generator) {
        self.inner.start(rng);
    }

    fn reward(&mut self, arm: usize, play: u64, rng: &mut Generator) -> f64 {
        let reward = self.inner.reward(arm, play, rng);
        self.missed = reward == 0.0;
        reward
    }

    fn delay(&self, play: u64) -> u64 {
        let own = self.lag + if self.missed { self.miss_lag } else { 0 };
        let lag = self.inner.delay(play).saturating_add(own);
        lag.saturating_add(self.batch - 1 - play.saturating_add(lag) % self.batch)
    }

    fn live(&self, play: u64) -> Range<usize> {
        self.inner.live(play)
    }

    fn arrive(&mut self, play: u64, rng: &mut Generator) {
        self.inner.arrive(play, rng);
    }

    fn context(&self) -> Context {
        self.inner.context()
    }

    fn attributes(&self, arm: usize) -> Option<Context> {
        self.inner.attributes(arm)
    }

    fn eligible(&self) -> Option<&[usize]> {
        self.inner.eligible()
    }

    fn segment(&self) -> Option<usize> {
        self.inner.segment()
    }

    fn tolerance(&self) -> f64 {
        self.inner.tolerance()
    }
}
