//! The textbook upper confidence bound (Auer, Cesa-Bianchi and Fischer, 2002).

use super::policy::{Evidence, IndexState, index_policy};
use crate::policy::PolicyConfig;
use crate::posterior::Posterior;

/// Plays the arm with the highest observed rate + √(2 ln t / n), after n plays of it and t of all.
///
/// A baseline: it explores far more than it needs to, most of all at low rates, and uses a prior
/// only to stand in for late rewards, as [`Gittins`](super::Gittins) does.
///
/// ```
/// use multiarm::{Bandit, policy::Ucb1};
///
/// let mut bandit = Bandit::builder(["tried", "new"]).policy(Ucb1::new()).build()?;
/// bandit.record("tried", 3, 97)?;
/// assert_eq!(bandit.select(), "new");
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Ucb1 {
    state: IndexState,
}

impl Ucb1 {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }

    fn exploration(&self) -> f64 {
        2.0 * self.state.results.max(2.0).ln()
    }

    fn settings(&self) -> PolicyConfig {
        PolicyConfig::Ucb1
    }
}

fn index(_: &Posterior, evidence: Evidence, exploration: f64) -> f64 {
    let plays = evidence.successes + evidence.failures;
    if plays == 0.0 {
        return f64::INFINITY;
    }
    evidence.successes / plays + (exploration / plays).sqrt()
}

index_policy!(Ucb1, index);
