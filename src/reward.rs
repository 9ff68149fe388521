//! Rewards, and the mapping of other quantities onto them.

use num_traits::ToPrimitive;

use crate::error::{Error, require};

/// The result of one play: a `bool`, or a number from 0 to 1.
///
/// A reward `r` counts as `r` of a success and `1 − r` of a failure.
pub trait Reward {
    /// The reward as a number. The bandit checks its range.
    fn value(self) -> f64;
}

impl Reward for bool {
    #[inline]
    fn value(self) -> f64 {
        f64::from(self)
    }
}

impl<R: Reward + Copy> Reward for &R {
    #[inline]
    fn value(self) -> f64 {
        (*self).value()
    }
}

macro_rules! numeric_rewards {
    ($($number:ty),*) => {$(
        impl Reward for $number {
            #[inline]
            fn value(self) -> f64 {
                number(self)
            }
        }
    )*};
}
numeric_rewards!(f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// NaN stands for a number that no `f64` can hold, and fails every range check.
fn number(value: impl ToPrimitive) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

/// Maps cents, milliseconds or any other bounded quantity onto rewards from 0 to 1.
///
/// ```
/// use multiarm::{Bandit, RewardScale};
///
/// let latency = RewardScale::new(500, 0)?; // 500 ms is the worst, 0 ms the best
/// assert_eq!(latency.reward(125)?, 0.75);
/// assert!(latency.reward(900).is_err());
///
/// let mut routes = Bandit::new(["east", "west"])?;
/// routes.update("east", latency.saturating_reward(900)?)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RewardScale {
    worst: f64,
    best: f64,
}

impl RewardScale {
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

    /// The reward for `value`.
    ///
    /// # Errors
    /// If `value` is NaN or beyond either end of the scale.
    pub fn reward(&self, value: impl ToPrimitive) -> Result<f64, Error> {
        let (low, high) = self.bounds();
        let value = number(value);
        require(
            (low..=high).contains(&value),
            "the value to scale",
            value,
            format_args!("from {low:?} to {high:?}"),
        )?;
        Ok(((value - self.worst) / (self.best - self.worst)).abs())
    }

    /// The reward for `value`, with anything beyond an end of the scale counted as that end.
    ///
    /// # Errors
    /// If `value` is NaN.
    pub fn saturating_reward(&self, value: impl ToPrimitive) -> Result<f64, Error> {
        let (low, high) = self.bounds();
        self.reward(number(value).clamp(low, high))
    }

    fn bounds(&self) -> (f64, f64) {
        (self.worst.min(self.best), self.worst.max(self.best))
    }
}
