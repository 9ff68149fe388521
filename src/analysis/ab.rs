//! The classic two-proportion test.

use std::f64::consts::SQRT_2;

use crate::error::Error;
use crate::math::Z_95;
use crate::posterior::failures_among;

/// The result of [`ab_test`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AbTest {
    /// The first side's observed rate less the second's.
    pub difference: f64,
    /// The 95% confidence interval of the difference, by Newcombe's hybrid score method, which
    /// keeps its width at rates of 0 and 1.
    pub interval: (f64, f64),
    /// The two-sided p-value of the pooled z-test. It is 1 if nobody or everybody converted.
    pub p_value: f64,
}

/// Tests whether two sides, each given as (successes, plays), have different rates.
///
/// **It is valid only for a split and a sample size fixed in advance.** On counts gathered by an
/// adaptive policy, or looked at repeatedly, it finds false differences far more often than its
/// p-value says.
///
/// ```
/// let test = multiarm::analysis::ab_test((125, 250), (100, 250))?;
/// assert!(test.p_value < 0.05 && test.interval.0 > 0.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// If a side has no plays, over 1e15, or more successes than plays.
pub fn ab_test(first: (u64, u64), second: (u64, u64)) -> Result<AbTest, Error> {
    let (a, b) = (Group::new(first)?, Group::new(second)?);
    let difference = a.rate() - b.rate();
    let plays = a.plays + b.plays;
    let pooled = (a.successes + b.successes) * (a.failures + b.failures) / (plays * plays);
    let error = (pooled * plays / (a.plays * b.plays)).sqrt();
    let p_value = if error > 0.0 {
        libm::erfc(difference.abs() / error / SQRT_2)
    } else {
        1.0
    };
    let ((a_down, a_up), (b_down, b_up)) = (a.margins(), b.margins());
    let interval = (
        difference - a_down.hypot(b_up),
        difference + a_up.hypot(b_down),
    );
    Ok(AbTest {
        difference,
        interval,
        p_value,
    })
}

struct Group {
    successes: f64,
    failures: f64,
    plays: f64,
}

impl Group {
    fn new((successes, plays): (u64, u64)) -> Result<Self, Error> {
        let failures = failures_among(successes, plays)? as f64;
        if plays == 0 {
            let reason = "a side has 0 plays, and each needs at least 1".to_owned();
            return Err(Error::NotEnoughData { reason });
        }
        Ok(Self {
            successes: successes as f64,
            failures,
            plays: plays as f64,
        })
    }

    fn rate(&self) -> f64 {
        self.successes / self.plays
    }

    /// How far Wilson's interval reaches below and above the observed rate.
    fn margins(&self) -> (f64, f64) {
        let square = Z_95 * Z_95;
        let shift = square * (0.5 - self.rate()) / (self.plays + square);
        let half =
            Z_95 * (self.failures * self.rate() + 0.25 * square).sqrt() / (self.plays + square);
        (half - shift, half + shift)
    }
}
