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
//! therefore *is* the event that its draw is at or below τ. Of an arm that is hit twice, only the
//! first hit along the line counts. That choice does not look at the proposals, so the one that
//! counts still has the envelope's shape.
//!
//! **Stage 2**, the fallback, is needed only if no draw was above τ. Each thinned arm is then drawn
//! conditioned on being at or below τ, and the direct arms keep the values that they have. Drawing
//! everything afresh would be wrong: it would give the region above τ a second chance.
//!
//! Two things are left hidden, because they cannot change the winner: whether a proposal below the
//! winning value is accepted, and the value of a lone direct arm that has no rival above τ.

use std::hint::select_unpredictable;

use rand::RngExt;

use super::envelope::{Envelope, Separation};
use super::plain::{self, Draw};
use super::sampler::Sampler;
use crate::math::{Beta, Odds, PreparedBeta, Variates};
use crate::rng::Generator;

/// What stage 1 found.
pub(super) enum Found {
    /// This arm is above the threshold, and above all others.
    Winner(usize),
    /// No arm is above the threshold. This is the best of the direct ones.
    Below(Draw),
}

/// The point that an arm proposes when it is hit, in log-odds above the threshold.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(2))] // Padding would be a twentieth of a small bandit's memory.
pub(super) struct Proposal {
    owner: u16,
    offset: f64,
}

impl Sampler {
    /// Stage 1 when one arm is far ahead, from the single exponential variate `first_point`. It
    /// gives `None` if it does not apply, and [`Self::best_above`] must then go on from that same
    /// variate, since what has been seen of it is part of the selection.
    ///
    /// 1. The variate is the first point of the Poisson process. If it is past the end of the line,
    ///    no thinned arm is hit, and so all of them are below the threshold.
    /// 2. Given that, the overshoot is a fresh exponential variate, by memorylessness. It decides
    ///    whether the lone direct arm is hit in the same way from *below*: the arm makes a proposal
    ///    under the threshold if the overshoot is less than −ln(1 − mass), which has probability
    ///    equal to the mass of its envelope. With no proposal it is above the threshold, and wins.
    /// 3. A cheap bound on that mass settles step 2 in most cases, and `test_lone_arm` in the rest.
    #[inline(always)]
    pub fn lone_leader(
        &self,
        arms: &[Beta],
        first_point: f64,
        rng: &mut Generator,
    ) -> Option<Found> {
        let overshoot = first_point - self.process.length();
        let arm = match self.direct[..] {
            [lone] if overshoot >= 0.0 => usize::from(lone),
            _ => return None,
        };
        Some(
            if Separation::above(arms[arm], &self.threshold)?.rules_out_proposal(overshoot) {
                Found::Winner(arm)
            } else {
                self.test_lone_arm(arm, arms[arm], overshoot, rng)
            },
        )
    }

    /// Stage 1, for the single best arm. `prepared` has the same arms as `arms`, and `proposals` is
    /// scratch space.
    #[inline(always)]
    pub fn best_above(
        &self,
        (arms, prepared): (&[Beta], &[PreparedBeta]),
        first_point: f64,
        proposals: &mut Vec<Proposal>,
        rng: &mut Generator,
    ) -> Found {
        let mut highest = self.propose(arms, first_point, proposals, rng);
        let direct = self.direct_arms().map(|arm| (arm, &prepared[arm]));
        let mut best = plain::best(direct, rng);
        // A proposal that is no further than this above the threshold cannot win.
        let lead = best.value.lead_over(self.threshold_odds);

        // The proposals are tested from the highest down, so the first to be accepted is their
        // best.
        while highest.1 > lead {
            let (place, offset) = highest;
            let owner = proposals[place].owner;
            let arm = usize::from(owner);
            // An arm that is hit twice still has only one draw, so its first hit alone counts.
            if self.accepts(arm, arms[arm], offset, rng) && is_first(owner, &proposals[..place]) {
                if best.value <= self.threshold_odds {
                    return Found::Winner(arm);
                }
                let value = Odds::from_logit(self.threshold.logit + offset);
                best = best.higher(Draw { arm, value });
                break;
            }
            proposals[place].offset = 0.0;
            let offsets = proposals.iter().map(|proposal| proposal.offset);
            highest = offsets.enumerate().fold((0, 0.0), higher);
        }
        if best.value > self.threshold_odds {
            Found::Winner(best.arm)
        } else {
            Found::Below(best)
        }
    }

