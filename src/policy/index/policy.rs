//! Playing the arm of highest index.

use super::cache::IndexCache;
use super::lost::LostPlays;
use super::rule::{Clock, IndexRule, quantize};
use super::trees::{ARMS_PER_STEP, IndexTrees, PASSED_OVER};
use crate::error::Error;
use crate::policy::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// A bandit with up to this many arms is scanned at each selection. A larger one uses trees.
pub(super) const SMALL: usize = 64;
/// A new level of exploration costs a large bandit so much that it rounds its plays to this many
/// binary digits: 4, 6, 8, 12, 16 and so on. That moves ln t by at most 0.23.
const LARGE_DIGITS: u32 = 2;

/// Plays the arm whose index, an optimistic estimate of its rate, is highest. Use it as
/// [`Gittins`](super::Gittins), [`KlUcb`](super::KlUcb) or [`Ucb1`](super::Ucb1).
///
/// # Late results
///
/// Left alone, such a rule sends every play to one arm until a result comes. So a play in flight
/// counts as a result near the arm's mean, which narrows the estimate. That is not enough for an
/// arm with no result at all, whose mean may be far off, so such an arm is passed over while it
/// holds more than its even share of the plays in flight. A play that is never answered is written
/// off over a few thousand selections, or about ten for each arm if that is more.
///
/// # Cost
///
/// Up to 64 arms, and under a filter, a selection scans the eligible arms. With more it costs
/// O(log arms), as does each place of a ranking. The number of plays that sets how much to explore is then rounded to the nearest of
/// 4, 6, 8, 12, 16, …, and is at least 1/128 of the number of arms.
#[derive(Clone, Debug, Default)]
pub struct IndexPolicy<R> {
    rule: R,
    lost: LostPlays,
    /// For a scan, with a slot for each arm.
    cache: IndexCache,
    trees: IndexTrees,
    /// The calls heard so far. The trees are right while this is [`Arms::revision`].
    revision: u64,
}

/// The plays that set the level of exploration, rounded as suits the number of arms.
#[inline]
fn level<R: IndexRule>(rule: &R, clock: Clock) -> f64 {
    if clock.arms <= SMALL as f64 {
        return quantize(rule.plays(clock), R::DIGITS);
    }
    // A level lasts for over a quarter of its plays. With this minimum, that is twice the
    // selections that it takes to build a tree.
    let least = clock.arms * (8.0 / ARMS_PER_STEP as f64);
    quantize(rule.plays(clock).max(least), LARGE_DIGITS)
}

/// Another level that the bandit may be at soon, if its tree would take more than one step.
#[inline]
fn nearby_level<R: IndexRule>(rule: &R, clock: Clock) -> Option<f64> {
    if clock.arms <= ARMS_PER_STEP as f64 {
        return None;
    }
    // Recorded batches make the plays jump, and removed arms make them fall, so the margin is a
    // little wider than the steps that a tree takes, and goes both ways.
    let steps = clock.arms / ARMS_PER_STEP as f64 + 1.0;
    let present = level(rule, clock);
    let mut levels = [1.0, -1.0].into_iter().map(|direction| {
        let mut moved = clock;
        moved.plays += direction * (steps + clock.plays / 64.0);
        moved.selections += direction * steps;
        moved.arms += direction * steps;
        level(rule, moved)
    });
    levels.find(|&level| level != present)
}

/// The counts that an arm's index is computed from, or `None` if the arm is passed over.
#[inline]
fn counts<R: IndexRule>(posterior: &Posterior, expected: u64, share: u64) -> Option<(f64, f64)> {
    let passed_over = expected > share && posterior.plays() == 0;
    (!passed_over).then(|| R::counts(posterior, expected as f64))
}

impl<R: IndexRule> IndexPolicy<R> {
    pub(super) fn with_rule(rule: R) -> Self {
        Self {
            rule,
            lost: LostPlays::default(),
            cache: IndexCache::default(),
            trees: IndexTrees::default(),
            revision: 0,
        }
    }

    fn has_heard_all(&self, arms: &Arms) -> bool {
        arms.revision() == Some(self.revision)
    }

    fn uses_trees(&self, arms: &Arms) -> bool {
        arms.count() > SMALL && !arms.is_filtered() && self.has_heard_all(arms)
    }

