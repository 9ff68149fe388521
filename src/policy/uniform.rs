//! An even split.

use super::{Arms, Policy, PolicyConfig};
use crate::rng::Generator;

/// Chooses every eligible arm equally often, whatever the results: the split of an A/B test.
///
/// ```
/// use multiarm::{Bandit, policy::Uniform};
///
/// let bandit = Bandit::builder(["a", "b"]).policy(Uniform::new()).build()?;
/// assert_eq!(bandit.probabilities(), Some(vec![("a", 0.5), ("b", 0.5)]));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Uniform;

impl Uniform {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self
    }
}

impl Policy for Uniform {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        arms.random(rng)
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        Some(arms.chances_among_by(|_, _| 0.0))
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::Uniform)
    }
}
