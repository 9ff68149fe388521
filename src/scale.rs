//! The mapping of amounts onto rewards from 0 to 1.

use num_traits::ToPrimitive;

use crate::error::{Error, require};
use crate::reward::number;
use crate::sums::Sums;

/// An end moves by at least this share of the range, so that a scale seldom widens.
const LEAST_WIDENING: f64 = 0.25;

/// An amount more than this many ranges beyond the stated scale is taken for a mistake, such as a
/// timestamp given as a latency.
const MOST_RANGES_BEYOND: f64 = 1_000.0;

/// The range of an amount such as cents or milliseconds, from its worst value to its best.
///
/// Give it to [`Builder::scale`](crate::Builder::scale), and the bandit takes and reports amounts.
///
/// ```
/// use multiarm::{Bandit, RewardScale};
///
/// let latency = RewardScale::new(500, 0)?; // 500 ms is the worst, 0 ms the best
/// assert_eq!(latency.reward(125)?, 0.75);
///
/// let mut routes = Bandit::builder(["east", "west"]).scale(latency).build()?;
/// routes.update("east", 900)?;
/// assert_eq!(routes.scale(), Some(RewardScale::new(900, 0)?));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "Unchecked")
)]
pub struct RewardScale {
    worst: f64,
    best: f64,
}

impl RewardScale {
    /// The scale on which every amount is its own reward.
    pub(crate) const UNIT: Self = Self {
        worst: 0.0,
        best: 1.0,
    };

    /// A scale on which `worst` earns 0 and `best` earns 1. Either may be the larger.
    ///
    /// # Errors
    /// If the two are equal, or are not a finite distance apart.
    pub fn new(worst: impl ToPrimitive, best: impl ToPrimitive) -> Result<Self, Error> {
        let (worst, best) = (number(worst), number(best));
        require(worst.is_finite(), "the worst value", worst, "finite")?;
        require(
            best != worst && (best - worst).is_finite(),
            "the best value",
            best,
            format_args!("a finite, non-zero distance from the worst, {worst:?}"),
        )?;
        Ok(Self { worst, best })
    }

    /// The amount that earns 0.
    pub fn worst(&self) -> f64 {
        self.worst
    }

    /// The amount that earns 1.
    pub fn best(&self) -> f64 {
        self.best
    }

    /// The reward for `amount`.
    ///
    /// # Errors
    /// If `amount` is NaN or beyond either end of the scale.
    pub fn reward(&self, amount: impl ToPrimitive) -> Result<f64, Error> {
        let (low, high) = self.bounds();
        let amount = number(amount);
        require(
            self.contains(amount),
            "the value to scale",
            amount,
            format_args!("from {low:?} to {high:?}"),
        )?;
        Ok(self.position(amount))
    }

    /// The reward for `amount`, with anything beyond an end of the scale counted as that end.
    ///
    /// # Errors
    /// If `amount` is NaN.
    pub fn saturating_reward(&self, amount: impl ToPrimitive) -> Result<f64, Error> {
        let (low, high) = self.bounds();
        self.reward(number(amount).clamp(low, high))
    }

    /// The amount that earns `reward`. It turns a [`Posterior`](crate::Posterior)'s mean or
    /// quantile into your units.
    pub fn amount(&self, reward: f64) -> f64 {
        self.worst + reward * (self.best - self.worst)
    }

    /// The distance between the ends.
    #[inline]
    pub(crate) fn range(&self) -> f64 {
        (self.best - self.worst).abs()
    }

    /// The reward for an amount that the scale contains.
    #[inline]
    pub(crate) fn position(&self, amount: f64) -> f64 {
        (amount - self.worst).abs() / self.range()
    }

    /// The amount that a result stands for on the scale that the user stated, if it is allowed.
    ///
    /// `true` and `false` are the amounts 1 and 0, as for a sale and a miss. Where 0 would be as good
    /// as the best end or better than 1, `false` is the worst end, and `true` has no amount.
    #[inline]
    pub(crate) fn admit(stated: Option<Self>, value: f64, is_yes_no: bool) -> Result<f64, Error> {
        let Some(scale) = stated else {
            let inside = (0.0..=1.0).contains(&value);
            return inside
                .then_some(value)
                .ok_or(Error::InvalidReward { value });
        };
        if is_yes_no && (scale.best < scale.worst || scale.best <= 0.0) {
            let worst = scale.worst;
            return (value == 0.0)
                .then_some(worst)
                .ok_or(Error::AmountNeeded { worst });
        }
        if scale.contains(value) {
            return Ok(value);
        }
        scale.admit_beyond(value)
    }

    #[cold]
    fn admit_beyond(&self, amount: f64) -> Result<f64, Error> {
        let (low, high) = self.bounds();
        let margin = MOST_RANGES_BEYOND * self.range();
        require(
            (low - margin..=high + margin).contains(&amount),
            "the amount",
            amount,
            format_args!(
                "a number within 1,000 ranges of the scale, which runs from {:?} to {:?}",
                self.worst, self.best
            ),
        )
    }

    /// This scale if it contains `amount`, and otherwise a wider one that does.
    #[inline]
    pub(crate) fn widened_to(self, amount: f64) -> Result<Self, Error> {
        require(
            (amount * amount).is_finite(),
            "the amount",
            amount,
            "a finite number of at most 1e154 in size",
        )?;
        if self.contains(amount) {
            return Ok(self);
        }
        let (low, high) = self.bounds();
        let least = LEAST_WIDENING * self.range();
        let (low, high) = if amount < low {
            (amount.min(low - least), high)
        } else {
            (low, amount.max(high + least))
        };
        if self.worst < self.best {
            Self::new(low, high)
        } else {
            Self::new(high, low)
        }
    }

    /// What `sums` of rewards on this scale become on a `wider` one.
    ///
    /// Let the wider scale have a share `below` this one, `same` in common and `above` it. A reward
    /// r becomes below + same × r, and 1 − r becomes above + same × (1 − r). Summing those and
    /// their product gives the new sums, in which every term is positive and so nothing cancels.
    /// It holds for a narrower scale too, whose shares are negative, as may be the sums.
    #[inline]
    pub(crate) fn convert(&self, sums: Sums, wider: &Self) -> Sums {
        if self == wider {
            return sums;
        }
        let length = wider.best - wider.worst;
        let below = (self.worst - wider.worst) / length;
        let same = self.range() / wider.range();
        let above = (wider.best - self.best) / length;
        let (count, inner) = (sums.count(), sums * same);
        Sums {
            successes: below * count + inner.successes,
            failures: above * count + inner.failures,
            products: below * (above * count + inner.failures)
                + above * inner.successes
                + same * inner.products,
        }
    }

    /// The ends, lower first.
    #[inline]
    pub(crate) fn bounds(&self) -> (f64, f64) {
        (self.worst.min(self.best), self.worst.max(self.best))
    }

    #[inline]
    fn contains(&self, amount: f64) -> bool {
        let (low, high) = self.bounds();
        (low..=high).contains(&amount)
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(rename = "RewardScale", deny_unknown_fields)]
struct Unchecked {
    worst: f64,
    best: f64,
}

#[cfg(feature = "serde")]
impl TryFrom<Unchecked> for RewardScale {
    type Error = Error;

    fn try_from(read: Unchecked) -> Result<Self, Error> {
        Self::new(read.worst, read.best)
    }
}