    /// Stage 2, for the single best arm.
    #[cold]
    pub fn best_below(
        &self,
        best_direct: Draw,
        arms: &[PreparedBeta],
        rng: &mut Generator,
    ) -> Draw {
        let mut best = best_direct;
        let found = |draw| best = best.higher(draw);
        self.draw_below(arms.iter().copied(), |_| false, found, rng);
        best
    }

    /// Stage 2: passes to `found` a draw at or below the threshold for each thinned arm, except
    /// those that stage 1 showed to be `above` it.
    #[inline(always)]
    pub fn draw_below(
        &self,
        arms: impl Iterator<Item = PreparedBeta>,
        mut above: impl FnMut(usize) -> bool,
        mut found: impl FnMut(Draw),
        rng: &mut Generator,
    ) {
        let (variates, mut local) = (Variates::get(), rng.clone());
        for (arm, (beta, state)) in arms.zip(&self.states).enumerate() {
            if state.direct.is_some() || above(arm) {
                continue;
            }
            // A thinned arm has little mass above the threshold, so this seldom repeats.
            let value = loop {
                let value = beta.draw(variates, &mut local);
                if value <= self.threshold_odds {
                    break value;
                }
            };
            found(Draw { arm, value });
        }
        *rng = local;
    }

    /// The positions of the direct arms.
    #[inline]
    pub fn direct_arms(&self) -> impl Iterator<Item = usize> {
        self.direct.iter().map(|&arm| usize::from(arm))
    }

    /// Whether an arm that was hit accepts its proposal, `offset` above the threshold. An arm that
    /// has become direct keeps its slots, but hits on them mean nothing.
    #[inline(always)]
    pub fn accepts(&self, arm: usize, shapes: Beta, offset: f64, rng: &mut Generator) -> bool {
        let (state, envelope) = (&self.states[arm], self.envelope(arm, shapes));
        state.direct.is_none() && envelope.accepts(offset, state.hit_probability, rng.random())
    }

    /// Fills `proposals` with one for each hit. Returns the place and the offset of the highest, or
    /// an offset of 0 if there is none.
    #[inline(always)]
    fn propose(
        &self,
        arms: &[Beta],
        first_point: f64,
        proposals: &mut Vec<Proposal>,
        rng: &mut Generator,
    ) -> (usize, f64) {
        let (variates, mut local, mut highest) = (Variates::get(), rng.clone(), (0, 0.0));
        proposals.clear();
        let mut point = first_point;
        while point < self.process.length() {
            // A position that has been vacated has no shapes. An arm's later hits never count, and
            // dropping them from a long list keeps it within twice the number of arms.
            if let Some(owner) = self.process.owner(point)
                && let Some(shapes) = arms.get(usize::from(owner))
                && (proposals.len() < arms.len() || is_first(owner, proposals))
            {
                let offset = variates.exponential(&mut local) / shapes.decay(&self.threshold);
                highest = higher(highest, (proposals.len(), offset));
                proposals.push(Proposal { owner, offset });
            }
            point += variates.exponential(&mut local);
        }
        *rng = local;
        highest
    }

    /// Step 2 of [`Self::lone_leader`], with the exact mass. The decay is negative here, so the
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

/// Whether this arm made none of the `earlier` proposals.
fn is_first(owner: u16, earlier: &[Proposal]) -> bool {
    earlier.iter().all(|proposal| proposal.owner != owner)
}

/// Of two places in a list with their values, the one with the higher value, without a branch.
#[inline(always)]
pub(super) fn higher(a: (usize, f64), b: (usize, f64)) -> (usize, f64) {
    select_unpredictable(b.1 > a.1, b, a)
}
