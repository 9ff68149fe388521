//! One run of neighbouring arms, with a sampler and a threshold of its own. `sharded.rs` says how
//! shards work together. The `arms` passed here are the shard's own.
//!
//! A shard bounds all its proposals with one variate, by making its hits in a special order. Each
//! hit's proposal uses an exponential variate E, so its *mark* exp(−E) is uniform from 0 to 1. On a
//! line of length L, the marks of the hits then form a Poisson process of rate L, and the hits'
//! places are uniform and independent of them. So the marks can be drawn first, from the smallest
//! up. The smallest gives the largest E, and the rest are drawn only if that one could matter.

use rand::RngExt;

use super::cost::HIT_COST;
use super::plain::Draw;
use super::ranking::Ranking;
use super::sampler::{MAX_THINNED_MASS, Sampler};
use super::threshold;
use super::upkeep::Upkeep;
use crate::math::{Beta, Odds, Variates};
use crate::rng::Generator;

#[derive(Clone, Copy, Debug)]
struct Hit {
    arm: u16,
    /// Where it is on the line.
    point: f64,
    mark: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Shard {
    /// The position of its first arm among all arms.
    start: usize,
    sampler: Sampler,
    /// Whether the sampler is in use. If not, it is not kept up to date, and every arm is drawn.
    active: bool,
    /// At most the decay of any thinned arm, so no proposal is more than E / `min_decay` above the
    /// threshold.
    min_decay: f64,
    /// The smallest mark in the current selection. If it is 1 or more, there is no hit.
    first_mark: f64,
    /// The hits of the current selection that were tested and accepted, in order of arm.
    hits: Vec<Hit>,
    pub upkeep: Upkeep,
}

impl Shard {
    /// A shard with room for `arms` arms, and with no sampler until it is rebuilt.
    pub fn new(start: usize, arms: usize) -> Self {
        Self {
            start,
            sampler: Sampler::with_capacity(arms),
            active: false,
            min_decay: f64::INFINITY,
            first_mark: 1.0,
            // Far more than it meets in the choice of one arm.
            hits: Vec::with_capacity(arms.min(256)),
            upkeep: Upkeep::new(),
        }
    }

    /// The sampler, if it is in use.
    #[inline]
    pub fn sampler(&self) -> Option<&Sampler> {
        self.active.then_some(&self.sampler)
    }

    /// Offers a draw for each direct arm.
    #[inline(always)]
    pub fn draw_direct(&mut self, arms: &[Beta], ranking: &mut Ranking, rng: &mut Generator) {
        if !self.active {
            self.upkeep.note_selection(arms.len() as f64);
            return ranking.draw((self.start..).zip(arms.iter().copied()), rng);
        }
        self.upkeep.note_selection(self.sampler.work());
        if !self.sampler.direct.is_empty() {
            let direct = self.sampler.direct_arms();
            ranking.draw(direct.map(|arm| (self.start + arm, arms[arm])), rng);
        }
    }

    /// Draws the smallest mark, and returns log-odds that no proposal exceeds.
    #[inline(always)]
    pub fn draw_ceiling(&mut self, variates: &Variates, rng: &mut Generator) -> f64 {
        let length = self.sampler.process.length();
        self.hits.clear();
        if !self.active || length == 0.0 {
            return f64::NEG_INFINITY;
        }
        self.first_mark = variates.exponential(rng) / length;
        self.sampler.threshold.logit - self.first_mark.ln() / self.min_decay
    }

    /// Offers the thinned arms' draws that are above both the threshold and the log-odds `cutoff`.
    pub fn test_hits(
        &mut self,
        arms: &[Beta],
        cutoff: f64,
        ranking: &mut Ranking,
        rng: &mut Generator,
    ) {
        let (sampler, variates) = (&self.sampler, Variates::get());
        let (length, mut mark) = (sampler.process.length(), self.first_mark);
        while mark < 1.0 {
            let point = length * rng.random::<f64>();
            // A position that has been vacated has no shapes.
            let owner = sampler
                .process
                .owner(point)
                .filter(|&arm| usize::from(arm) < arms.len());
            self.hits.extend(owner.map(|arm| Hit { arm, point, mark }));
            mark += variates.exponential(rng) / length;
        }
        // An arm that is hit twice still has only one draw. The hit that counts is the first along
        // the line: places are independent of marks, so its mark is still uniform. The first in the
        // list would not do, as that one has the smallest mark.
        self.hits
            .sort_unstable_by_key(|hit| (hit.arm, hit.point.to_bits()));
        self.hits.dedup_by_key(|hit| hit.arm);

        let threshold = sampler.threshold.logit;
        let lead = (cutoff - threshold).max(0.0);
        self.hits.retain(|hit| {
            let (arm, exponential) = (usize::from(hit.arm), -hit.mark.ln());
            // This test comes first because it reads nothing from memory.
            if exponential / self.min_decay <= lead {
                return false;
            }
            let offset = exponential / arms[arm].decay(&sampler.threshold);
            let accepted = offset > lead && sampler.accepts(arm, arms[arm], offset, rng);
            if accepted {
                let (arm, value) = (self.start + arm, Odds::from_logit(threshold + offset));
                ranking.offer(Draw { arm, value });
            }
            accepted
        });
    }

