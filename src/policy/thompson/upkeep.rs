//! When a shard should be rebuilt, and what it should then aim for. This affects only the cost.

use super::cost::{Budget, HIT_COST};

/// The waste that brings on a rebuild, in draws for each arm. It is less than a rebuild costs,
/// because when a half-life or a learned prior is moving all arms, the waste is sure to go on.
const WASTE: f64 = 5.0;
/// A shard is depleted once it has less than this share of the mass that it was built with.
const DEPLETED: f64 = 0.6;
/// This many fallbacks between two rebuilds show that the threshold was too high.
const MANY_FALLBACKS: u32 = 3;

/// What has become of a shard since its last rebuild.
#[derive(Clone, Debug)]
pub(super) struct Upkeep {
    budget: Budget,
    selections: u64,
    fallbacks: u32,
    /// The arms' total mass above the threshold, now and at the rebuild.
    pub mass: f64,
    built_mass: f64,
    /// How many times its quota of draws the shard aims to have above its threshold. It is more
    /// than 1 for a shard that holds more than its share of the best arms.
    boost: f64,
}

impl Upkeep {
    /// For a shard that is due at once.
    pub fn new() -> Self {
        Self {
            budget: Budget::new(0.0, 0.0),
            selections: 0,
            fallbacks: 0,
            mass: 0.0,
            built_mass: 0.0,
            boost: 1.0,
        }
    }

    /// Starts the record of a new sampler for `arms` arms, which should do this much `work`.
    pub fn start(&mut self, arms: usize, work: f64) {
        // A small shard's rebuild is mostly fixed cost, so it gets the budget of a larger one.
        self.budget = Budget::new(WASTE * (arms as f64 + 1_000.0), work);
        (self.selections, self.fallbacks, self.built_mass) = (0, 0, self.mass);
    }

    /// Starts the record of a shard whose `arms` are all drawn. It looks again before long.
    pub fn start_without_sampler(&mut self, arms: usize) {
        self.mass = 0.0;
        self.start(arms, 0.0);
    }

    #[inline]
    pub fn note_selection(&mut self, work: f64) {
        self.selections += 1;
        self.budget.charge_selection(work);
    }

    pub fn note_fallback(&mut self, arms: usize) {
        self.fallbacks += 1;
        self.budget.charge(arms as f64);
    }

    /// The waste beyond its budget. The shard is due for a rebuild unless this is negative.
    #[inline]
    pub fn overdue(&self) -> f64 {
        self.budget.overspent()
    }

    /// Whether its arms have fallen so far that it no longer supplies its quota.
    #[inline]
    pub fn is_depleted(&self) -> bool {
        self.mass < DEPLETED * self.built_mass
    }

    /// The share that is left of the mass that it was built with.
    pub fn mass_left(&self) -> f64 {
        self.mass / self.built_mass
    }

    /// How many draws the next sampler should expect above its threshold, from `quota` to `most`.
    pub fn plan(&mut self, quota: f64, most: f64, arms: usize) -> f64 {
        let factor = if self.fallbacks >= MANY_FALLBACKS {
            // Minus the log of the rate of fallbacks grows about in proportion to the draws above
            // the thresholds, and is best near ln(arms / HIT_COST), as in `threshold::for_best`.
            // The two limits keep the step finite, and at least a quarter.
            let seen = (self.selections as f64 / f64::from(self.fallbacks)).ln();
            ((arms as f64 / HIT_COST).ln() / seen.max(0.5)).max(1.25)
        } else {
            // Fallbacks cost far more than hits, so the boost falls slowly.
            0.8
        };
        self.boost = (self.boost * factor).clamp(1.0, most / quota);
        quota * self.boost
    }

    #[cfg(test)]
    pub fn never_due() -> Self {
        Self {
            budget: Budget::new(f64::INFINITY, 0.0),
            built_mass: f64::NEG_INFINITY,
            ..Self::new()
        }
    }
}
