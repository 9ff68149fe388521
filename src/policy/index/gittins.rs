//! The optimistic Gittins index (Gutin and Farias, 2016).
//!
//! An arm's index is the sure reward λ that is worth as much as playing it once, learning its rate
//! X exactly, and taking the better of X and λ for the L plays that follow:
//! λ − mean = L · E[(X − λ)⁺]. L is called the lookahead.

use super::policy::IndexPolicy;
use super::rule::{Clock, IndexRule};
use crate::math::{Beta, Point, find_root};
use crate::policy::PolicyConfig;
use crate::posterior::Posterior;

/// One play teaches less than the index supposes, so it looks ahead over only this share of the
/// plays that are left.
const LOOKAHEAD_FRACTION: f64 = 0.5;
/// With no horizon, it looks ahead by the plays so far and this many more.
const MIN_LOOKAHEAD: f64 = 100.0;

/// Plays the arm whose reward now, plus what it could teach for later, is highest. It loses less
/// than Thompson sampling on average, most of all when the number of plays is known.
///
/// It is deterministic but for ties, and its worst runs can be worse than Thompson's. See
/// [`IndexPolicy`] for late results, and for its cost.
///
/// ```
/// use multiarm::{Bandit, policy::Gittins};
///
/// let choice = |horizon| {
///     let policy = Gittins::with_horizon(horizon);
///     let mut bandit = Bandit::builder(["proven", "unknown"]).policy(policy).build()?;
///     bandit.record("proven", 600, 400)?;
///     Ok::<_, multiarm::Error>(bandit.select())
/// };
/// assert_eq!(choice(1_000)?, "unknown"); // there is time to profit from a discovery
/// assert_eq!(choice(2)?, "proven");
/// # Ok::<(), multiarm::Error>(())
/// ```
pub type Gittins = IndexPolicy<GittinsRule>;

impl Gittins {
    /// For a bandit with no known end.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a bandit that will make about `selections` selections. Past that many, it carries on as
    /// one with no known end.
    pub fn with_horizon(selections: u64) -> Self {
        let horizon = Some(selections);
        Self::with_rule(GittinsRule { horizon })
    }
}

#[derive(Clone, Debug, Default)]
pub struct GittinsRule {
    horizon: Option<u64>,
}

impl IndexRule for GittinsRule {
    const DIGITS: u32 = 6;

    /// The lookahead.
    fn plays(&self, clock: Clock) -> f64 {
        let after_this = |horizon| horizon as f64 - clock.selections - 1.0;
        match self.horizon.map(after_this) {
            Some(left @ 0.0..) => LOOKAHEAD_FRACTION * left,
            _ => clock.remembered_plays() + MIN_LOOKAHEAD,
        }
    }

    fn exploration(lookahead: f64) -> f64 {
        lookahead
    }

    /// The posterior's shapes. A play in flight counts as a result at the mean.
    #[inline]
    fn counts(posterior: &Posterior, in_flight: f64) -> (f64, f64) {
        let (alpha, beta) = (posterior.alpha(), posterior.beta());
        if in_flight == 0.0 {
            return (alpha, beta);
        }
        let growth = 1.0 + in_flight / (posterior.dispersion() * (alpha + beta));
        (growth * alpha, growth * beta)
    }

    fn index((alpha, beta): (f64, f64), lookahead: f64) -> f64 {
        let total = alpha + beta;
        let (mean, rest) = (alpha / total, beta / total);
        if lookahead == 0.0 {
            return mean;
        }
        // The search is for the bonus b = λ − mean. A normal posterior's is z deviations, where z²
        // is about 2 ln L − 4 ln ln L. It starts from that, with a correction for the skew.
        let deviation = (mean * rest / (total + 1.0)).sqrt();
        let log = lookahead.ln_1p();
        let z_squared = (2.0 * log - 4.0 * log.ln_1p()).max(log / 3.0);
        let skew = (z_squared + 1.0) * (rest - mean) / (3.0 * total + 6.0);
        let guess = z_squared.sqrt() * deviation + skew;
        let start = guess.clamp(0.1 * deviation.min(rest), 0.9 * rest);

        // For a Beta, E[(X − λ)⁺] = f / (α + β) − b · P(X > λ), where f is the density of the
        // log-odds at λ. Its slope in b is −P(X > λ), which is the CDF of 1 − X at 1 − λ.
        let shapes = Beta { alpha, beta };
        let (mirrored, peak) = (shapes.mirrored(), shapes.peak());
        let bonus = find_root((0.0, rest), start, 3e-3, |bonus| {
            let at = Point::from_rates(rest - bonus, mean + bonus);
            let (tail, density) = mirrored.cdf_and_density(&at, peak);
            let excess = (density / total - bonus * tail).max(0.0);
            let log_ratio = (bonus / (lookahead * excess)).ln();
            (log_ratio, 1.0 / bonus + tail / excess)
        });
        mean + bonus
    }

    fn config(&self) -> PolicyConfig {
        let horizon = self.horizon;
        PolicyConfig::Gittins { horizon }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Prior;

    /// E[(X − λ)⁺] is the integral of the upper tail, taken here by Simpson's rule.
    fn excess(posterior: &Posterior, from: f64) -> f64 {
        let step = (posterior.quantile(1.0 - 1e-15).unwrap() - from) / 4_000.0;
        let tail = |i: u32| 1.0 - posterior.cdf(from + step * f64::from(i)).unwrap();
        (0..2_000)
            .map(|i| tail(2 * i) + 4.0 * tail(2 * i + 1) + tail(2 * i + 2))
            .sum::<f64>()
            * step
            / 3.0
    }

    #[test]
    fn the_index_solves_its_equation_at_any_counts() {
        let counts = [
            (0.0, 0.0),
            (3.0, 97.0),
            (40.0, 2.0),
            (900.0, 8e3),
            (0.0, 1e12),
            (3e10, 1e12),
        ];
        for (successes, failures) in counts {
            let posterior = Posterior::new(Prior::default(), successes, failures).unwrap();
            for lookahead in [0.5, 30.0, 1e4, 1e7] {
                let found = GittinsRule::index(GittinsRule::counts(&posterior, 0.0), lookahead);
                let ratio = lookahead * excess(&posterior, found) / (found - posterior.mean());
                assert!(
                    (ratio - 1.0).abs() < 1e-3,
                    "{posterior:?}, {lookahead}: {ratio}"
                );
            }
        }
    }

    #[test]
    fn the_index_lies_between_the_mean_and_one_at_the_limits() {
        let shapes = [0.01, 1.0, 1e12];
        for (alpha, beta) in shapes.iter().flat_map(|&a| shapes.map(|b| (a, b))) {
            for (successes, failures) in [(0.0, 0.0), (1e15, 0.0), (0.0, 1e15), (5e14, 5e14)] {
                let posterior =
                    Posterior::new(Prior::new(alpha, beta).unwrap(), successes, failures).unwrap();
                let indices = [0.0, 0.5, 1e3, 1e19].map(|lookahead| {
                    GittinsRule::index(GittinsRule::counts(&posterior, 0.0), lookahead)
                });
                assert_eq!(indices[0], posterior.mean());
                assert!(
                    indices.is_sorted() && indices[3] <= 1.0 + f64::EPSILON,
                    "{posterior:?}: {indices:?}"
                );
            }
        }
    }
}
