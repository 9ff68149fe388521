//! What is believed about a rate after some plays.

use rand::Rng;
use rand::distr::Distribution;

use crate::error::{Error, require};
use crate::moments::Moments;
use crate::prior::Prior;
use crate::sums::Sums;

/// Well below 2⁵³, so that an `f64` holds every whole count exactly.
pub(crate) const MAX_PLAYS: u64 = 1_000_000_000_000_000;

/// A low variance raises α + β no further than this, beyond which rounding would decide it.
const MAX_CONCENTRATION: f64 = 1e12;

/// An arm's prior and results, which together give a Beta belief about its mean reward.
///
/// For yes/no rewards the shapes are the prior's plus the counts. Fractional rewards vary less than
/// a coin with the same mean, so they give a narrower Beta: the one with the mean and variance of
/// the Bayesian bootstrap, with the prior taken as α rewards of 1 and β of 0.
///
/// ```
/// use multiarm::rand::{RngExt, SeedableRng};
/// use multiarm::{Generator, Posterior, Prior};
///
/// let posterior = Posterior::new(Prior::default(), 46.0, 338.0)?;
/// assert_eq!((posterior.alpha(), posterior.beta()), (47.0, 339.0));
/// let (low, high) = posterior.interval(0.999)?;
/// let draw = Generator::seed_from_u64(1).sample(posterior);
/// assert!(low < draw && draw < high);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "Stored", try_from = "Stored")
)]
pub struct Posterior {
    /// The results that the prior counts as. On a scale they need not lie at its ends.
    pub(crate) prior: Sums,
    pub(crate) sums: Sums,
    plays: u64,
}

impl Posterior {
    /// The belief that `prior` becomes after these yes/no results. The counts may be weighted, and
    /// so need not be whole.
    ///
    /// # Errors
    /// If a count is negative or NaN, or the two come to more than 1e15.
    pub fn new(prior: Prior, successes: f64, failures: f64) -> Result<Self, Error> {
        for (name, count) in [("successes", successes), ("failures", failures)] {
            let ok = (0.0..=MAX_PLAYS as f64).contains(&count);
            require(ok, name, count, "from 0 to 1e15")?;
        }
        let sums = Sums::yes_no(successes, failures);
        Self::with_plays(prior.results(), sums, sums.count().round() as u64)
    }

    /// The belief that `prior` becomes after `plays` rewards from 0 to 1 with these sums.
    ///
    /// ```
    /// use multiarm::{Posterior, Prior};
    ///
    /// let four_halves = Posterior::from_sums(Prior::default(), 4, 2.0, 1.0)?;
    /// assert!((four_halves.alpha() - 10.0).abs() < 1e-9);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no such rewards have these sums, or there are more than 1e15.
    pub fn from_sums(
        prior: Prior,
        plays: u64,
        sum: f64,
        sum_of_squares: f64,
    ) -> Result<Self, Error> {
        let sums = Moments::new(plays, sum, sum_of_squares)?.unit_sums()?;
        Self::with_plays(prior.results(), sums, plays)
    }

    /// The belief of an arm with no results, whose prior counts as these.
    pub(crate) fn unplayed(prior: Sums) -> Self {
        Self {
            prior,
            sums: Sums::default(),
            plays: 0,
        }
    }

    pub(crate) fn with_plays(prior: Sums, sums: Sums, plays: u64) -> Result<Self, Error> {
        Self::unplayed(prior).check_room(plays.into())?;
        Ok(Self { prior, sums, plays })
    }

    /// The shape α. For yes/no rewards it is the prior's, plus the successes.
    #[inline]
    pub fn alpha(&self) -> f64 {
        self.with_prior().successes * self.concentration()
    }

    /// The shape β. For yes/no rewards it is the prior's, plus the failures.
    #[inline]
    pub fn beta(&self) -> f64 {
        self.with_prior().failures * self.concentration()
    }

    /// The expected reward, α / (α + β).
    #[inline]
    pub fn mean(&self) -> f64 {
        self.with_prior().mean()
    }

    /// The variance of the belief about the mean reward.
    pub fn variance(&self) -> f64 {
        let (alpha, beta) = (self.alpha(), self.beta());
        let total = alpha + beta;
        alpha * beta / (total * total * (total + 1.0))
    }

    /// How noisy the rewards are beside yes/no rewards with the same mean: exactly 1 for those,
    /// and near 0 for steady amounts. One play tells as much as 1 / dispersion yes/no plays.
    #[inline]
    pub fn dispersion(&self) -> f64 {
        1.0 / self.concentration()
    }

    /// The belief before any play.
    pub fn prior(&self) -> Prior {
        let before = Self::unplayed(self.prior);
        Prior::clamped(before.alpha(), before.beta())
    }

