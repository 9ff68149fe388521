//! Amounts that come in bulk, as their number, sum and sum of squares.

use crate::error::{Error, require};
use crate::scale::RewardScale;
use crate::sums::Sums;

/// The relative error allowed in a user's sums, which may have been kept in single precision.
const ROUNDING: f64 = 1e-6;

/// The number, mean and variance of some amounts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    count: f64,
    mean: f64,
    variance: f64,
    /// The error that rounding may have left in the variance.
    slack: f64,
}

impl Moments {
    /// Checks that some `plays` numbers could have these sums.
    pub fn new(plays: u64, sum: f64, sum_of_squares: f64) -> Result<Self, Error> {
        let count = plays as f64;
        let ok = sum.is_finite() && (plays > 0 || sum == 0.0);
        require(ok, "the sum", sum, "finite, and 0 if there are no plays")?;
        let (mean, mean_square) = (sum / count.max(1.0), sum_of_squares / count.max(1.0));
        let (variance, slack) = (mean_square - mean * mean, ROUNDING * mean_square);
        let (ok, bound) = match plays {
            0 | 1 => (variance.abs() <= slack, "equal to"),
            _ => (variance >= -slack, "at least"),
        };
        require(
            ok && variance.is_finite(),
            "the sum of squares",
            sum_of_squares,
            format_args!("finite, and {bound} sum² / plays, {:?}", mean * sum),
        )?;
        Ok(Self {
            count,
            mean,
            variance: variance.max(0.0),
            slack,
        })
    }

    /// The moments of `plays` amounts with this mean and variance.
    #[cfg(feature = "replicated")]
    pub fn of(plays: u64, mean: f64, variance: f64) -> Self {
        Self {
            count: plays as f64,
            mean,
            variance,
            slack: ROUNDING * variance,
        }
    }

    /// Checks that amounts which the `stated` scale admits could have these moments.
    pub fn admit(&self, stated: Option<RewardScale>) -> Result<(), Error> {
        let Some(scale) = stated else {
            return self.unit_sums().map(drop);
        };
        let admit = |amount| RewardScale::admit(stated, amount, false);
        if self.count > 0.0 {
            admit(self.mean)?;
        }
        let (low, high) = self.widen(scale)?.bounds();
        admit(low).and(admit(high)).map(drop)
    }

    /// The narrowest widening of `scale` on which amounts could have these moments.
    ///
    /// Amounts from low to high have a variance of at most (mean − low)(high − mean), by the
    /// Bhatia–Davis inequality. The sums do not say on which side a larger one arose, so the end
    /// that needs to move less is moved: that is the one further from the mean.
    pub fn widen(&self, scale: RewardScale) -> Result<RewardScale, Error> {
        if self.count == 0.0 {
            return Ok(scale);
        }
        let mut scale = scale.widened_to(self.mean)?;
        if self.fit_on(&scale) {
            return Ok(scale);
        }
        // Of n amounts, one lies at least this far to each side of the mean.
        let least = (self.variance / (self.count - 1.0).max(1.0)).sqrt();
        for side in [-least, least] {
            scale = scale.widened_to(self.mean + side)?;
        }
        let (low, high) = scale.bounds();
        let nearer = if self.mean - low < high - self.mean {
            low
        } else {
            high
        };
        if self.fit_on(&scale) {
            return Ok(scale);
        }
        scale.widened_to(self.mean + self.variance / (self.mean - nearer))
    }

    /// About how good the second best of two or more amounts must be: the mean, less its standard
    /// error. A lone outlier adds as much to the one as to the other.
    pub fn second_best(&self, scale: &RewardScale) -> Option<f64> {
        let error = (self.variance / (self.count - 1.0)).sqrt();
        (self.count > 1.0).then(|| self.mean - error.copysign(scale.best() - scale.worst()))
    }

    /// The sums of the rewards that the amounts earn on `scale`, which must hold them.
    pub fn sums_on(&self, scale: &RewardScale) -> Sums {
        if self.count == 0.0 {
            return Sums::default();
        }
        let mut one = Sums::of(scale.position(self.mean));
        let variance = self.variance / scale.range() / scale.range();
        one.products = (one.products - variance).max(0.0);
        one * self.count
    }

    /// The sums of rewards that must be from 0 to 1.
    pub fn unit_sums(&self) -> Result<Sums, Error> {
        let inside = (0.0..=1.0).contains(&self.mean);
        require(
            inside,
            "the mean reward",
            self.mean,
            "from 0 to 1 without a scale",
        )?;
        require(
            self.fit_on(&RewardScale::UNIT),
            "the mean squared reward",
            self.variance + self.mean * self.mean,
            "at most the mean, as rewards are from 0 to 1 without a scale",
        )?;
        Ok(self.sums_on(&RewardScale::UNIT))
    }

    fn fit_on(&self, scale: &RewardScale) -> bool {
        let (low, high) = scale.bounds();
        self.variance <= (self.mean - low) * (high - self.mean) + self.slack
    }
}
