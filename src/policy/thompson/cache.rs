//! Every arm's shapes, and the samplers that are kept in step with them.

use super::sampler::MAX_ARMS;
use super::scheduler::Scheduler;
use super::sharded::{SHARD_BITS, Sharded};
use crate::math::Beta;
use crate::rng::Generator;

#[derive(Clone, Debug)]
pub(super) struct Cache {
    pub shapes: Vec<Beta>,
    /// Chooses one arm.
    pub single: Single,
    /// Chooses several. That needs lower thresholds, so it has samplers of its own, from first use.
    pub ranked: Option<Box<Sharded>>,
}

/// The way to choose one arm. Up to `MAX_ARMS`, one sampler is fastest on average. Beyond that,
/// shards keep each rebuild short.
#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "the common case should not need a pointer"
)]
pub(super) enum Single {
    Whole(Scheduler),
    Sharded(Box<Sharded>),
}

impl Single {
    fn new(arms: &[Beta]) -> Self {
        if arms.len() <= MAX_ARMS {
            Self::Whole(Scheduler::new(arms))
        } else {
            Self::Sharded(Sharded::new(arms.len(), SHARD_BITS).into())
        }
    }
}

impl Cache {
    pub fn new(shapes: Vec<Beta>) -> Self {
        Self {
            single: Single::new(&shapes),
            ranked: None,
            shapes,
        }
    }

    /// The arm with the highest draw.
    #[inline(always)]
    pub fn best(&mut self, rng: &mut Generator) -> usize {
        match &mut self.single {
            Single::Whole(scheduler) => scheduler.best(&self.shapes, rng),
            Single::Sharded(sharded) => sharded.top(&self.shapes, 1, rng).best().arm,
        }
    }

    /// The `count` arms with the highest draws, best first.
    pub fn top(&mut self, count: usize, rng: &mut Generator) -> Vec<usize> {
        let new = || Sharded::new(self.shapes.len(), SHARD_BITS).into();
        let ranked = self.ranked.get_or_insert_with(new);
        ranked.top(&self.shapes, count, rng).arms()
    }

    /// Gives an arm new shapes. A position that is not in use is ignored.
    #[inline(always)]
    pub fn set(&mut self, arm: usize, new: Beta) {
        let Some(shapes) = self.shapes.get_mut(arm) else {
            return;
        };
        let old = std::mem::replace(shapes, new);
        if let Single::Whole(scheduler) = &mut self.single {
            scheduler.update(arm, old, &self.shapes);
            if self.ranked.is_none() {
                return;
            }
        }
        self.replace_in_shards(arm, Some(old), Some(new));
    }

    /// Reads what [`Self::set`] will for these arms. In a large bandit each read misses the
    /// processor's cache, and in one short loop the misses overlap.
    pub fn prefetch(&self, arms: &[usize]) {
        if let Single::Sharded(sharded) = &self.single {
            for &arm in arms {
                std::hint::black_box(self.shapes.get(arm).map(|shapes| shapes.alpha));
                sharded.prefetch(arm);
            }
        }
    }

    /// Adds an arm in the last position.
    pub fn push(&mut self, shapes: Beta) {
        self.shapes.push(shapes);
        let arms = self.shapes.len();
        self.replace_in_shards(arms - 1, None, Some(shapes));
        match &mut self.single {
            Single::Whole(_) if arms > MAX_ARMS => self.single = Single::new(&self.shapes),
            Single::Whole(scheduler) => scheduler.push(shapes),
            Single::Sharded(_) => {}
        }
    }

    /// Removes an arm, and moves the last one into its position.
    pub fn swap_remove(&mut self, arm: usize) {
        let removed = self.shapes.swap_remove(arm);
        let (arms, moved) = (self.shapes.len(), self.shapes.get(arm).copied());
        self.replace_in_shards(arms, moved.or(Some(removed)), None);
        if moved.is_some() {
            self.replace_in_shards(arm, Some(removed), moved);
        }
        match &mut self.single {
            Single::Whole(scheduler) => scheduler.swap_remove(arm, &self.shapes),
            // The gap below the limit keeps a bandit near it from switching back and forth.
            Single::Sharded(_) if arms <= MAX_ARMS / 2 => self.single = Single::new(&self.shapes),
            Single::Sharded(_) => {}
        }
    }

    #[inline(never)]
    fn replace_in_shards(&mut self, arm: usize, old: Option<Beta>, new: Option<Beta>) {
        if let Single::Sharded(sharded) = &mut self.single {
            sharded.replace(arm, old, new);
        }
        if let Some(ranked) = &mut self.ranked {
            ranked.replace(arm, old, new);
        }
    }
}
