//! A mean and its standard error.

use std::fmt;

/// A mean over runs, with its standard error.
///
/// It displays as `mean ± error`, to the precision asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error, which is infinite for a single run.
    #[cfg_attr(feature = "serde", serde(with = "none_if_infinite"))]
    pub std_error: f64,
}

impl Estimate {
    /// The estimate of `factor` times the quantity, such as 100 for a percentage.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            std_error: self.std_error * factor.abs(),
        }
    }
}

/// The mean of independent values, which is NaN if there are none.
///
/// ```
/// let estimate: multiarm::sim::Estimate = [1.0, 3.0].into_iter().collect();
/// assert_eq!(format!("{estimate:.1}"), "2.0 ± 1.0");
/// ```
impl FromIterator<f64> for Estimate {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Moments::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments.estimate()
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        let text = format!("{:.digits$} ± {:.digits$}", self.mean, self.std_error);
        write!(f, "{text:>0$}", f.width().unwrap_or(0))
    }
}

/// A running mean and variance (Welford, 1962).
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1.0;
        let step = value - self.mean;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    pub fn estimate(&self) -> Estimate {
        let variance = if self.count > 1.0 {
            self.squares / (self.count - 1.0)
        } else {
            f64::INFINITY
        };
        Estimate {
            mean: if self.count > 0.0 {
                self.mean
            } else {
                f64::NAN
            },
            std_error: (variance / self.count).sqrt(),
        }
    }
}

/// JSON has no infinity, so an unknown standard error is saved as none.
#[cfg(feature = "serde")]
mod none_if_infinite {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
        value.is_finite().then_some(value).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
        Ok(Option::deserialize(from)?.unwrap_or(f64::INFINITY))
    }
}
