//! Slot machines.

use std::borrow::Borrow;

use rand::RngExt;

use super::environment::Environment;
use crate::error::{Error, require_unit};
use crate::rng::Generator;

/// Arms that pay 1 at steady rates, and otherwise 0.
///
/// ```
/// use multiarm::sim::{Bernoulli, Environment};
///
/// let machines = Bernoulli::new([0.10, 0.06, 0.03])?;
/// assert_eq!(machines.best_rate(0), 0.10);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bernoulli {
    rates: Vec<f64>,
    best: f64,
    redrawn: bool,
}

impl Bernoulli {
    /// Arms with these rates.
    ///
    /// # Errors
    /// If there are none, or one is not from 0 to 1.
    pub fn new(rates: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self, Error> {
        let checked = rates
            .into_iter()
            .map(|rate| require_unit("a rate", *rate.borrow()));
        let rates = checked.collect::<Result<Vec<_>, _>>()?;
        let best = rates
            .iter()
            .copied()
            .reduce(f64::max)
            .ok_or(Error::NoArms)?;
        Ok(Self {
            rates,
            best,
            redrawn: false,
        })
    }

    /// Arms whose rates are drawn uniformly from 0 to 1, afresh for each run.
    ///
    /// # Errors
    /// If `arms` is zero.
    pub fn random(arms: usize) -> Result<Self, Error> {
        Ok(Self {
            redrawn: true,
            ..Self::new(vec![0.5; arms])?
        })
    }
}

impl Environment for Bernoulli {
    fn arms(&self) -> usize {
        self.rates.len()
    }

    #[inline]
    fn rate(&self, arm: usize, _: u64) -> f64 {
        self.rates[arm]
    }

    #[inline]
    fn best_rate(&self, _: u64) -> f64 {
        self.best
    }

    fn start(&mut self, rng: &mut Generator) {
        if self.redrawn {
            self.rates.fill_with(|| rng.random());
            self.best = self.rates.iter().copied().fold(0.0, f64::max);
        }
    }
}
