//! The arm of highest index in a large bandit, without a scan.
//!
//! A tournament tree holds every arm's index at the present level of exploration. Two things would
//! make it stale.
//!
//! - **Plays in flight** rise without the policy's being told, but they only lower an index. So the
//!   tree holds upper bounds, and the arm at the top is checked before it is played. A bound is
//!   exact for an arm with nothing in flight, since it is stored again whenever that count falls.
//!   An index that is found by iteration can rise by its rounding error; the bound then stands.
//! - **A new level** changes every index. So when one is near, a second tree is built for it, a few
//!   arms at each selection, and the two swap when it comes.

use super::cache::IndexCache;
use super::rule::IndexRule;
use crate::policy::tournament::TournamentTree;
use crate::policy::{Arms, Change};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// The arms added to the second tree at one selection: under a millisecond's work.
pub(super) const ARMS_PER_STEP: usize = 1_024;
/// Many arms of a large bandit have equal counts, and share one computation of their index.
const SHARED_SLOTS: usize = 1_024;
/// The score of an arm that is passed over: below every index.
pub(super) const PASSED_OVER: f64 = -1.0;

/// The indices of the first `tree.len()` arms at one level.
#[derive(Clone, Debug, Default)]
struct Level {
    /// The rounded plays that set the level, or `None` if the tree is not in use.
    plays: Option<f64>,
    exploration: f64,
    tree: TournamentTree,
}

impl Level {
    fn start<R: IndexRule>(&mut self, plays: f64, arms: usize) {
        (self.plays, self.exploration) = (Some(plays), R::exploration(plays));
        self.tree.reset(arms);
    }

    fn extend_to<R: IndexRule>(
        &mut self,
        len: usize,
        cache: &mut IndexCache,
        counts: impl Fn(usize) -> (f64, f64),
    ) {
        let index = |arm| cache.get_shared::<R>(counts(arm), self.exploration);
        self.tree.extend_to(len, index);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct IndexTrees {
    /// The present level, and a neighbouring one.
    levels: [Level; 2],
    cache: IndexCache,
    /// The arms that were stored as passed over, and the even share that they exceeded.
    passed_over: Vec<usize>,
    even_share: u64,
}

impl IndexTrees {
    /// Makes `plays` the present level, and takes a step toward having the `nearby` one ready.
    #[inline]
    pub fn prepare<R: IndexRule>(
        &mut self,
        plays: f64,
        nearby: Option<f64>,
        arms: usize,
        counts: impl Fn(usize) -> (f64, f64),
    ) {
        let [present, other] = &mut self.levels;
        if present.plays != Some(plays) {
            if other.plays == Some(plays) {
                std::mem::swap(present, other);
            } else {
                present.start::<R>(plays, arms);
            }
            self.cache.resize(arms.min(SHARED_SLOTS));
            present.extend_to::<R>(arms, &mut self.cache, &counts);
        }
        let Some(nearby) = nearby else {
            other.plays = None;
            return;
        };
        if other.plays != Some(nearby) {
            other.start::<R>(nearby, arms);
        }
        let len = arms.min(other.tree.len() + ARMS_PER_STEP);
        other.extend_to::<R>(len, &mut self.cache, &counts);
    }

    /// Sets the even share of plays in flight. If it has grown, arms that were passed over get
    /// their bounds back. An arm can be listed twice, so they also do if the list gets long.
    #[inline]
    pub fn readmit<R: IndexRule>(&mut self, even_share: u64, posteriors: &[Posterior]) {
        if even_share > self.even_share || self.passed_over.len() > posteriors.len() {
            let passed_over = std::mem::take(&mut self.passed_over);
            self.revised::<R>(&passed_over, posteriors);
        }
        self.even_share = even_share;
    }

    /// An arm of highest index at the present level. `counts` is given an arm and the even share,
    /// and returns `None` if the arm is passed over.
    #[inline]
    pub fn best<R: IndexRule>(
        &mut self,
        arms: &Arms,
        rng: &mut Generator,
        counts: impl Fn(usize, u64) -> Option<(f64, f64)>,
    ) -> usize {
        let [present, _] = &mut self.levels;
        present.tree.pick_confirmed(rng, |arm, bound| {
            if arms.in_flight(arm) == 0 {
                return bound;
            }
            let Some(counts) = counts(arm, self.even_share) else {
                self.passed_over.push(arm);
                return PASSED_OVER;
            };
            self.cache.get_shared::<R>(counts, present.exploration)
        })
    }

    /// Ranks an arm below all others until it is updated or revised.
    pub fn set_aside(&mut self, arm: usize) {
        self.levels[0].tree.set(arm, f64::NEG_INFINITY);
    }

    /// The bound that the next choice at the level `plays` will start from, if it is stored.
    pub fn peek(&self, arm: usize, plays: f64) -> Option<f64> {
        let level = self
            .levels
            .iter()
            .find(|level| level.plays == Some(plays))?;
        let bound = (arm < level.tree.len()).then(|| level.tree.score(arm));
        bound.filter(|&bound| bound != PASSED_OVER)
    }

    /// Stores a new bound for the arm: its index with nothing in flight.
    #[inline]
    pub fn updated<R: IndexRule>(&mut self, arm: usize, posterior: &Posterior) {
        for level in self.levels.iter_mut().filter(|level| level.plays.is_some()) {
            let counts = R::counts(posterior, 0.0);
            let index = self.cache.get_shared::<R>(counts, level.exploration);
            level.tree.set(arm, index);
        }
    }

    /// [`updated`](Self::updated) for each of these arms that is still there.
    pub fn revised<R: IndexRule>(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        let counts = |arm: usize| R::counts(&posteriors[arm], 0.0);
        for level in self.levels.iter_mut().filter(|level| level.plays.is_some()) {
            let index = |arm| self.cache.get_shared::<R>(counts(arm), level.exploration);
            level.tree.set_each(arms, index);
        }
    }

    pub fn changed<R: IndexRule>(&mut self, change: Change, posteriors: &[Posterior]) {
        let (arms, counts) = (posteriors.len(), |arm: usize| {
            R::counts(&posteriors[arm], 0.0)
        });
        for level in self.levels.iter_mut().filter(|level| level.plays.is_some()) {
            let index = |arm| self.cache.get_shared::<R>(counts(arm), level.exploration);
            match change {
                Change::Started | Change::Faded => level.plays = None,
                Change::Added if level.tree.len() + 1 == arms => level.tree.extend_to(arms, index),
                // The tree is still being built, and will come to the new arm.
                Change::Added => {}
                Change::Removed(arm) => level.tree.swap_remove(arm, arms, index),
            }
        }
    }

    /// Allocates what a bandit of this size needs, so that its rounds allocate nothing.
    pub fn reserve(&mut self, arms: usize) {
        self.cache.resize(arms.min(SHARED_SLOTS));
        self.levels[0].tree.reset(arms);
    }
}
