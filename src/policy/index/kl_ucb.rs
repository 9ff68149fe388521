//! The upper confidence bound that fits Bernoulli rewards (Garivier and Cappé, 2011).

use super::policy::IndexPolicy;
use super::rule::{Clock, IndexRule, observed_counts};
use crate::math::{Beta, Point};
use crate::policy::PolicyConfig;
use crate::posterior::Posterior;

/// Plays the arm with the highest rate q for which n · KL(observed rate, q) ≤ ln t, after n plays
/// of it and t of all.
///
/// A baseline with strong guarantees for yes/no rewards. For other rewards, n is divided by the
/// posterior's [`dispersion`](Posterior::dispersion), so that the bound narrows with their
/// variance. The ln t is rounded, by about 0.06 at most. See [`IndexPolicy`] for late results and
/// large bandits.
///
/// ```
/// use multiarm::{Bandit, policy::KlUcb};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(KlUcb::new()).build()?;
/// bandit.record("a", 50, 950)?;
/// bandit.record("b", 0, 10)?; // it could still be good
/// assert_eq!(bandit.select(), "b");
/// # Ok::<(), multiarm::Error>(())
/// ```
pub type KlUcb = IndexPolicy<KlUcbRule>;

impl KlUcb {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct KlUcbRule;

impl IndexRule for KlUcbRule {
    const DIGITS: u32 = 4;

    fn plays(&self, clock: Clock) -> f64 {
        clock.bound_plays()
    }

    fn exploration(plays: f64) -> f64 {
        plays.ln()
    }

    #[inline]
    fn counts(posterior: &Posterior, in_flight: f64) -> (f64, f64) {
        let (successes, failures) = observed_counts(posterior, in_flight);
        let dispersion = posterior.dispersion();
        (successes / dispersion, failures / dispersion)
    }

    fn index((successes, failures): (f64, f64), bound: f64) -> f64 {
        if successes + failures == 0.0 {
            f64::INFINITY
        } else if bound > 40.0 * failures {
            // 1 − q is below exp(−bound / failures), which rounds to nothing.
            1.0
        } else if successes < 1e-12 {
            // With no successes, n · KL is −n · ln(1 − q).
            -(-bound / failures).exp_m1()
        } else {
            // n · KL is how far the log likelihood has fallen from its peak.
            let likelihood = Beta {
                alpha: successes,
                beta: failures,
            };
            Point::from_logit(likelihood.fallen_by(bound, 1e-3)).p
        }
    }

    fn config(&self) -> PolicyConfig {
        PolicyConfig::KlUcb
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_is_what_bisection_on_the_divergence_finds() {
        let counts = [0.0, 1e-3, 1.0, 7.0, 300.0, 1e6];
        for (successes, failures) in counts
            .iter()
            .flat_map(|&s| counts[1..].iter().map(move |&f| (s, f)))
        {
            let p: f64 = successes / (successes + failures);
            let term = |count: f64, ratio: f64| if count > 0.0 { count * ratio.ln() } else { 0.0 };
            let (mut low, mut high) = (p, 1.0);
            for _ in 0..100 {
                let q = low.midpoint(high);
                let within = term(successes, p / q) + term(failures, (1.0 - p) / (1.0 - q)) <= 9.0;
                *(if within { &mut low } else { &mut high }) = q;
            }
            let found = KlUcbRule::index((successes, failures), 9.0);
            assert!(
                (found - low).abs() < 1e-6 * (low - p),
                "{successes}, {failures}: {found}, {low}"
            );
        }
    }
}
