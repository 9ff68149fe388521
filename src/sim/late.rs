//! Rewards that the bandit hears of late.

use super::environment::Environment;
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
}

impl<E: Environment> Late<E> {
    /// Each reward arrives after `plays` further plays.
    pub fn by(inner: E, plays: u64) -> Self {
        Self {
            inner,
            lag: plays,
            batch: 1,
        }
    }

    /// Rewards arrive together, after every `plays` plays.
    ///
    /// # Errors
    /// If `plays` is zero.
    pub fn in_batches(inner: E, plays: u64) -> Result<Self, Error> {
        require(plays > 0, "the size of a batch", plays as f64, "at least 1")?;
        Ok(Self {
            inner,
            lag: 0,
            batch: plays,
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
        self.inner.reward(arm, play, rng)
    }

    fn delay(&self, play: u64) -> u64 {
        let lag = self.inner.delay(play).saturating_add(self.lag);
        lag.saturating_add(self.batch - 1 - play.saturating_add(lag) % self.batch)
    }
}
