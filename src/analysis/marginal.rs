//! One arm's density, CDF, quantiles and credible intervals.

use crate::error::{Error, require, require_unit};
use crate::math::{Beta, Point};
use crate::posterior::Posterior;

impl Posterior {
    /// The probability density at `rate`: zero outside [0, 1], and infinite at an end whose shape
    /// is below 1.
    ///
    /// # Errors
    /// If `rate` is NaN.
    pub fn density(&self, rate: f64) -> Result<f64, Error> {
        require(!rate.is_nan(), "the rate", rate, "a number")?;
        let shapes = Beta::from(self);
        let at_end = |near: f64, far: f64| match near {
            1.0 => far,
            ..1.0 => f64::INFINITY,
            _ => 0.0,
        };
        Ok(match rate {
            0.0 => at_end(shapes.alpha, shapes.beta),
            1.0 => at_end(shapes.beta, shapes.alpha),
            0.0..1.0 => {
                let at = Point::from_rates(rate, 1.0 - rate);
                shapes.peak() * (shapes.ln_relative(&at) - (at.p * at.q).ln()).exp()
            }
            _ => 0.0,
        })
    }

    /// The probability that the arm's rate is at most `rate`.
    ///
    /// ```
    /// # use multiarm::{Posterior, Prior};
    /// let posterior = Posterior::from(Prior::new(2.0, 1.0)?);
    /// assert!((posterior.cdf(0.5)? - 0.25).abs() < 1e-12);
    /// assert!((posterior.quantile(0.25)? - 0.5).abs() < 1e-12);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `rate` is NaN.
    pub fn cdf(&self, rate: f64) -> Result<f64, Error> {
        require(!rate.is_nan(), "the rate", rate, "a number")?;
        if rate <= 0.0 || rate >= 1.0 {
            return Ok(rate.clamp(0.0, 1.0));
        }
        let at = Point::from_rates(rate, 1.0 - rate);
        let shapes = Beta::from(self);
        Ok(shapes.cdf_and_density(&at, shapes.peak()).0)
    }

    /// The rate that the arm's falls below with this `probability`.
    ///
    /// # Errors
    /// If `probability` is not from 0 to 1.
    pub fn quantile(&self, probability: f64) -> Result<f64, Error> {
        require_unit("the probability", probability)?;
        if probability == 0.0 || probability == 1.0 {
            return Ok(probability);
        }
        Ok(Point::from_logit(Beta::from(self).quantile(probability)).p)
    }

    /// The interval that holds the arm's rate with probability `level`, with equal tails.
    ///
    /// # Errors
    /// If `level` is not strictly between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<(f64, f64), Error> {
        let inside = level > 0.0 && level < 1.0;
        require(
            inside,
            "the level",
            level,
            "above 0 and below 1, such as 0.95",
        )?;
        Ok(self.between_tails(0.5 * (1.0 - level)))
    }

    /// The interval that leaves `tail`, in (0, 0.5], on each side.
    pub(crate) fn between_tails(&self, tail: f64) -> (f64, f64) {
        let low = Point::from_logit(Beta::from(self).quantile(tail)).p;
        let high = Point::from_logit(Beta::from(self).mirrored().quantile(tail)).q;
        (low, high.max(low))
    }
}
