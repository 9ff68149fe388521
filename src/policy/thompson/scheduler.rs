//! Chooses the single best arm with one sampler, and decides when that is worth using or
//! rebuilding. With a few close arms it is cheaper to draw them all.
//!
//! These decisions depend only on earlier selections, so they cannot bias the present one.

use super::cost::{Budget, EVALUATION_COST, REBUILD_COST};
use super::plain;
use super::sampler::Sampler;
use super::thinning::Found;
use super::threshold;
use crate::math::{Beta, Odds};
use crate::rng::Generator;

/// The most plain selections between two attempts to build a sampler that pays.
const MAX_BACKOFF: f64 = 2_048.0;
/// The part of a rebuild that does not grow with the arms, as a number of arms.
const REBUILD_OVERHEAD: f64 = 8.0;
/// The fixed work of a selection that cannot take the shortcut for a lone direct arm, in draws.
const COMPARISON_COST: f64 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Scheduler {
    sampler: Sampler,
    /// Whether the sampler is in use. If not, it is not kept up to date.
    active: bool,
    budget: Budget,
    /// How many plain selections followed the last rebuild that did not pay. It doubles each time.
    backoff: f64,
    /// The selections and the evaluations of densities since the last rebuild.
    selections: u64,
    evaluations: u64,
    /// Where the next search for a threshold starts: the last threshold, or a later winning draw.
    hint: Odds,
    /// Scratch space for a selection.
    hits: Vec<u16>,
}

impl Scheduler {
    /// A scheduler that can serve `arms` arms without allocating. It starts with plain selections,
    /// so a bandit that is seldom asked never pays for a sampler.
    pub fn new(arms: usize) -> Self {
        Self {
            sampler: Sampler::with_capacity(arms),
            active: false,
            budget: Budget::new(REBUILD_COST * arms as f64, 0.0),
            backoff: REBUILD_COST,
            selections: 0,
            evaluations: 0,
            hint: Odds::from_logit(0.0),
            // Far more hits than a sampler in use meets in one selection.
            hits: Vec::with_capacity((8 + 4 * arms).min(512)),
        }
    }

    #[inline(always)]
    pub fn best(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        if self.budget.is_spent() {
            self.rebuild(arms);
        }
        if !self.active {
            return self.best_of_all(arms, rng);
        }
        self.selections += 1;
        self.budget.charge_selection(self.sampler.work());
        match self.sampler.best_above(arms, &mut self.hits, rng) {
            Found::Winner(arm) => arm,
            Found::Below(best_direct) => {
                let best = self.sampler.best_below(best_direct, arms, rng);
                self.note_full_pass(arms, best)
            }
        }
    }

    /// Follows one of the `arms` from shapes `old` to those that it now has.
    #[inline(always)]
    pub fn update(&mut self, arm: usize, old: Beta, arms: &[Beta]) {
        if self.active && self.sampler.update(arm, old, arms[arm]) {
            self.note_evaluation(arms.len());
        }
    }

    /// Takes in the last of the `arms`, which is new.
    pub fn push(&mut self, arms: &[Beta]) {
        if self.active {
            self.sampler.insert(arms.len() - 1, arms[arms.len() - 1]);
        }
    }

    /// Follows a `swap_remove` of `arm`, which has left these `arms`.
    pub fn swap_remove(&mut self, arm: usize, arms: &[Beta]) {
        if self.active {
            self.sampler.vacate(arms.len());
            if let Some(&moved) = arms.get(arm) {
                self.sampler.insert(arm, moved);
            }
        }
    }

    /// Drops the sampler, as any of the `arms` may have changed. The next is built after as many
    /// plain selections as would pay for it.
    pub fn invalidate(&mut self, arms: usize) {
        self.active = false;
        self.budget = Budget::new(REBUILD_COST * arms as f64, 0.0);
    }

    /// Drops a sampler that does not pay, and waits longer than last time before trying another.
    fn suspend(&mut self, arms: usize) {
        self.active = false;
        self.backoff = MAX_BACKOFF.min(2.0 * self.backoff);
        self.budget = Budget::new(self.backoff * arms as f64, 0.0);
    }

    #[inline(never)]
    fn best_of_all(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        let best = plain::best(arms.iter().copied().enumerate(), rng);
        self.note_full_pass(arms, best)
    }

    #[inline]
    fn note_full_pass(&mut self, arms: &[Beta], best: plain::Draw) -> usize {
        self.budget.charge(arms.len() as f64);
        self.hint = best.value;
        best.arm
    }

    /// Gives up the sampler if keeping it true has cost more than plain selections and a rebuild
    /// would have, as under a very short half-life.
    fn note_evaluation(&mut self, arms: usize) {
        self.evaluations += 1;
        let plain = (self.selections as f64 + REBUILD_COST) * arms as f64;
        if EVALUATION_COST * self.evaluations as f64 > plain {
            self.suspend(arms);
        }
    }

    #[cold]
    fn rebuild(&mut self, arms: &[Beta]) {
        let size = arms.len() as f64;
        // A sampler that ran out its budget has paid, so earlier failures are forgotten.
        if self.active {
            self.backoff = REBUILD_COST;
        }
        let (logit, fallback_probability) = threshold::for_best(arms, self.hint.logit());
        self.sampler.build(arms, logit, 1.0);
        self.hint = self.sampler.threshold_odds;

        // A lone direct arm is compared with the others only when one of them is hit.
        let comparisons = match self.sampler.direct.len() {
            1 => self.sampler.process.length().min(1.0),
            _ => 1.0,
        };
        // A fallback redraws some arms, and may follow the evaluation of a lone arm's density.
        let fallback = 2.0 * size + EVALUATION_COST;
        let work = self.sampler.work();
        if work + COMPARISON_COST * comparisons + fallback_probability * fallback < size {
            (self.active, self.selections, self.evaluations) = (true, 0, 0);
            self.budget = Budget::new(2.0 * REBUILD_COST * (size + REBUILD_OVERHEAD), work);
        } else {
            self.suspend(arms.len());
        }
    }

    /// The sampler, if it is in use.
    #[cfg(test)]
    pub fn sampler(&self) -> Option<&Sampler> {
        self.active.then_some(&self.sampler)
    }

    /// Uses a sampler with this threshold from now on, however poor it is.
    #[cfg(test)]
    pub fn force(&mut self, arms: &[Beta], logit: f64) -> &mut Sampler {
        self.sampler.build(arms, logit, 1.0);
        (self.active, self.selections) = (true, u64::MAX / 2);
        self.budget = Budget::new(f64::INFINITY, 0.0);
        &mut self.sampler
    }
}
