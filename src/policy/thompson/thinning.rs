//! Finds the highest of one draw for each arm, while making only a few of the draws.
//!
//! # Why it is exact
//!
//! Think of every arm's draw as already made and hidden. It is revealed in two stages, each arm
//! independently of the others, and only as far as the winner depends on it.
//!
//! **Stage 1** reveals every draw above the threshold τ. A direct arm is simply drawn. A thinned
//! arm is hit by the Poisson process with its hit probability; if so it proposes a point above τ,
//! and [`Envelope::accepts`] keeps points with exactly the arm's density f. So the arm ends with a
//! point in dx with probability f(x) dx, and with no point with probability P(draw ≤ τ). "No point"
//! therefore *is* the event that its draw is at or below τ.
//!
//! **Stage 2**, the fallback, is needed only if no draw was above τ. Each thinned arm is then drawn
//! conditioned on being at or below τ, and the direct arms keep the values that they have. Drawing
//! everything afresh would be wrong: it would give the region above τ a second chance.
//!
//! Two things are left hidden, because they cannot change the winner: whether a proposal below the
//! best value so far is accepted, and the value of a lone direct arm that has no rival above τ.

use rand::RngExt;

use super::envelope::{Envelope, Separation};
use super::plain::{self, Draw};
use super::sampler::Sampler;
use crate::math::{Beta, Odds, Variates};
use crate::rng::Generator;

/// What stage 1 found.
pub(super) enum Found {
    /// This arm is above the threshold, and above all others.
    Winner(usize),
    /// No arm is above the threshold. This is the best of the direct ones.
    Below(Draw),
}

impl Sampler {
    /// Stage 1, for the single best arm. `hits` is scratch space.
    ///
    /// When one arm is far ahead, a single exponential variate E usually decides everything:
    ///
    /// 1. E is the first point of the Poisson process. If it is past the end of the line, no
    ///    thinned arm is hit, and so all of them are below the threshold.
    /// 2. Given that, the overshoot is a fresh exponential variate, by memorylessness. It decides
    ///    whether the lone direct arm is hit in the same way from *below*: the arm makes a proposal
    ///    under the threshold if the overshoot is less than −ln(1 − mass), which has probability
    ///    equal to the mass of its envelope. With no proposal it is above the threshold, and wins.
    /// 3. A cheap bound on that mass settles step 2 in most cases, and `test_lone_arm` in the rest.
    #[inline(always)]
    pub fn best_above(&self, arms: &[Beta], hits: &mut Vec<u16>, rng: &mut Generator) -> Found {
        let first_point = Variates::get().exponential(rng);
        if let [lone] = self.direct[..] {
            let (arm, overshoot) = (usize::from(lone), first_point - self.process.length());
            if overshoot >= 0.0
                && let Some(separation) = Separation::above(arms[arm], &self.threshold)
            {
                if separation.rules_out(overshoot) {
                    return Found::Winner(arm);
                }
                return self.test_lone_arm(arm, arms[arm], overshoot, rng);
            }
        }
        self.compare_all_above(arms, first_point, hits, rng)
    }

    /// Stage 2, for the single best arm.
    #[cold]
    pub fn best_below(&self, best_direct: Draw, arms: &[Beta], rng: &mut Generator) -> Draw {
        let mut best = best_direct;
        self.draw_below(arms, |_| false, |draw| best = best.higher(draw), rng);
        best
    }

    /// Stage 2: passes to `found` a draw at or below the threshold for each thinned arm, except
    /// those that stage 1 showed to be `above` it.
    #[inline(always)]
    pub fn draw_below(
        &self,
        arms: &[Beta],
        mut above: impl FnMut(usize) -> bool,
        mut found: impl FnMut(Draw),
        rng: &mut Generator,
    ) {
        let (variates, mut local) = (Variates::get(), rng.clone());
        for (arm, (shapes, state)) in arms.iter().zip(&self.states).enumerate() {
            if state.direct.is_some() || above(arm) {
                continue;
            }
            // A thinned arm has little mass above the threshold, so this seldom repeats.
            let value = loop {
                let value = shapes.draw(variates, &mut local);
                if value <= self.threshold_odds {
                    break value;
                }
            };
            found(Draw { arm, value });
        }
        *rng = local;
    }

