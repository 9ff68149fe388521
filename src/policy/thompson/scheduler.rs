//! Decides when to draw every arm, when to use the index, and when to rebuild it.
//!
//! Work is counted in units of one Beta draw. The index is rebuilt once the work that it might
//! have saved would pay for that, so a stale one never costs much more than a fresh one. These
//! decisions depend on earlier selections only, and so cannot bias the present one.

use super::plain::{self, Draw};
use super::sampler::Sampler;
use super::thinning::Found;
use super::threshold::{expected_above, tune};
use crate::math::{Beta, Odds};
use crate::policy::{Change, Outcome};
use crate::rng::Generator;

/// The work of one hit, of one full evaluation of a density, and of a rebuild for each arm.
const HIT: f64 = 2.0;
const EVALUATION: f64 = 8.0;
const REBUILD: f64 = 32.0;
/// The share of a fresh index's own work that is presumed avoidable, since posteriors narrow.
const STALENESS_COST: f64 = 0.05;
/// The most plain selections between two attempts at an index.
const MAX_BACKOFF: f64 = 2_048.0;
/// The index numbers its slots in 32 bits.
const MAX_ARMS: usize = 1 << 28;

#[derive(Clone, Debug)]
pub(super) struct Scheduler {
    sampler: Sampler,
    /// Whether the index is in use. If not, it is not kept up.
    live: bool,
    /// How many arms the index was built to choose, and the most asked for since.
    count: usize,
    most_asked: usize,
    /// The work left before the next rebuild.
    budget: f64,
    /// The work in a selection that a rebuild would not save.
    allowance: f64,
    /// The plain selections to make after a rebuild that does not pay.
    backoff: f64,
    /// Selections since the last rebuild.
    served: u64,
    /// A value near which the threshold should lie.
    hint: Odds,
}

impl Scheduler {
    pub fn new(arms: usize) -> Self {
        Self {
            sampler: Sampler::with_capacity(arms),
            live: false,
            count: 1,
            most_asked: 1,
            budget: REBUILD * arms as f64,
            allowance: 0.0,
            backoff: REBUILD,
            served: 0,
            hint: Odds::from_logit(0.0),
        }
    }

    #[inline(always)]
    pub fn best(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        if self.budget <= 0.0 {
            self.rebuild(arms);
        }
        if !self.live {
            return self.best_of_all(arms, rng);
        }
        let found = self.sampler.best_above(arms, rng);
        self.charge_selection();
        match found {
            Found::Winner(arm) => arm,
            Found::Below(direct) => {
                let best = self.sampler.best_below(direct, arms, rng);
                self.drew_all(arms, best).arm
            }
        }
    }

    /// The best `count` draws, best first.
    pub fn top(&mut self, arms: &[Beta], count: usize, rng: &mut Generator) -> Vec<Draw> {
        // An index for more arms serves well for fewer, but not the other way round.
        self.most_asked = self.most_asked.max(count);
        if count > self.count {
            self.count = count;
            self.suspend(arms.len());
        }
        if self.budget <= 0.0 {
            self.count = std::mem::replace(&mut self.most_asked, count);
            self.rebuild(arms);
        }
        let draws = if self.live {
            let mut draws = self.sampler.all_above(arms, rng);
            self.charge_selection();
            if draws
                .iter()
                .filter(|drawn| drawn.value > self.sampler.threshold_odds)
                .count()
                >= count
            {
                return plain::top(draws, count);
            }
            self.sampler.add_below(&mut draws, arms, rng);
            draws
        } else {
            plain::draws(arms, 0..arms.len(), rng).collect()
        };
        let top = plain::top(draws, count);
        self.drew_all(arms, top[count - 1]);
        top
    }

    #[inline(always)]
    pub fn updated(&mut self, arm: usize, old: Beta, new: Beta, outcome: Outcome) {
        if self.live && self.sampler.update(arm, old, new, outcome) {
            self.budget -= EVALUATION;
        }
    }

    pub fn changed(&mut self, change: Change, arms: &[Beta]) {
        let count = arms.len();
        match change {
            _ if !self.live => {}
            Change::Added if count <= MAX_ARMS => self.sampler.admit(count - 1, arms[count - 1]),
            Change::Removed(arm) => self.sampler.remove(arm, arms),
            _ => self.suspend(count),
        }
    }

    #[inline(never)]
    fn best_of_all(&mut self, arms: &[Beta], rng: &mut Generator) -> usize {
        self.drew_all(arms, plain::best(arms, 0..arms.len(), rng))
            .arm
    }

    #[inline]
    fn drew_all(&mut self, arms: &[Beta], lowest_chosen: Draw) -> Draw {
        self.budget -= arms.len() as f64;
        self.hint = lowest_chosen.value;
        lowest_chosen
    }

    /// The expected work of stage 1.
    #[inline]
    fn work(&self) -> f64 {
        self.sampler.direct.len() as f64 + HIT * self.sampler.process.rate()
    }

    #[inline]
    fn charge_selection(&mut self) {
        self.served += 1;
        self.budget -= (self.work() - self.allowance).max(STALENESS_COST);
    }

    /// Drops the index. The next comes at once if this one lasted long enough to pay for itself.
    fn suspend(&mut self, arms: usize) {
        let paid = self.live && self.served as f64 >= REBUILD;
        self.budget = if paid { 0.0 } else { REBUILD * arms as f64 };
        self.live = false;
    }

    #[cold]
    fn rebuild(&mut self, arms: &[Beta]) {
        let size = arms.len() as f64;
        let deep = self.count > 1 && 1.5 * HIT * expected_above(self.count, arms.len()) > size;
        self.live = false;
        if !deep && (2..=MAX_ARMS).contains(&arms.len()) {
            let fallback = tune(&mut self.sampler, arms, self.count, self.hint.logit());
            self.hint = self.sampler.threshold_odds;
            // A lone hot arm is drawn only when a cold one is hit.
            let contests = if self.sampler.direct.len() == 1 {
                self.sampler.process.rate().min(1.0)
            } else {
                1.0
            };
            self.live = self.work() + 3.0 * contests + fallback * (2.0 * size + EVALUATION) < size;
        }
        if self.live {
            self.allowance = (1.0 - STALENESS_COST) * self.work();
            (self.budget, self.backoff, self.served) = (REBUILD * (size + 8.0), REBUILD, 0);
        } else {
            self.backoff = MAX_BACKOFF.min(2.0 * self.backoff);
            self.budget = self.backoff * size;
        }
    }

    /// The index, if it is in use.
    #[cfg(test)]
    pub fn sampler(&self) -> Option<&Sampler> {
        self.live.then_some(&self.sampler)
    }

    /// Uses an index at this threshold from now on, however poor it is.
    #[cfg(test)]
    pub fn force(&mut self, arms: &[Beta], logit: f64) -> &mut Sampler {
        self.sampler.evaluate_densities(arms, logit, |_, _| {});
        self.sampler.partition(arms);
        (self.live, self.count, self.budget) = (true, usize::MAX, f64::INFINITY);
        &mut self.sampler
    }
}
