//! Thompson sampling.
//!
//! `plain` is the definition. The other files make the same choice, with the same probabilities,
//! without drawing for every arm: start at `draw`, which says why that is exact.

mod envelope;
mod plain;
mod poisson;
mod sampler;
mod scheduler;
#[cfg(test)]
mod tests;
mod thinning;
mod threshold;

use self::scheduler::Scheduler;
use super::{Arms, Change, Outcome, Policy, PolicyConfig};
use crate::analysis::compare;
use crate::math::Beta;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Chooses each arm with the probability that it is the best: the default policy.
///
/// It draws a rate from each arm's posterior and plays the highest. Draws that cannot change the
/// outcome are never made, so the cost barely grows with the number of arms, and the choice is
/// still exact. Under a filter it draws once for each eligible arm.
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
#[derive(Clone, Debug)]
pub struct Thompson {
    shapes: Vec<Beta>,
    one: Scheduler,
    /// `select_many` needs a lower threshold, so it gets an index of its own on first use.
    many: Option<Box<Scheduler>>,
}

impl Thompson {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self {
            shapes: Vec::new(),
            one: Scheduler::new(0),
            many: None,
        }
    }
}

impl Default for Thompson {
    fn default() -> Self {
        Self::new()
    }
}

impl Policy for Thompson {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        // Without this, a wrapper that kept the changes to itself would always get arm 0.
        assert!(
            self.shapes.len() == arms.posteriors().len(),
            "a policy must be told of every change"
        );
        if arms.is_filtered() {
            return best_eligible(&self.shapes, arms, rng);
        }
        self.one.best(&self.shapes, rng)
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let top = if arms.is_filtered() || count == 0 {
            let eligible = arms.iter().map(|(arm, _)| arm);
            plain::top(plain::draws(&self.shapes, eligible, rng).collect(), count)
        } else {
            let many = self
                .many
                .get_or_insert_with(|| Scheduler::new(arms.count()).into());
            many.top(&self.shapes, count, rng)
        };
        top.iter().map(|drawn| drawn.arm).collect()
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

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        let (old, new) = (self.shapes[arm], posterior.shapes());
        self.shapes[arm] = new;
        self.one.updated(arm, old, new, outcome);
        if let Some(many) = &mut self.many {
            many.updated(arm, old, new, outcome);
        }
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        match change {
            Change::Started => (self.one, self.many) = (Scheduler::new(posteriors.len()), None),
            Change::Faded => self.shapes.clear(),
            Change::Added | Change::Removed(_) => {}
        }
        change.apply(&mut self.shapes, posteriors.len(), |arm| {
            posteriors[arm].shapes()
        });
        for scheduler in [&mut self.one].into_iter().chain(self.many.as_deref_mut()) {
            scheduler.changed(change, &self.shapes);
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::Thompson)
    }
}

#[inline(never)]
fn best_eligible(shapes: &[Beta], arms: &Arms, rng: &mut Generator) -> usize {
    plain::best(shapes, arms.iter().map(|(arm, _)| arm), rng).arm
}