    #[inline]
    fn best_by_scan(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let exploration = R::exploration(level(&self.rule, Clock::of(arms)));
        let share = self.lost.even_share(arms);
        self.cache.resize(arms.posteriors().len());
        arms.best_by(rng, |arm, posterior| {
            match counts::<R>(posterior, self.lost.expected(arms, arm), share) {
                Some(counts) => self.cache.get::<R>(arm, counts, exploration),
                None => PASSED_OVER,
            }
        })
    }

    #[inline]
    fn prepare_trees(&mut self, arms: &Arms) {
        let (posteriors, clock) = (arms.posteriors(), Clock::of(arms));
        let (present, nearby) = (level(&self.rule, clock), nearby_level(&self.rule, clock));
        let counts = |arm: usize| R::counts(&posteriors[arm], self.lost.expected(arms, arm) as f64);
        self.trees
            .prepare::<R>(present, nearby, posteriors.len(), counts);
        self.trees
            .readmit::<R>(self.lost.even_share(arms), posteriors);
    }

    #[inline]
    fn best_in_tree(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        self.trees.best::<R>(arms, rng, |arm, share| {
            counts::<R>(
                &arms.posteriors()[arm],
                self.lost.expected(arms, arm),
                share,
            )
        })
    }

    #[inline]
    fn note_selection(&mut self, arms: &Arms, chosen: usize) {
        let written_off = |arm: usize| self.trees.updated::<R>(arm, &arms.posteriors()[arm]);
        self.lost.selected(arms, chosen, written_off);
    }
}

impl<R: IndexRule> Policy for IndexPolicy<R> {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let chosen = if self.uses_trees(arms) {
            self.prepare_trees(arms);
            self.best_in_tree(arms, rng)
        } else {
            self.best_by_scan(arms, rng)
        };
        self.note_selection(arms, chosen);
        chosen
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        if !self.uses_trees(arms) {
            return SelectOnly(self).select_many(arms, count, rng);
        }
        self.prepare_trees(arms);
        let mut chosen = Vec::with_capacity(count);
        for _ in 0..count {
            let arm = self.best_in_tree(arms, rng);
            self.trees.set_aside(arm);
            chosen.push(arm);
        }
        self.trees.revised::<R>(&chosen, arms.posteriors());
        for &arm in &chosen {
            self.note_selection(arms, arm);
        }
        chosen
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let plays = level(&self.rule, Clock::of(arms));
        let (exploration, share) = (R::exploration(plays), self.lost.even_share(arms));
        Some(arms.chances_among_by(|arm, posterior| {
            let Some(counts) = counts::<R>(posterior, self.lost.expected(arms, arm), share) else {
                return PASSED_OVER;
            };
            // A choice by the trees goes by the lower of the index and its stored bound.
            let bound = self
                .uses_trees(arms)
                .then(|| self.trees.peek(arm, plays))
                .flatten();
            let known = bound
                .filter(|_| arms.in_flight(arm) == 0)
                .or_else(|| self.cache.peek(arm, counts, exploration));
            let index = known.unwrap_or_else(|| R::index(counts, exploration));
            bound.map_or(index, |bound| index.min(bound))
        }))
    }

    #[inline]
    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.revision += 1;
        self.trees.updated::<R>(arm, posterior);
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.revision += 1;
        self.trees.revised::<R>(arms, posteriors);
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        self.revision += 1;
        self.lost.changed(change, arms);
        self.trees.changed::<R>(change, posteriors);
        if change == Change::Started {
            self.revision = 1;
            match arms {
                ..=SMALL => self.cache.resize(arms),
                _ => self.trees.reserve(arms),
            }
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(self.rule.config())
    }

    fn save(&self) -> Memory {
        self.lost.save()
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        self.lost.load(memory, posteriors.len())
    }
}

/// Reaches the default `select_many`, which selects again and again among the arms that are left.
struct SelectOnly<'a, P>(&'a mut P);

impl<P: Policy> Policy for SelectOnly<'_, P> {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        self.0.select(arms, rng)
    }
}

#[cfg(test)]
impl<R: IndexRule> IndexPolicy<R> {
    /// Every arm's index by the definition, with no tree and no cache.
    pub(super) fn plain_indices(&self, arms: &Arms) -> Vec<f64> {
        let plays = level(&self.rule, Clock::of(arms));
        let share = self.lost.even_share(arms);
        let index = |(arm, posterior)| {
            let counts = counts::<R>(posterior, self.lost.expected(arms, arm), share);
            counts.map_or(PASSED_OVER, |counts| {
                R::index(counts, R::exploration(plays))
            })
        };
        arms.unfiltered().iter().map(index).collect()
    }
}
