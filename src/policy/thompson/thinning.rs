//! Finding the highest of one draw for each arm, while making only a few of the draws.
//!
//! Each arm's draw is revealed in two stages, independently of the others:
//!
//! 1. A hot arm is drawn. A cold arm is hit with probability `cover`, and then proposes a point
//!    from its envelope and keeps it with probability density / (cover × proposal density). So it
//!    keeps a point at x with exactly its own density at x, and keeps none exactly when its draw
//!    is at or below the threshold.
//! 2. Those lower draws matter only if too few values have cleared the threshold. Then each cold
//!    arm that kept nothing is drawn, conditioned on being at or below it. What stage 1 revealed
//!    stands: starting afresh would bias the choice.
//!
//! Two things are left unrevealed because they cannot change the winner: whether a proposal below
//! the best value so far is kept, and how far a lone hot arm is above the threshold when no cold
//! arm is hit. That arm's own envelope, on the lower side, tells whether it is above at all.

use rand::RngExt;

use super::plain::{self, Draw};
use super::sampler::{MAX_THINNED_MASS, Sampler, rate_for};
use crate::math::{Beta, Odds, Variates};
use crate::rng::Generator;

/// What stage 1 found.
pub(super) enum Found {
    /// This arm is above the threshold, and above all others.
    Winner(usize),
    /// No arm is above the threshold. This is the best of the hot ones.
    Below(Draw),
}

impl Sampler {
    /// Stage 1, for the single best arm.
    #[inline(always)]
    pub fn best_above(&mut self, arms: &[Beta], rng: &mut Generator) -> Found {
        let first_hit = Variates::get().exponential(rng);
        if let [lone] = self.direct[..] {
            let arm = lone as usize;
            let (density, rise) = (self.states[arm].density, -arms[arm].decay(&self.threshold));
            // If it is positive, this is a fresh exponential variate.
            let spare = first_hit - self.process.rate();
            if spare >= 0.0 && density < MAX_THINNED_MASS * rise {
                if spare * rise >= density * rate_for(MAX_THINNED_MASS) / MAX_THINNED_MASS {
                    return Found::Winner(arm);
                }
                return self.lone_arm(arm, arms[arm], density / rise, spare, rng);
            }
        }
        self.contest(arms, first_hit, rng)
    }

    /// Stage 2, for the single best arm.
    #[cold]
    pub fn best_below(&self, best_direct: Draw, arms: &[Beta], rng: &mut Generator) -> Draw {
        let thinned = (0..arms.len()).filter(|&arm| !self.states[arm].direct);
        thinned
            .map(|arm| self.draw_below(arm, arms, rng))
            .fold(best_direct, Draw::max)
    }

    /// Stage 1 in full: every hot draw, and then every kept point, in order of arm.
    pub fn all_above(&mut self, arms: &[Beta], rng: &mut Generator) -> Vec<Draw> {
        let variates = Variates::get();
        self.process
            .sample(variates.exponential(rng), &mut self.hits, variates, rng);
        self.hits.sort_unstable();
        self.hits.dedup();
        let mut draws = Vec::with_capacity(self.direct.len() + self.hits.len());
        draws.extend(plain::draws(arms, self.direct_arms(), rng));
        for arm in self.hits.iter().map(|&arm| arm as usize) {
            let Some(&shapes) = arms.get(arm) else { break };
            let offset = variates.exponential(rng) / shapes.decay(&self.threshold);
            if self.accepts(arm, shapes, offset, rng.random()) {
                let value = Odds::from_logit(self.threshold.logit + offset);
                draws.push(Draw { arm, value });
            }
        }
        draws
    }

    /// Stage 2 in full: completes what [`Self::all_above`] gave to one draw for each arm.
    #[cold]
    pub fn add_below(&self, draws: &mut Vec<Draw>, arms: &[Beta], rng: &mut Generator) {
        let kept = self.direct.len()..draws.len();
        for arm in (0..arms.len()).filter(|&arm| !self.states[arm].direct) {
            if draws[kept.clone()]
                .binary_search_by_key(&arm, |drawn| drawn.arm)
                .is_err()
            {
                draws.push(self.draw_below(arm, arms, rng));
            }
        }
    }

    #[inline(never)]
    fn contest(&mut self, arms: &[Beta], first_hit: f64, rng: &mut Generator) -> Found {
        let (variates, mut local) = (Variates::get(), rng.clone());
        let direct = plain::best(arms, self.direct_arms(), &mut local);
        self.process
            .sample(first_hit, &mut self.hits, variates, &mut local);

        // The winner so far, and how far above the threshold it is.
        let (mut winner, mut lead) = (
            (direct.value > self.threshold_odds).then_some(direct.arm),
            0.0,
        );
        if winner.is_some() && !self.hits.is_empty() {
            lead = direct.value.logit() - self.threshold.logit;
        }
        for (order, &hit) in self.hits.iter().enumerate() {
            let arm = hit as usize;
            let Some(&shapes) = arms.get(arm) else {
                continue;
            };
            let (reach, decay) = (
                variates.exponential(&mut local),
                shapes.decay(&self.threshold),
            );
            if reach > lead * decay
                && self.accepts(arm, shapes, reach / decay, local.random())
                // Only an arm's first hit counts.
                && !self.hits[..order].contains(&hit)
            {
                (winner, lead) = (Some(arm), reach / decay);
            }
        }
        *rng = local;
        winner.map_or(Found::Below(direct), Found::Winner)
    }

    /// Hits the lone hot arm's lower envelope with probability `mass`, using the variate `spare`.
    #[cold]
    fn lone_arm(
        &self,
        arm: usize,
        shapes: Beta,
        mass: f64,
        spare: f64,
        rng: &mut Generator,
    ) -> Found {
        let offset = Variates::get().exponential(rng) / shapes.decay(&self.threshold);
        if (-spare).exp() > 1.0 - mass
            && self
                .envelope(arm, shapes)
                .accepts(offset, mass, rng.random())
        {
            let value = Odds::from_logit(self.threshold.logit + offset);
            return Found::Below(Draw { arm, value });
        }
        Found::Winner(arm)
    }

    /// An arm that has turned hot may still own slots, and hits on those mean nothing.
    #[inline(always)]
    fn accepts(&self, arm: usize, shapes: Beta, offset: f64, uniform: f64) -> bool {
        let state = &self.states[arm];
        !state.direct
            && self
                .envelope(arm, shapes)
                .accepts(offset, state.hit_probability, uniform)
    }

    /// A cold arm is below the threshold at least 65% of the time, so this is quick.
    #[inline]
    fn draw_below(&self, arm: usize, arms: &[Beta], rng: &mut Generator) -> Draw {
        loop {
            let value = arms[arm].draw(Variates::get(), rng);
            if value <= self.threshold_odds {
                return Draw { arm, value };
            }
        }
    }

    #[inline]
    fn direct_arms(&self) -> impl Iterator<Item = usize> {
        self.direct.iter().map(|&arm| arm as usize)
    }
}
