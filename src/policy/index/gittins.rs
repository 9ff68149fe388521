//! The optimistic Gittins index (Gutin and Farias, 2016).
//!
//! An arm's index is the sure reward λ that is worth as much as playing it once, learning its rate
//! X exactly, and taking the better of X and λ for the other H − 1 plays:
//! λ − mean = (H − 1) · E[(X − λ)⁺].

use super::policy::{Evidence, IndexState, index_policy, quantize};
use crate::math::{Beta, Point, find_root};
use crate::policy::PolicyConfig;
use crate::posterior::Posterior;

/// One play teaches less than the index supposes, so it looks ahead over only this share of the
/// plays that are left.
const LOOKAHEAD_FRACTION: f64 = 0.5;
/// With no horizon, it looks ahead by the results so far and this many more.
const MIN_LOOKAHEAD: f64 = 100.0;

/// Plays the arm whose reward now, plus what it could teach for later, is highest. It loses less
/// than Thompson sampling on average, most of all when the number of plays is known.
///
/// It is deterministic but for ties, and its worst runs can be worse than Thompson's. A selection
/// scans the eligible arms. While rewards are late, each unanswered play counts as an observation
/// at the arm's mean, and an arm with no result yet gets no more than an even share.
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
#[derive(Clone, Debug, Default)]
pub struct Gittins {
    horizon: Option<u64>,
    state: IndexState,
}

impl Gittins {
    /// For a bandit with no known end.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a bandit that will make about `selections` selections. Past that many, it carries on as
    /// one with no known end.
    pub fn with_horizon(selections: u64) -> Self {
        Self {
            horizon: Some(selections),
            ..Self::default()
        }
    }

    /// H − 1.
    fn exploration(&self) -> f64 {
        let later = self
            .horizon
            .and_then(|horizon| horizon.checked_sub(self.state.selections + 1));
        let open_ended = self.state.results + MIN_LOOKAHEAD;
        quantize(
            later.map_or(open_ended, |plays| LOOKAHEAD_FRACTION * plays as f64),
            6,
        )
    }

    fn settings(&self) -> PolicyConfig {
        PolicyConfig::Gittins {
            horizon: self.horizon,
        }
    }
}

fn index(posterior: &Posterior, evidence: Evidence, later: f64) -> f64 {
    let shapes = Beta {
        alpha: posterior.prior().alpha() + evidence.successes,
        beta: posterior.prior().beta() + evidence.failures,
    };
    let total = shapes.total();
    let (mean, rest) = (shapes.alpha / total, shapes.beta / total);
    if later == 0.0 {
        return mean;
    }
    // Start near a normal posterior's answer, corrected for skew.
    let spread = (mean * rest / (total + 1.0)).sqrt();
    let log = later.ln_1p();
    let square = (2.0 * log - 4.0 * log.ln_1p()).max(log / 3.0);
    let guess = square.sqrt() * spread + (square + 1.0) * (rest - mean) / (3.0 * total + 6.0);
    let (shapes, peak) = (shapes.mirrored(), shapes.peak());
    let bonus = find_root(
        (0.0, rest),
        guess.clamp(0.1 * spread.min(rest), 0.9 * rest),
        3e-3,
        |bonus| {
            let at = Point::from_rates(rest - bonus, mean + bonus);
            let (tail, density) = shapes.cdf_and_density(&at, peak);
            let excess = (density / total - bonus * tail).max(0.0);
            ((bonus / (later * excess)).ln(), 1.0 / bonus + tail / excess)
        },
    );
    mean + bonus
}

index_policy!(Gittins, index);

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
            for later in [0.5, 30.0, 1e4, 1e7] {
                let found = index(
                    &posterior,
                    Evidence {
                        successes,
                        failures,
                    },
                    later,
                );
                let ratio = later * excess(&posterior, found) / (found - posterior.mean());
                assert!(
                    (ratio - 1.0).abs() < 1e-3,
                    "{posterior:?}, {later}: {ratio}"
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
                let indices = [0.0, 0.5, 1e3, 1e19].map(|later| {
                    index(
                        &posterior,
                        Evidence {
                            successes,
                            failures,
                        },
                        later,
                    )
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