    /// The sum of the rewards. A half-life fades it, and a detected change cuts it back.
    #[inline]
    pub fn successes(&self) -> f64 {
        self.sums.successes
    }

    /// The sum of 1 − reward. A half-life fades it, and a detected change cuts it back.
    #[inline]
    pub fn failures(&self) -> f64 {
        self.sums.failures
    }

    /// How many results the arm has ever had. It never falls.
    #[inline]
    pub fn plays(&self) -> u64 {
        self.plays
    }

    #[inline]
    fn with_prior(&self) -> Sums {
        self.prior + self.sums
    }

    /// α + β over the number n of rewards, the prior's included.
    ///
    /// If those have mean m and variance d × m(1 − m), the Bayesian bootstrap gives their mean the
    /// variance d × m(1 − m) / (n + 1). A Beta with mean m has m(1 − m) / (α + β + 1). The two
    /// agree when α + β = (n + 1) / d − 1.
    #[inline]
    fn concentration(&self) -> f64 {
        let all = self.with_prior();
        if all.products == 0.0 {
            return 1.0;
        }
        let count = all.count();
        let total = (count + 1.0) / all.dispersion() - 1.0;
        (total.min(MAX_CONCENTRATION) / count).max(1.0)
    }

    /// Whether the limit on plays has been reached.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.plays == MAX_PLAYS
    }

    /// Checks that `more` plays would stay within the limit.
    #[inline]
    pub(crate) fn check_room(&self, more: u128) -> Result<(), Error> {
        if more > u128::from(MAX_PLAYS - self.plays) {
            let plays = u128::from(self.plays) + more;
            return Err(Error::TooManyPlays { plays });
        }
        Ok(())
    }

    /// Adds results that have passed [`Self::check_room`].
    #[inline]
    pub(crate) fn add(&mut self, sums: Sums, plays: u64) {
        self.sums += sums;
        self.plays += plays;
    }
}

impl From<Prior> for Posterior {
    fn from(prior: Prior) -> Self {
        Self::unplayed(prior.results())
    }
}

/// Only the total of the products bears on the belief, and only that is saved.
impl PartialEq for Posterior {
    fn eq(&self, other: &Self) -> bool {
        let counts = |of: &Self| [of.prior, of.sums].map(|sums| (sums.successes, sums.failures));
        (counts(self), self.with_prior().products, self.plays)
            == (counts(other), other.with_prior().products, other.plays)
    }
}

/// Draws a mean reward, from 0 to 1.
impl Distribution<f64> for Posterior {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        let beta = rand_distr::Beta::new(self.alpha(), self.beta());
        beta.expect("shapes are positive").sample(rng)
    }
}

/// The failures among `plays`, for counts that come as (successes, plays).
pub(crate) fn failures_among(successes: u64, plays: u64) -> Result<u64, Error> {
    if plays > MAX_PLAYS {
        let plays = plays.into();
        return Err(Error::TooManyPlays { plays });
    }
    let failures = plays.checked_sub(successes);
    failures.ok_or(Error::MoreSuccessesThanPlays { successes, plays })
}

/// A posterior as serde sees it. Snapshots hold this form, so it must not change.
#[cfg(feature = "serde")]
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename = "Posterior", deny_unknown_fields)]
pub(crate) struct Stored {
    pub prior: (f64, f64),
    pub plays: u64,
    pub successes: f64,
    pub failures: f64,
    pub products: f64,
}

#[cfg(feature = "serde")]
impl From<Posterior> for Stored {
    fn from(Posterior { prior, sums, plays }: Posterior) -> Self {
        Self {
            prior: (prior.successes, prior.failures),
            plays,
            successes: sums.successes,
            failures: sums.failures,
            products: prior.products + sums.products,
        }
    }
}

#[cfg(feature = "serde")]
impl Stored {
    /// The posterior, if the products are the results' alone, and the prior has these.
    pub fn read(self, prior_products: f64) -> Result<Posterior, Error> {
        let prior = Sums {
            products: prior_products,
            ..Sums::yes_no(self.prior.0, self.prior.1)
        };
        let sums = Sums {
            successes: self.successes,
            failures: self.failures,
            products: self.products,
        };
        sums.check(self.plays)?;
        Posterior::with_plays(Prior::check_results(prior)?, sums, self.plays)
    }
}

#[cfg(feature = "serde")]
impl TryFrom<Stored> for Posterior {
    type Error = Error;

    /// Any split of the products gives the same belief, so the prior takes only what it must.
    fn try_from(read: Stored) -> Result<Self, Error> {
        let share = read.products.min(read.prior.0).min(read.prior.1);
        let products = read.products - share;
        read.read(0.0)
            .or_else(|_| Stored { products, ..read }.read(share))
    }
}
