//! Thompson sampling.

mod plain;

use super::{Arms, Change, Outcome, Policy, PolicyConfig};
use crate::analysis::compare;
use crate::math::Sampler;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Chooses each arm with the probability that it is the best: the default policy.
///
/// ```
/// use multiarm::{Bandit, policy::Thompson};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(Thompson::new()).build()?;
/// bandit.record("a", 900, 100)?;
/// bandit.record("b", 100, 900)?;
/// assert_eq!(bandit.select(), "a");
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Thompson {
    samplers: Vec<Sampler>,
}

impl Thompson {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Policy for Thompson {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        plain::best(&self.samplers, arms.iter().map(|(arm, _)| arm), rng).arm
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        plain::top(
            plain::draw_each(&self.samplers, arms.iter().map(|(arm, _)| arm), rng),
            count,
        )
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        let standings = compare(arms.posteriors());
        Some(
            standings
                .iter()
                .map(|standing| standing.prob_best)
                .collect(),
        )
    }

    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.samplers[arm] = Sampler::new(posterior.shapes());
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        if change == Change::Faded {
            self.samplers.clear();
        }
        let sampler = |arm: usize| Sampler::new(posteriors[arm].shapes());
        change.apply(&mut self.samplers, posteriors.len(), sampler);
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::Thompson)
    }
}
