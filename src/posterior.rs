//! What is believed about a rate after some plays.

use crate::error::{Error, require};
use crate::prior::Prior;

/// Well below 2⁵³, so that an `f64` holds every whole count exactly.
const MAX_PLAYS: u64 = 1_000_000_000_000_000;

/// An arm's prior and counts, which together give a Beta belief about its rate.
///
/// ```
/// use multiarm::{Posterior, Prior};
///
/// let posterior = Posterior::new(Prior::default(), 46.0, 338.0)?;
/// assert_eq!((posterior.alpha(), posterior.beta()), (47.0, 339.0));
/// let (low, high) = posterior.interval(0.95)?;
/// assert!(low < posterior.mean() && posterior.mean() < high);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posterior {
    prior: Prior,
    successes: f64,
    failures: f64,
    plays: u64,
}

impl Posterior {
    /// The belief that `prior` becomes after these results, which may be fractional.
    ///
    /// # Errors
    /// If a count is negative or NaN, or the two come to more than 1e15.
    pub fn new(prior: Prior, successes: f64, failures: f64) -> Result<Self, Error> {
        for (name, count) in [("successes", successes), ("failures", failures)] {
            let ok = (0.0..=MAX_PLAYS as f64).contains(&count);
            require(ok, name, count, "from 0 to 1e15")?;
        }
        let plays = (successes + failures).round() as u64;
        let mut posterior = Self::from(prior);
        posterior.check_room(plays.into())?;
        posterior.add(successes, failures, plays);
        Ok(posterior)
    }

    /// The shape α: the prior's, plus the successes.
    #[inline]
    pub fn alpha(&self) -> f64 {
        self.prior.alpha() + self.successes
    }

    /// The shape β: the prior's, plus the failures.
    #[inline]
    pub fn beta(&self) -> f64 {
        self.prior.beta() + self.failures
    }

    /// The expected rate, α / (α + β).
    #[inline]
    pub fn mean(&self) -> f64 {
        self.alpha() / (self.alpha() + self.beta())
    }

    /// The belief before any play.
    pub fn prior(&self) -> Prior {
        self.prior
    }

    /// The sum of the rewards. It fades under a half-life.
    #[inline]
    pub fn successes(&self) -> f64 {
        self.successes
    }

    /// The sum of 1 − reward. It fades under a half-life.
    #[inline]
    pub fn failures(&self) -> f64 {
        self.failures
    }

    /// How many results the arm has ever had. It never fades.
    #[inline]
    pub fn plays(&self) -> u64 {
        self.plays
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
    pub(crate) fn add(&mut self, successes: f64, failures: f64, plays: u64) {
        self.successes += successes;
        self.failures += failures;
        self.plays += plays;
    }

    /// Keeps the share `kept` of the evidence.
    #[inline]
    pub(crate) fn fade(&mut self, kept: f64) {
        self.successes *= kept;
        self.failures *= kept;
    }
}

impl From<Prior> for Posterior {
    fn from(prior: Prior) -> Self {
        Self {
            prior,
            successes: 0.0,
            failures: 0.0,
            plays: 0,
        }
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
