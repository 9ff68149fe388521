//! Chooses the single best arm with one sampler, and decides when that is worth using or
//! rebuilding. With a few close arms it is cheaper to draw them all.
//!
//! These decisions depend only on earlier selections, so they cannot bias the present one.

use super::cost::{Budget, EVALUATION_COST, REBUILD_COST};
use super::plain::{self, Draw};
use super::sampler::Sampler;
use super::thinning::{Found, Proposal};
use super::threshold;
use crate::math::{Beta, Odds, PreparedBeta, Variates};
use crate::rng::Generator;

/// The plain selections between two attempts to build a sampler double after each that does not
/// pay, from twice the first of these up to the second.
const MIN_BACKOFF: u16 = REBUILD_COST as u16;
const MAX_BACKOFF: u16 = 2_048;
/// The part of a rebuild that does not grow with the arms, as a number of arms.
const REBUILD_OVERHEAD: f64 = 8.0;
/// The fixed work of a selection that cannot take the shortcut for a lone direct arm, in draws.
const COMPARISON_COST: f64 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Scheduler {
    /// Every arm, ready to be drawn, except the one that is `stale`.
    prepared: Vec<PreparedBeta>,
    /// The arm last updated. A lone leader is updated again and again without being drawn, so it is
    /// prepared only when needed.
    stale: Option<u16>,
    sampler: Sampler,
    /// Whether the sampler is in use. If not, it is not kept up to date.
    active: bool,
    budget: Budget,
    /// How many plain selections followed the last rebuild that did not pay. It doubles each time.
    backoff: u16,
    /// The draws that plain selections would have made since the last rebuild, less the cost of the
    /// densities evaluated to keep the sampler true. It starts at the cost of a rebuild.
    savings: i64,
    /// Where the next search for a threshold starts: the last threshold, or a later winning draw.
    hint: Odds,
    /// Scratch space for a selection.
    proposals: Vec<Proposal>,
}

impl Scheduler {
    /// A scheduler that can serve these `arms` without allocating. It starts with plain selections,
    /// so a bandit that is seldom asked never pays for a sampler.
    pub fn new(arms: &[Beta]) -> Self {
        let (prepared, arms) = (arms.iter().map(|arm| arm.prepared()).collect(), arms.len());
        Self {
            prepared,
            stale: None,
            sampler: Sampler::with_capacity(arms),
            active: false,
            budget: Budget::new(REBUILD_COST * arms as f64, 0.0),
            backoff: MIN_BACKOFF,
            savings: 0,
            hint: Odds::from_logit(0.0),
            // The most that there can be, or else far more than a sampler in use ever meets.
            proposals: Vec::with_capacity((2 * arms).min(512)),
        }
    }

    /// The arm with the highest draw.
    #[inline(always)]
    pub fn best(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        if self.budget.is_spent() {
            self.rebuild(arms);
        }
        if !self.active {
            return self.best_of_all(arms, rng);
        }
        self.savings += arms.len() as i64;
        self.budget.charge_selection(self.sampler.work());
        let first_point = Variates::get().exponential(rng);
        match self.sampler.lone_leader(arms, first_point, rng) {
            Some(found) => self.finish(found, arms, rng),
            None => self.compare(arms, first_point, rng),
        }
    }

    /// Follows an arm from shapes `old` to those that it has in `arms`.
    #[inline(always)]
    pub fn update(&mut self, arm: usize, old: Beta, arms: &[Beta]) {
        let new = arms[arm];
        if self.stale != Some(arm as u16) {
            self.prepare_stale(arms);
            self.stale = Some(arm as u16);
        }
        if self.active && self.sampler.update(arm, old, new) {
            self.note_evaluation();
        }
    }

    /// Takes in a new arm, in the last position.
    pub fn push(&mut self, shapes: Beta) {
        if self.active {
            self.sampler.set_shapes(self.prepared.len(), shapes);
        }
        self.prepared.push(shapes.prepared());
    }

    /// Follows a `swap_remove` of `arm`, which has left these `arms`.
    pub fn swap_remove(&mut self, arm: usize, arms: &[Beta]) {
        self.prepared.swap_remove(arm);
        // The stale arm may be the one removed, or the one that has moved into its place.
        if self.stale == Some(arms.len() as u16) {
            self.stale = Some(arm as u16).filter(|_| arm < arms.len());
        }
        if self.active {
            self.sampler.vacate(arms.len());
            if let Some(&moved) = arms.get(arm) {
                self.sampler.set_shapes(arm, moved);
            }
        }
    }

