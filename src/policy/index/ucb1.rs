//! The textbook upper confidence bound (Auer, Cesa-Bianchi and Fischer, 2002).

use super::policy::IndexPolicy;
use super::rule::{Clock, IndexRule, observed_counts};
use crate::policy::PolicyConfig;
use crate::posterior::Posterior;

/// Plays the arm with the highest observed rate + √(2 ln t / n), after n plays of it and t of all.
///
/// A baseline: it explores far more than it needs to, most of all at low rates, and its bound
/// ignores how little the rewards may vary. It uses a prior only to stand in for late results. See
/// [`IndexPolicy`] for those, and for its cost.
///
/// ```
/// use multiarm::{Bandit, policy::Ucb1};
///
/// let mut bandit = Bandit::builder(["tried", "new"]).policy(Ucb1::new()).build()?;
/// bandit.record("tried", 3, 97)?;
/// assert_eq!(bandit.select(), "new");
/// # Ok::<(), multiarm::Error>(())
/// ```
pub type Ucb1 = IndexPolicy<Ucb1Rule>;

impl Ucb1 {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ucb1Rule;

impl IndexRule for Ucb1Rule {
    /// The index is cheap, so t is not rounded.
    const DIGITS: u32 = 52;
    const CHEAP: bool = true;

    fn plays(&self, clock: Clock) -> f64 {
        clock.bound_plays()
    }

    fn exploration(plays: f64) -> f64 {
        2.0 * plays.ln()
    }

    #[inline]
    fn counts(posterior: &Posterior, in_flight: f64) -> (f64, f64) {
        observed_counts(posterior, in_flight)
    }

    #[inline]
    fn index((successes, failures): (f64, f64), exploration: f64) -> f64 {
        let plays = successes + failures;
        if plays == 0.0 {
            return f64::INFINITY;
        }
        successes / plays + (exploration / plays).sqrt()
    }

    fn config(&self) -> PolicyConfig {
        PolicyConfig::Ucb1
    }
}