    /// The direct arms, with their shapes.
    #[inline]
    pub fn direct_arms(&self, arms: &[Beta]) -> impl Iterator<Item = (usize, Beta)> {
        let positions = self.direct.iter().map(|&arm| usize::from(arm));
        positions.map(|arm| (arm, arms[arm]))
    }

    /// Stage 1 for an arm that has been hit, and that proposes a point by a fresh `exponential`
    /// variate. Returns how far its draw is above the threshold, in log-odds, if that is more than
    /// `lead`, which is not negative.
    #[inline(always)]
    pub fn propose(
        &self,
        arm: usize,
        shapes: Beta,
        exponential: f64,
        lead: f64,
        rng: &mut Generator,
    ) -> Option<f64> {
        let decay = shapes.decay(&self.threshold);
        if exponential <= lead * decay {
            return None;
        }
        // An arm that has become direct keeps its slots, but hits on them mean nothing.
        let (state, offset) = (&self.states[arm], exponential / decay);
        let envelope = self.envelope(arm, shapes);
        (state.direct.is_none() && envelope.accepts(offset, state.hit_probability, rng.random()))
            .then_some(offset)
    }

    /// Stage 1 without the shortcut for a lone direct arm.
    #[inline(never)]
    fn compare_all_above(
        &self,
        arms: &[Beta],
        first_point: f64,
        hits: &mut Vec<u16>,
        rng: &mut Generator,
    ) -> Found {
        let (variates, mut local) = (Variates::get(), rng.clone());
        let best_direct = plain::best(self.direct_arms(arms), &mut local);
        hits.clear();
        let hit = |slot, _: &mut _| hits.extend(self.process.owner(slot));
        self.process.sample(first_point, variates, &mut local, hit);

        // The winner so far, and how far above the threshold it is.
        let mut winner = (best_direct.value > self.threshold_odds).then_some(best_direct.arm);
        let mut lead = 0.0;
        if winner.is_some() && !hits.is_empty() {
            lead = best_direct.value.logit() - self.threshold.logit;
        }
        for (order, &hit) in hits.iter().enumerate() {
            let (arm, exponential) = (usize::from(hit), variates.exponential(&mut local));
            // A position that has been vacated has no shapes. An arm that is hit twice still has
            // only one draw, so its first hit alone counts.
            if let Some(&shapes) = arms.get(arm)
                && let Some(offset) = self.propose(arm, shapes, exponential, lead, &mut local)
                && !hits[..order].contains(&hit)
            {
                (winner, lead) = (Some(arm), offset);
            }
        }
        *rng = local;
        winner.map_or(Found::Below(best_direct), Found::Winner)
    }

    /// Step 2 of [`Self::best_above`], with the exact mass. The decay is negative here, so the
    /// proposal falls below the threshold.
    #[cold]
    fn test_lone_arm(
        &self,
        arm: usize,
        shapes: Beta,
        overshoot: f64,
        rng: &mut Generator,
    ) -> Found {
        let threshold = &self.threshold;
        let (density, decay) = (shapes.density(threshold), shapes.decay(threshold));
        let mass = density / -decay;
        if overshoot < -(-mass).ln_1p() {
            let envelope = Envelope {
                shapes,
                threshold,
                density,
            };
            let offset = Variates::get().exponential(rng) / decay;
            if envelope.accepts(offset, mass, rng.random()) {
                let value = Odds::from_logit(threshold.logit + offset);
                return Found::Below(Draw { arm, value });
            }
        }
        Found::Winner(arm)
    }
}
