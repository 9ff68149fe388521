//! What tells one index policy from another.

use crate::policy::{Arms, PolicyConfig};
use crate::posterior::Posterior;

/// An optimistic estimate of an arm's rate, called its index.
///
/// It depends on two counts for the arm, and on a level of exploration that all arms share. It is
/// never negative, and more plays in flight never raise it.
pub trait IndexRule: Send + Sync {
    /// The binary digits to which a small bandit rounds [`plays`](Self::plays). Each new value
    /// means computing every arm's index again.
    const DIGITS: u32;

    /// Whether computing an index is quicker than looking it up.
    const CHEAP: bool = false;

    /// The number of plays that sets how much to explore.
    fn plays(&self, clock: Clock) -> f64;

    /// The level of exploration for that number of plays.
    fn exploration(plays: f64) -> f64;

    /// The arm's successes and failures as this rule weighs them, with plays in flight counted in.
    fn counts(posterior: &Posterior, in_flight: f64) -> (f64, f64);

    /// The index of an arm with these counts.
    fn index(counts: (f64, f64), exploration: f64) -> f64;

    /// The policy's settings.
    fn config(&self) -> PolicyConfig;
}

/// How far a bandit has come.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The plays of all arms, imported or in flight too.
    pub plays: f64,
    pub selections: f64,
    pub arms: f64,
    /// The most plays that the posteriors can remember.
    memory: f64,
}

impl Clock {
    #[inline]
    pub(super) fn of(arms: &Arms) -> Self {
        // Under a half-life h, the weights 2^(−age / h) of all past plays sum to h / ln 2.
        let memory = |half_life| half_life as f64 * std::f64::consts::LOG2_E;
        Self {
            plays: arms.total_plays() as f64,
            selections: arms.selections() as f64,
            arms: arms.posteriors().len() as f64,
            memory: arms.half_life().map_or(f64::INFINITY, memory),
        }
    }

    /// The plays, or as many of them as a half-life leaves in the posteriors.
    #[inline]
    pub(super) fn remembered_plays(self) -> f64 {
        self.plays.min(self.memory)
    }

    /// The t of the upper confidence bounds. They play every arm once before any twice, whatever t
    /// is, so it starts at the number of arms and spares a large bandit its earliest levels.
    #[inline]
    pub(super) fn bound_plays(self) -> f64 {
        self.plays.max(self.arms).min(self.memory).max(2.0)
    }
}

/// Rounds `plays` to the nearest number with this many significant binary digits, from 1 to 52.
#[inline]
pub(super) fn quantize(plays: f64, digits: u32) -> f64 {
    let dropped = f64::MANTISSA_DIGITS - digits;
    let half = 1 << (dropped - 1);
    f64::from_bits((plays.to_bits() + half) >> dropped << dropped)
}

/// An arm's successes and failures without its prior, for the upper confidence bounds.
///
/// A play in flight counts as a result at the observed rate or the posterior mean, whichever is
/// lower. So it adds to the plays and never to the rate, and the bound can only fall.
#[inline]
pub(super) fn observed_counts(posterior: &Posterior, in_flight: f64) -> (f64, f64) {
    let (successes, failures) = (posterior.successes(), posterior.failures());
    if in_flight == 0.0 {
        return (successes, failures);
    }
    // With no results the observed rate is NaN, which `min` ignores.
    let rate = (successes / (successes + failures)).min(posterior.mean());
    (
        successes + in_flight * rate,
        failures + in_flight * (1.0 - rate),
    )
}
