//! What is believed about a rate before any play.

use std::ops::RangeInclusive;

use crate::error::{Error, require};
use crate::sums::Sums;

/// The shapes that a prior may have.
pub(crate) const SHAPES: RangeInclusive<f64> = 0.01..=1e12;

/// A Beta(α, β) belief about an arm's rate, worth α successes and β failures.
///
/// The default, Beta(1, 1), finds every rate equally likely. [`Prior::fit`] learns one from
/// past arms.
///
/// ```
/// use multiarm::Prior;
///
/// // About 25%, held as firmly as 100 plays would justify.
/// assert_eq!(Prior::with_mean(0.25, 100.0)?, Prior::new(25.0, 75.0)?);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "Unchecked")
)]
pub struct Prior {
    alpha: f64,
    beta: f64,
}

impl Prior {
    /// Beta(`alpha`, `beta`).
    ///
    /// # Errors
    /// If a shape is not from 0.01 to 1e12.
    pub fn new(alpha: f64, beta: f64) -> Result<Self, Error> {
        let shape =
            |name, value| require(SHAPES.contains(&value), name, value, "from 0.01 to 1e12");
        Ok(Self {
            alpha: shape("the prior's alpha", alpha)?,
            beta: shape("the prior's beta", beta)?,
        })
    }

    /// The prior with this `mean` that weighs as much as `strength` plays.
    ///
    /// # Errors
    /// If `mean` is not strictly between 0 and 1, or a resulting shape is not from 0.01 to 1e12.
    pub fn with_mean(mean: f64, strength: f64) -> Result<Self, Error> {
        let inside = mean > 0.0 && mean < 1.0;
        require(inside, "the prior's mean", mean, "above 0 and below 1")?;
        let (alpha, beta) = (mean * strength, (1.0 - mean) * strength);
        require(
            SHAPES.contains(&alpha) && SHAPES.contains(&beta),
            "the prior's strength",
            strength,
            format_args!("such that both shapes are from 0.01 to 1e12 at a mean of {mean:?}"),
        )?;
        Ok(Self { alpha, beta })
    }

    /// The nearest prior to Beta(`alpha`, `beta`) whose shapes are allowed.
    pub(crate) fn clamped(alpha: f64, beta: f64) -> Self {
        let allowed = |shape: f64| shape.clamp(*SHAPES.start(), *SHAPES.end());
        Self {
            alpha: allowed(alpha),
            beta: allowed(beta),
        }
    }

    /// The yes/no results that it counts as.
    pub(crate) fn results(&self) -> Sums {
        Sums::yes_no(self.alpha, self.beta)
    }

    /// Passes on sums that were read back, if a prior could count as those results.
    #[cfg(feature = "serde")]
    pub(crate) fn check_results(sums: Sums) -> Result<Sums, Error> {
        if sums.products == 0.0 {
            return Ok(Self::new(sums.successes, sums.failures)?.results());
        }
        // Amounts near one end of a wide scale add little to one of the sums.
        let least = sums.successes.min(sums.failures);
        let ok = least >= 1e-30 && (*SHAPES.start()..=3.0 * SHAPES.end()).contains(&sums.count());
        require(
            ok,
            "the prior's weight",
            sums.count(),
            "from 0.01 to 3e12, on both sides",
        )?;
        let ok = sums.products > 0.0 && sums.products <= least * (1.0 + 1e-9);
        let allowed = format_args!("from 0 to {least:?}");
        require(ok, "the prior's sum of products", sums.products, allowed).map(|_| sums)
    }

    /// The shape α.
    #[inline]
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The shape β.
    #[inline]
    pub fn beta(&self) -> f64 {
        self.beta
    }

    /// The expected rate, α / (α + β).
    pub fn mean(&self) -> f64 {
        self.alpha / (self.alpha + self.beta)
    }
}

impl Default for Prior {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            beta: 1.0,
        }
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(rename = "Prior", deny_unknown_fields)]
struct Unchecked {
    alpha: f64,
    beta: f64,
}

#[cfg(feature = "serde")]
impl TryFrom<Unchecked> for Prior {
    type Error = Error;

    fn try_from(read: Unchecked) -> Result<Self, Error> {
        Self::new(read.alpha, read.beta)
    }
}
