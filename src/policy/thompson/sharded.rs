//! Finds the best few of any number of arms, with the arms split into shards so that no call has
//! to visit them all.
//!
//! # Why it is exact
//!
//! The argument of `thinning.rs` holds arm by arm, so each [`Shard`] may have its own threshold.
//! All draws that are revealed go into one [`Ranking`], and a draw may stay hidden if it is known
//! to be below the ranking's cutoff, which never falls.
//!
//! 1. Every shard draws its direct arms, and a *ceiling* for its thinned arms' proposals, without
//!    reading any of those arms from memory.
//! 2. Shards test their hits, highest ceiling first, until the cutoff is above the ceilings left.
//! 3. A shard's draws that are still hidden are at or below its threshold, so it falls back only if
//!    the cutoff is no higher.
//!
//! # Why a slow call is rare
//!
//! After the first, a selection rebuilds at most one shard. And every shard, however poor its arms,
//! keeps its threshold low enough to expect a *quota* of draws above it. For m shards to fall back
//! in the choice of one arm, the m with the highest thresholds must each have had no draw above its
//! own. With a quota of 0.6 that has a probability of about exp(−0.6 m), so a fallback of 30
//! shards, half a million arms, comes about once in 10⁸ selections. This holds even just after the
//! leader is removed, since the other shards never relied on it.
//!
//! Two kinds of call can still visit every arm. A ranking that is longer than any recent one
//! rebuilds all shards. And if the arms of all shards fall at once, as when history is imported for
//! each, the shards are short of their quotas and fall back until they have been rebuilt in turn.

use super::ranking::Ranking;
use super::shard::Shard;
use super::thinning::higher;
use crate::math::{Beta, Variates};
use crate::rng::Generator;

/// A shard has 2¹⁴ arms, which take a millisecond or two to rebuild.
pub(super) const SHARD_BITS: u32 = 14;
/// The least quota of a full shard, when one arm is chosen.
const MIN_QUOTA: f64 = 0.6;
/// This many depleted shards are left alone. A bandit hands a learned prior to its arms in order of
/// position, which depletes one shard after another, and a rebuild in the middle would be wasted.
const MAX_DEPLETED: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Sharded {
    /// Shard s holds the positions whose bits above the lowest `bits` are s.
    shards: Vec<Shard>,
    bits: u32,
    /// The longest ranking that the thresholds are set for.
    count: usize,
    /// The longest asked for since the first shard was last rebuilt.
    recent_count: usize,
    /// The shard to rebuild at the next selection.
    due: Option<usize>,
    /// Whether every shard must be built first.
    unbuilt: bool,
    /// Scratch space for a selection: the ceilings of the shards that are not yet tested.
    ceilings: Vec<f64>,
    ranking: Ranking,
}

impl Sharded {
    /// For `arms` arms, in shards of 2^`bits`.
    pub fn new(arms: usize, bits: u32) -> Self {
        let shard = |start| Shard::new(start, arms.min(1 << bits));
        let shards: Vec<_> = (0..arms).step_by(1 << bits).map(shard).collect();
        Self {
            ceilings: Vec::with_capacity(shards.len()),
            // Room enough that a rebuild, which ranks about one draw for each shard and a few dozen
            // at the least, does not allocate.
            ranking: Ranking::new(32 + shards.len()),
            shards,
            bits,
            count: 1,
            recent_count: 1,
            due: None,
            unbuilt: true,
        }
    }

    /// The best `count` of one draw for each arm. `count` is from 1 to the number of arms.
    pub fn top(&mut self, arms: &[Beta], count: usize, rng: &mut Generator) -> &mut Ranking {
        self.maintain(arms, count, rng);
        self.ranking.reset(count);
        self.draw_ceilings(arms, rng);
        self.test_hits(arms, rng);
        self.fall_back(arms, rng);
        &mut self.ranking
    }

    /// Follows one position from shapes `old` to `new`. `None` means that the position is vacant,
    /// which only the last can become or cease to be.
    #[inline]
    pub fn replace(&mut self, arm: usize, old: Option<Beta>, new: Option<Beta>) {
        let (shard, within) = (arm >> self.bits, arm & ((1 << self.bits) - 1));
        if shard == self.shards.len() {
            self.shards.push(Shard::new(arm, 1 << self.bits));
        }
        self.shards[shard].replace(within, old, new);
        if new.is_none() && within == 0 {
            self.shards.pop();
            self.due = None;
        }
    }

    /// Reads what [`Self::replace`] will for this arm.
    #[inline]
    pub fn prefetch(&self, arm: usize) {
        if let Some(shard) = self.shards.get(arm >> self.bits) {
            shard.prefetch(arm & ((1 << self.bits) - 1));
        }
    }

