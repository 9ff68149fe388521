//! The sums that stand for a set of rewards.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

/// Sums over rewards r from 0 to 1, which together give their number, mean and variance.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sums {
    /// Σ r.
    pub successes: f64,
    /// Σ (1 − r).
    pub failures: f64,
    /// Σ r(1 − r), which is Σ r − Σ r². Unlike Σ r², it is exactly 0 for yes/no rewards.
    pub products: f64,
}

impl Sums {
    /// The sums of one reward.
    #[inline]
    pub fn of(reward: f64) -> Self {
        Self {
            successes: reward,
            failures: 1.0 - reward,
            products: reward * (1.0 - reward),
        }
    }

    /// The sums of yes/no rewards.
    #[inline]
    pub fn yes_no(successes: f64, failures: f64) -> Self {
        Self {
            successes,
            failures,
            products: 0.0,
        }
    }

    /// The number of rewards.
    #[inline]
    pub fn count(&self) -> f64 {
        self.successes + self.failures
    }

    /// The mean reward. There must be at least one.
    #[inline]
    pub fn mean(&self) -> f64 {
        self.successes / self.count()
    }

    /// The mean distance from the best reward, 1 − mean, without its loss of digits.
    #[inline]
    pub fn distance(&self) -> f64 {
        self.failures / self.count()
    }

    /// The rewards' variance over that of yes/no rewards with the same mean m: from 0 to 1.
    ///
    /// The variance is Σr²/n − m² = m(1 − m) − products/n, and m(1 − m) = successes × failures / n².
    #[inline]
    pub fn dispersion(&self) -> f64 {
        if self.products == 0.0 {
            return 1.0;
        }
        let explained = self.products * self.count() / (self.successes * self.failures);
        // `min` also replaces the NaN that underflow can leave.
        1.0 - explained.min(1.0)
    }

    /// The variance of yes/no rewards with the same mean.
    #[inline]
    pub fn coin_variance(&self) -> f64 {
        self.successes * self.failures / self.count().powi(2)
    }

    /// Checks that sums which were read back could be of at most `plays` rewards.
    #[cfg(feature = "serde")]
    pub fn check(&self, plays: u64) -> Result<(), crate::error::Error> {
        use crate::error::require;

        for (name, sum) in [("successes", self.successes), ("failures", self.failures)] {
            require(sum >= 0.0, name, sum, "at least 0")?;
        }
        let slack = rounding_slack(plays as f64);
        // Weighted counts are rounded to the nearest number of plays.
        require(
            self.count() <= plays as f64 + 0.5 + slack,
            "the sum of successes and failures",
            self.count(),
            format_args!("at most the {plays} plays"),
        )?;
        let most = self.successes.min(self.failures);
        let ok = (0.0..=most + slack).contains(&self.products);
        let allowed = format_args!("from 0 to {most:?}");
        require(ok, "the sum of products", self.products, allowed).map(drop)
    }
}

impl AddAssign for Sums {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.successes += more.successes;
        self.failures += more.failures;
        self.products += more.products;
    }
}

impl Add for Sums {
    type Output = Self;

    #[inline]
    fn add(mut self, more: Self) -> Self {
        self += more;
        self
    }
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// The sums without a part of their rewards. Rounding never leaves one negative.
impl Sub for Sums {
    type Output = Self;

    #[inline]
    fn sub(self, part: Self) -> Self {
        Self {
            successes: (self.successes - part.successes).max(0.0),
            failures: (self.failures - part.failures).max(0.0),
            products: (self.products - part.products).max(0.0),
        }
    }
}

/// The sums with every reward given this weight.
impl Mul<f64> for Sums {
    type Output = Self;

    #[inline]
    fn mul(self, weight: f64) -> Self {
        Self {
            successes: self.successes * weight,
            failures: self.failures * weight,
            products: self.products * weight,
        }
    }
}

/// How far rounding may have moved a sum of `plays` rewards: each addition by half a unit in the
/// sum's last place, and a widened scale by a few more.
#[cfg(feature = "serde")]
pub(crate) fn rounding_slack(plays: f64) -> f64 {
    plays * (f64::EPSILON * plays + 1e-12).min(1e-3)
}
