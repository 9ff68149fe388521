//! The distribution of one arm's amounts.

use std::fmt;
use std::sync::Arc;

use rand::RngExt;
use rand_distr::{Distribution, StandardNormal};

use crate::error::{Error, require, require_unit};
use crate::rng::Generator;

/// The distribution of an arm's rewards in [`Amounts`](super::Amounts), with its true mean.
///
/// ```
/// use multiarm::sim::Payout;
///
/// // 3% of visitors buy, and their median order is $42.
/// let revenue = Payout::log_normal(42.0, 0.8)?.with_chance(0.03)?;
/// // A reply takes about 80 ms, but 2% of calls time out after 5 s.
/// let latency = Payout::normal(80.0, 5.0)?.or(0.02, Payout::fixed(5_000.0)?)?;
/// assert!((latency.mean() - 178.4).abs() < 1e-9);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct Payout {
    mean: f64,
    draw: Arc<dyn Fn(&mut Generator) -> f64 + Send + Sync>,
}

impl Payout {
    /// Always `amount`.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn fixed(amount: f64) -> Result<Self, Error> {
        Self::new(amount, move |_| amount)
    }

    /// A normal distribution.
    ///
    /// # Errors
    /// If the mean is not finite, or the deviation is negative or not finite.
    pub fn normal(mean: f64, deviation: f64) -> Result<Self, Error> {
        require_spread("the deviation", deviation)?;
        Self::new(mean, move |rng| {
            mean + deviation * rng.sample::<f64, _>(StandardNormal)
        })
    }

    /// A log-normal distribution, as of orders or latencies. Its logarithm has deviation `sigma`.
    ///
    /// # Errors
    /// If the median is not above 0, `sigma` is negative, or the mean would not be finite.
    pub fn log_normal(median: f64, sigma: f64) -> Result<Self, Error> {
        require(median > 0.0, "the median", median, "above 0")?;
        require_spread("sigma", sigma)?;
        Self::new(median * (0.5 * sigma * sigma).exp(), move |rng| {
            median * (sigma * rng.sample::<f64, _>(StandardNormal)).exp()
        })
    }

    /// Any distribution, such as those of `rand_distr`. Regret is measured by the `mean` given.
    ///
    /// ```
    /// let waits = multiarm::sim::Payout::from_distribution(4.0, rand_distr::Exp::new(0.25)?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the mean is not finite.
    pub fn from_distribution(
        mean: f64,
        distribution: impl Distribution<f64> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Self::new(mean, move |rng| distribution.sample(rng))
    }

    /// This payout in a share `chance` of plays, and 0 in the rest.
    ///
    /// # Errors
    /// If `chance` is not from 0 to 1.
    pub fn with_chance(self, chance: f64) -> Result<Self, Error> {
        Self::fixed(0.0)?.or(chance, self)
    }

    /// The `other` payout in a share `chance` of plays, and this one in the rest.
    ///
    /// # Errors
    /// If `chance` is not from 0 to 1.
    pub fn or(self, chance: f64, other: Self) -> Result<Self, Error> {
        require_unit("the chance", chance)?;
        let mean = (1.0 - chance) * self.mean + chance * other.mean;
        Self::new(mean, move |rng| {
            let drawn = if rng.random::<f64>() < chance {
                &other
            } else {
                &self
            };
            drawn.draw(rng)
        })
    }

    /// The expected amount.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    pub(super) fn draw(&self, rng: &mut Generator) -> f64 {
        (self.draw)(rng)
    }

    fn new(
        mean: f64,
        draw: impl Fn(&mut Generator) -> f64 + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        require(mean.is_finite(), "the mean amount", mean, "finite")?;
        let draw = Arc::new(draw);
        Ok(Self { mean, draw })
    }
}

fn require_spread(name: &'static str, value: f64) -> Result<f64, Error> {
    let ok = (0.0..f64::INFINITY).contains(&value);
    require(ok, name, value, "finite, and at least 0")
}

impl fmt::Debug for Payout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payout")
            .field("mean", &self.mean)
            .finish_non_exhaustive()
    }
}