    /// Drops a sampler that does not pay, and waits longer than last time before trying another.
    fn suspend(&mut self, arms: usize) {
        self.active = false;
        self.backoff = MAX_BACKOFF.min(2 * self.backoff);
        self.budget = Budget::new(f64::from(self.backoff) * arms as f64, 0.0);
    }

    #[inline(always)]
    fn prepare_stale(&mut self, arms: &[Beta]) {
        if let Some(arm) = self.stale.take().map(usize::from) {
            self.prepared[arm] = arms[arm].prepared();
        }
    }

    /// A selection that the shortcut for a lone direct arm did not settle.
    #[inline(never)]
    fn compare(&mut self, arms: &[Beta], first_point: f64, rng: &mut Generator) -> usize {
        self.prepare_stale(arms);
        let both = (arms, &self.prepared[..]);
        let found = self
            .sampler
            .best_above(both, first_point, &mut self.proposals, rng);
        self.finish(found, arms, rng)
    }

    /// Falls back, if stage 1 found no winner.
    #[inline(always)]
    fn finish(&mut self, found: Found, arms: &[Beta], rng: &mut Generator) -> usize {
        match found {
            Found::Winner(arm) => arm,
            Found::Below(best_direct) => self.fall_back(best_direct, arms, rng),
        }
    }

    #[cold]
    fn fall_back(&mut self, best_direct: Draw, arms: &[Beta], rng: &mut Generator) -> usize {
        self.prepare_stale(arms);
        let best = self.sampler.best_below(best_direct, &self.prepared, rng);
        self.note_full_pass(arms, best)
    }

    #[inline(never)]
    fn best_of_all(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        self.prepare_stale(arms);
        let best = plain::best(self.prepared.iter().enumerate(), rng);
        self.note_full_pass(arms, best)
    }

    /// Counts a selection that drew every arm, and returns its winner.
    #[inline]
    fn note_full_pass(&mut self, arms: &[Beta], best: Draw) -> usize {
        self.budget.charge(arms.len() as f64);
        self.hint = best.value;
        best.arm
    }

    /// Gives up the sampler if keeping it true has cost more than plain selections and a rebuild
    /// would have, as under a very short half-life.
    fn note_evaluation(&mut self) {
        let arms = self.prepared.len();
        self.savings -= EVALUATION_COST as i64;
        if self.savings < 0 {
            self.suspend(arms);
        }
    }

    /// Builds a sampler at the best threshold, and uses it if it is cheaper than drawing every arm.
    #[cold]
    fn rebuild(&mut self, arms: &[Beta]) {
        let size = arms.len() as f64;
        // A sampler that ran out its budget has paid, so earlier failures are forgotten.
        if self.active {
            self.backoff = MIN_BACKOFF;
        }
        let (logit, fallback_probability) = threshold::for_best(arms, self.hint.logit());
        self.sampler.build(arms, logit);
        self.hint = self.sampler.threshold_odds;

        // A lone direct arm is compared with the others only when one of them is hit.
        let comparisons = match self.sampler.direct.len() {
            1 => self.sampler.process.length().min(1.0),
            _ => 1.0,
        };
        // A fallback draws every arm, some more than once, and may first evaluate a lone arm's
        // density.
        let fallback = 2.0 * size + EVALUATION_COST;
        let work = self.sampler.work();
        if work + COMPARISON_COST * comparisons + fallback_probability * fallback < size {
            (self.active, self.savings) = (true, (REBUILD_COST * size) as i64);
            // Twice the cost, since a rebuild removes only part of what is counted as waste.
            self.budget = Budget::new(2.0 * REBUILD_COST * (size + REBUILD_OVERHEAD), work);
        } else {
            self.suspend(arms.len());
        }
    }

    #[cfg(test)]
    pub fn prepared(&mut self, arms: &[Beta]) -> &[PreparedBeta] {
        self.prepare_stale(arms);
        &self.prepared
    }

    /// The sampler, if it is in use.
    #[cfg(test)]
    pub fn sampler(&self) -> Option<&Sampler> {
        self.active.then_some(&self.sampler)
    }

    /// Uses a sampler with this threshold from now on, however poor it is.
    #[cfg(test)]
    pub fn force(&mut self, arms: &[Beta], logit: f64) -> &mut Sampler {
        self.sampler.build(arms, logit);
        (self.active, self.savings) = (true, i64::MAX / 2);
        self.budget = Budget::new(f64::INFINITY, 0.0);
        &mut self.sampler
    }
}
