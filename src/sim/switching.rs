//! Rates that change abruptly.

use std::borrow::Borrow;

use super::bernoulli::Bernoulli;
use super::environment::Environment;
use crate::error::{Error, require};

/// Bernoulli arms whose rates switch at set plays.
///
/// ```
/// use multiarm::sim::{Environment, Switching};
///
/// let reversed = Switching::new([0.10, 0.03])?.then(5_000, [0.03, 0.10])?;
/// assert_eq!((reversed.rate(0, 4_999), reversed.rate(0, 5_000)), (0.10, 0.03));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Switching {
    /// Each phase's first play, in increasing order from 0.
    phases: Vec<(u64, Bernoulli)>,
}

impl Switching {
    /// Starts with these rates.
    ///
    /// # Errors
    /// As for [`Bernoulli::new`].
    pub fn new(rates: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self, Error> {
        let phases = vec![(0, Bernoulli::new(rates)?)];
        Ok(Self { phases })
    }

    /// Switches to `rates` once `plays` plays have been made in all.
    ///
    /// # Errors
    /// If that is not after the last switch, or the rates are not one valid rate for each arm.
    pub fn then(
        mut self,
        plays: u64,
        rates: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self, Error> {
        let (next, arms) = (Bernoulli::new(rates)?, self.arms());
        let last = self.phases[self.phases.len() - 1].0;
        require(
            plays > last,
            "the play of the switch",
            plays as f64,
            format_args!("after {last}"),
        )?;
        require(
            next.arms() == arms,
            "the number of rates",
            next.arms() as f64,
            arms,
        )?;
        self.phases.push((plays, next));
        Ok(self)
    }

    #[inline]
    fn phase(&self, play: u64) -> &Bernoulli {
        &self.phases[self.phases.partition_point(|&(first, _)| first <= play) - 1].1
    }
}

impl Environment for Switching {
    fn arms(&self) -> usize {
        self.phase(0).arms()
    }

    #[inline]
    fn rate(&self, arm: usize, play: u64) -> f64 {
        self.phase(play).rate(arm, play)
    }

    #[inline]
    fn best_rate(&self, play: u64) -> f64 {
        self.phase(play).best_rate(play)
    }
}