    /// Offers the thinned arms' draws that are at or below the threshold.
    ///
    /// It is called only if the cutoff is no higher than the threshold. The cutoff never falls, so
    /// every hit was tested, and `hits` has exactly the thinned arms that drew above the threshold.
    /// If `test_hits` was skipped, then ceiling ≤ cutoff ≤ threshold, and so there was no hit.
    #[cold]
    pub fn fall_back(&mut self, arms: &[Beta], ranking: &mut Ranking, rng: &mut Generator) {
        let mut accepted = self.hits.iter().map(|hit| hit.arm).peekable();
        let above = |arm| accepted.next_if_eq(&(arm as u16)).is_some();
        let offer = |Draw { arm, value }| {
            let arm = self.start + arm;
            ranking.offer(Draw { arm, value });
        };
        let prepared = arms.iter().map(|shapes| shapes.prepared());
        self.sampler.draw_below(prepared, above, offer, rng);
        self.upkeep.note_fallback(arms.len());
    }

    /// Follows one position from shapes `old` to `new`. `None` means that the position is vacant.
    #[inline]
    pub fn replace(&mut self, arm: usize, old: Option<Beta>, new: Option<Beta>) {
        if !self.active {
            return;
        }
        self.upkeep.mass -= old.map_or(0.0, |old| self.mass_of(arm, old));
        match (old, new) {
            (Some(old), Some(new)) => _ = self.sampler.update(arm, old, new),
            (None, Some(new)) => self.sampler.set_shapes(arm, new),
            (_, None) => self.sampler.vacate(arm),
        }
        new.inspect(|&new| self.include(arm, new));
    }

    /// Reads what [`Self::replace`] will, so that it is in the processor's cache by then.
    #[inline]
    pub fn prefetch(&self, arm: usize) {
        std::hint::black_box(
            self.sampler
                .states
                .get(arm)
                .map(|state| (state.density, state.slots)),
        );
    }

    /// Builds the sampler so that at least `quota` draws are expected above the threshold, and at
    /// most about `most`. `trial` is scratch space.
    #[cold]
    pub fn rebuild(
        &mut self,
        arms: &[Beta],
        (quota, most): (f64, f64),
        trial: &mut Ranking,
        rng: &mut Generator,
    ) {
        let target = self.upkeep.plan(quota, most, arms.len());
        // Rounding up to whole slots, and the envelopes' slack, make about 1.5 hits for each draw.
        // The ceiling costs about one more draw.
        let expected_work = 1.5 * HIT_COST * target + 1.0;
        if expected_work >= arms.len() as f64 {
            self.active = false;
            return self.upkeep.start_without_sampler(arms.len());
        }
        // The draw that comes in place `target` is near the threshold, however the arms have moved.
        // These trial draws are then discarded, so they cannot bias the selection.
        trial.reset(target.ceil() as usize);
        trial.draw(arms.iter().copied().enumerate(), rng);
        let logit = threshold::for_count(arms, target, trial.cutoff().logit());
        self.build(arms, logit);
        // Work beyond twice the expected shows that the search ended far too low. It counts as
        // waste, and so brings on another rebuild.
        let work = self.sampler.work().min(2.0 * expected_work);
        self.upkeep.start(arms.len(), work);
    }

    fn build(&mut self, arms: &[Beta], logit: f64) {
        self.sampler.build(arms, logit);
        (self.active, self.min_decay, self.upkeep.mass) = (true, f64::INFINITY, 0.0);
        for (arm, &shapes) in arms.iter().enumerate() {
            self.include(arm, shapes);
        }
    }

    /// Counts an arm that the sampler has just taken in toward the shard's mass and least decay.
    #[inline]
    fn include(&mut self, arm: usize, shapes: Beta) {
        self.upkeep.mass += self.mass_of(arm, shapes);
        if self.sampler.states[arm].direct.is_none() {
            self.min_decay = self.min_decay.min(shapes.decay(&self.sampler.threshold));
        }
    }

    /// About how likely an arm is to draw above the threshold. A direct arm's density is not known,
    /// so it counts as the mass at which an arm becomes direct.
    #[inline]
    fn mass_of(&self, arm: usize, shapes: Beta) -> f64 {
        match self.sampler.states[arm].direct {
            Some(_) => MAX_THINNED_MASS,
            None => self.sampler.envelope(arm, shapes).mass_above(),
        }
    }

    #[cfg(test)]
    pub fn min_decay(&self) -> f64 {
        self.min_decay
    }

    /// Uses a sampler with this threshold from now on, however poor it is.
    #[cfg(test)]
    pub fn force(&mut self, arms: &[Beta], logit: f64) {
        self.build(arms, logit);
        self.upkeep = Upkeep::never_due();
    }
}
