//! Exploration that dies away.

use rand::RngExt;

use super::memory::ensure;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig, Scores};
use crate::error::{Error, require};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// [`EpsilonGreedy`](super::EpsilonGreedy) with ε = 1 during a warm-up, and min(1, c / n) on the
/// nth play after it.
///
/// The schedule counts the bandit's selections, so late and imported results do not move it. An arm
/// added later gets a warm-up of its own: an even share of the next `warm_up` plays, while the
/// other arms carry on.
///
/// ```
/// use multiarm::{Bandit, policy::EpsilonDecreasing};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(EpsilonDecreasing::new(100)).build()?;
/// bandit.record("a", 9, 1)?;
/// for _ in 0..101 {
///     bandit.select();
/// }
/// assert_eq!(bandit.probabilities(), Some(vec![("a", 0.75), ("b", 0.25)])); // ε = 1/2
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EpsilonDecreasing {
    warm_up: u64,
    scale: f64,
    means: Scores,
}

impl EpsilonDecreasing {
    /// Explores for `warm_up` plays, and then with c = 1.
    pub fn new(warm_up: u64) -> Self {
        Self {
            warm_up,
            scale: 1.0,
            means: Scores::new(),
        }
    }

    /// Explores for `warm_up` plays, and then with c = `scale`.
    ///
    /// # Errors
    /// If `scale` is not positive and finite.
    pub fn with_scale(warm_up: u64, scale: f64) -> Result<Self, Error> {
        let ok = scale > 0.0 && scale.is_finite();
        Ok(Self {
            scale: require(ok, "the scale", scale, "positive and finite")?,
            ..Self::new(warm_up)
        })
    }

    #[inline]
    fn epsilon(&self, arms: &Arms) -> f64 {
        let n = (arms.selections() + 1).saturating_sub(self.warm_up);
        (self.scale / n as f64).min(1.0)
    }

    fn is_warming_up(&self, arms: &Arms, arm: usize) -> bool {
        arms.age(arm) < self.warm_up
    }
}

impl Policy for EpsilonDecreasing {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if rng.random::<f64>() < self.epsilon(arms) {
            return arms.random(rng);
        }
        if arms.least_age() < self.warm_up {
            let arm = arms.random(rng);
            if self.is_warming_up(arms, arm) {
                return arm;
            }
        }
        let known = self.means.best(arms, rng);
        known.unwrap_or_else(|| arms.best_by(rng, |_, arm| arm.mean()))
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let (epsilon, count) = (self.epsilon(arms), arms.count() as f64);
        let is_warming_up = |arm| self.is_warming_up(arms, arm);
        let warmed_up = arms.iter().filter(|&(arm, _)| !is_warming_up(arm)).count();
        let greedy = (1.0 - epsilon) * (warmed_up as f64 / count);
        let mut chances = arms.chances_among_by(|_, arm| arm.mean());
        for ((arm, _), chance) in arms.iter().zip(&mut chances) {
            let explored = if is_warming_up(arm) { 1.0 } else { epsilon };
            *chance = explored / count + greedy * *chance;
        }
        Some(chances)
    }

    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.means.updated(arm, posterior.mean());
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.means.revised(arms, |arm| posteriors[arm].mean());
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let mean = |arm: usize| posteriors[arm].mean();
        self.means.changed(change, posteriors.len(), mean);
    }

    fn config(&self) -> Option<PolicyConfig> {
        let (warm_up, scale) = (self.warm_up, Some(self.scale));
        Some(PolicyConfig::EpsilonDecreasing { warm_up, scale })
    }

    /// The policy saves nothing. Snapshots of format 1 hold the selections, and then the position
    /// of each late arm and the plays owed to it. The bandit takes those over, so they are only
    /// checked here.
    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        let Some((_selections, late_arms)) = memory.counts.split_first() else {
            return memory.check_lengths(0, 0);
        };
        let (pairs, _) = late_arms.as_chunks();
        memory.check_lengths(1 + 2 * pairs.len(), 0)?;
        pairs.iter().try_for_each(|&[arm, owed]| {
            ensure(
                arm < posteriors.len() as u64 && (1..=self.warm_up).contains(&owed),
                format_args!("{owed} plays owed to position {arm}, which cannot be"),
            )
        })
    }
}