    /// The arms of one shard.
    fn arms_of<'a>(&self, shard: usize, arms: &'a [Beta]) -> &'a [Beta] {
        &arms[shard << self.bits..arms.len().min((shard + 1) << self.bits)]
    }

    /// Does the rebuilding that is due before a selection of `count` arms.
    fn maintain(&mut self, arms: &[Beta], count: usize, rng: &mut Generator) {
        // Thresholds for a long ranking serve a shorter one, but not the other way round.
        self.recent_count = self.recent_count.max(count);
        if self.unbuilt || count > self.count {
            // Rounding up a count that has grown keeps a slowly rising one from rebuilding often.
            let grown = if self.unbuilt { 0 } else { self.count * 5 / 4 };
            (self.count, self.unbuilt, self.due) = (count.max(grown), false, None);
            (0..self.shards.len()).for_each(|shard| self.rebuild(shard, arms, rng));
        } else if let Some(shard) = self.due.take() {
            // Whenever the first shard is rebuilt, the count falls to the longest ranking that was
            // asked for since its last rebuild.
            if shard == 0 {
                self.count = std::mem::replace(&mut self.recent_count, count);
            }
            self.rebuild(shard, arms, rng);
        }
    }

    fn rebuild(&mut self, shard: usize, arms: &[Beta], rng: &mut Generator) {
        let own = self.arms_of(shard, arms);
        // With K arms, fewer than `count` draws should clear the thresholds about once in K
        // selections, so that fallbacks add about one draw to each. In a very large bandit the
        // least quota makes that rarer still.
        let size = arms.len() as f64;
        let log_rarity = size
            .ln_1p()
            .max(MIN_QUOTA * size / f64::from(1 << self.bits));
        let total = poisson_mean(self.count, log_rarity);
        // At the most, this shard alone supplies a little more than all the quotas together.
        let (quota, most) = (total * own.len() as f64 / size, 1.25 * total);
        self.shards[shard].rebuild(own, (quota, most), &mut self.ranking, rng);
    }

    /// Step 1.
    fn draw_ceilings(&mut self, arms: &[Beta], rng: &mut Generator) {
        let variates = Variates::get();
        self.ceilings.clear();
        for (shard, own) in self.shards.iter_mut().zip(arms.chunks(1 << self.bits)) {
            shard.draw_direct(own, &mut self.ranking, rng);
            self.ceilings.push(shard.draw_ceiling(variates, rng));
        }
    }

    /// Step 2. Few shards are tested, so picking out the highest each time beats sorting them.
    fn test_hits(&mut self, arms: &[Beta], rng: &mut Generator) {
        loop {
            let cutoff = self.ranking.cutoff().logit();
            let ceilings = self.ceilings.iter().copied().enumerate();
            let (shard, ceiling) = ceilings.fold((0, cutoff), higher);
            if ceiling <= cutoff {
                return;
            }
            self.ceilings[shard] = f64::NEG_INFINITY;
            let own = self.arms_of(shard, arms);
            self.shards[shard].test_hits(own, cutoff, &mut self.ranking, rng);
        }
    }

    /// Step 3. It also picks the next shard to rebuild.
    fn fall_back(&mut self, arms: &[Beta], rng: &mut Generator) {
        let mut cutoff = self.ranking.cutoff();
        // The most overdue shard goes first, so that none waits for ever.
        let (mut depleted, mut most_overdue) = (0, 0.0);
        let chunks = self.shards.iter_mut().zip(arms.chunks(1 << self.bits));
        for (number, (shard, own)) in chunks.enumerate() {
            if shard
                .sampler()
                .is_some_and(|sampler| cutoff <= sampler.threshold_odds)
            {
                shard.fall_back(own, &mut self.ranking, rng);
                cutoff = self.ranking.cutoff();
            }
            if shard.upkeep.overdue() >= most_overdue {
                (self.due, most_overdue) = (Some(number), shard.upkeep.overdue());
            }
            depleted += usize::from(shard.upkeep.is_depleted());
        }
        if depleted > MAX_DEPLETED {
            let records = self.shards.iter().map(|shard| &shard.upkeep).enumerate();
            let depleted = records.filter(|(_, upkeep)| upkeep.is_depleted());
            let emptiest = depleted.min_by(|a, b| a.1.mass_left().total_cmp(&b.1.mass_left()));
            self.due = emptiest.map(|(number, _)| number);
        }
    }

    #[cfg(test)]
    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    /// Uses samplers with these thresholds from now on, however poor they are.
    #[cfg(test)]
    pub fn force(&mut self, arms: &[Beta], mut logit: impl FnMut(usize) -> f64) {
        let chunks = self.shards.iter_mut().zip(arms.chunks(1 << self.bits));
        for (number, (shard, own)) in chunks.enumerate() {
            shard.force(own, logit(number));
        }
        (self.count, self.recent_count) = (arms.len(), arms.len());
        (self.unbuilt, self.due) = (false, None);
    }
}

/// The mean that a Poisson count needs, to be below `count` with a probability of at most about
/// exp(−`log_rarity`). It inverts Chernoff's bound on the lower tail, and is exact for a count of
/// 1.
fn poisson_mean(count: usize, log_rarity: f64) -> f64 {
    let others = (count - 1) as f64;
    others + log_rarity + (2.0 * others * log_rarity).sqrt()
}
