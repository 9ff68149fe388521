//! Thompson sampling: draw a rate from each arm's posterior, and play the highest.
//!
//! Only the highest draw matters, and most arms seldom come near it. So a *sampler* keeps a
//! *threshold* that the winning draw nearly always clears, and reveals only the draws above it.
//! Arms that often clear it are *direct*: they are drawn every time. The others are *thinned*: a
//! Poisson process *hits* a few of them, and each of those proposes a value that is accepted or
//! rejected. If nothing clears the threshold, a *fallback* draws the thinned arms after all. The
//! choice has exactly the probabilities of one draw for each arm, wherever the threshold is.
//!
//! An arm's *shapes* are the α and β of its posterior, and its *position* is its place in the
//! bandit's list. Thresholds and densities are in log-odds, and draws are compared as odds.
//!
//! Read the files in this order:
//!
//! | File | Job | A mistake there changes |
//! |---|---|---|
//! | `plain`, `ranking` | The definition, for one arm and for several | the choices |
//! | `envelope` | The bound on one arm's tail, and the test for acceptance | the choices |
//! | `poisson` | Hitting a few arms without visiting the rest | the choices |
//! | `sampler` | Which arms are direct or thinned, kept true as they change | the choices |
//! | `thinning` | A selection with one sampler, and why it is exact | the choices |
//! | `cost`, `threshold` | When to rebuild a sampler, and where its threshold goes | only the speed |
//! | `scheduler` | One arm from up to 32,768, by a sampler or by plain draws | the choices |
//! | `shard`, `sharded` | One arm from more, and rankings, by several samplers | the choices |
//! | `upkeep` | When to rebuild a shard | only the speed |
//! | `cache` | Passing each change of the arms on to the samplers | the choices |

mod cache;
mod cost;
mod envelope;
mod plain;
mod poisson;
mod ranking;
mod sampler;
mod scheduler;
mod shard;
mod sharded;
#[cfg(test)]
mod tests;
mod thinning;
mod threshold;
mod upkeep;

use self::cache::Cache;
use self::ranking::Ranking;
use super::{Arms, Change, Outcome, Policy, PolicyConfig};
use crate::analysis::chances_of_best;
use crate::math::Beta;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Chooses each arm with the probability that it is the best: the default policy.
///
/// It draws a rate from each arm's posterior and plays the highest. Draws that cannot change the
/// outcome are never made, so the cost barely grows with the number of arms, and the choice is
/// still exact. It draws every eligible arm if there is a filter, or if it is inside a policy
/// that has not passed on every change.
///
/// Its [`probabilities`](Policy::probabilities) come from quadrature, and are within 1e-6.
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
    cache: Cache,
    /// The calls of `updated`, `revised` and `changed` that it has had, counting from `Started`.
    revision: u64,
}

impl Thompson {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self {
            cache: Cache::new(Vec::new()),
            revision: 0,
        }
    }

    /// Whether the cache holds exactly the arms to choose from: none is filtered out, and no change
    /// has been missed.
    #[inline]
    fn can_use_cache(&self, arms: &Arms) -> bool {
        arms.revision() == Some(self.revision)
            && !arms.is_filtered()
            && arms.posteriors().len() == self.cache.shapes.len()
    }
}

impl Default for Thompson {
    fn default() -> Self {
        Self::new()
    }
}

impl Policy for Thompson {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if self.can_use_cache(arms) {
            self.cache.best(rng)
        } else {
            best_eligible(arms, rng)
        }
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let count = count.min(arms.count());
        if count == 0 {
            return Vec::new();
        }
        if self.can_use_cache(arms) {
            return self.cache.top(count, rng);
        }
        let mut ranking = Ranking::new(count);
        ranking.draw(eligible(arms), rng);
        ranking.arms()
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let shapes: Vec<_> = eligible(arms).map(|(_, shapes)| shapes).collect();
        Some(chances_of_best(&shapes))
    }

    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.revision += 1;
        self.cache.set(arm, posterior.into());
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.revision += 1;
        self.cache.prefetch(arms);
        for &arm in arms {
            self.cache.set(arm, Beta::from(&posteriors[arm]));
        }
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        self.revision = if change == Change::Started {
            1
        } else {
            self.revision + 1
        };
        let (known, arms) = (self.cache.shapes.len(), posteriors.len());
        match change {
            Change::Added if arms == known + 1 => self.cache.push(Beta::from(&posteriors[known])),
            Change::Removed(arm) if arms + 1 == known && arm < known => self.cache.swap_remove(arm),
            // Any arm may have changed. The counts disagree only if an earlier change was missed.
            _ => self.cache = Cache::new(posteriors.iter().map(Beta::from).collect()),
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::Thompson)
    }
}

/// The eligible arms' positions and shapes.
#[inline]
fn eligible(arms: &Arms) -> impl Iterator<Item = (usize, Beta)> {
    arms.iter().map(|(arm, posterior)| (arm, posterior.into()))
}

#[inline(never)]
fn best_eligible(arms: &Arms, rng: &mut Generator) -> usize {
    let prepared = eligible(arms).map(|(arm, shapes)| (arm, shapes.prepared()));
    plain::best(prepared, rng).arm
}
