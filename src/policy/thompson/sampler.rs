//! Sorts the arms into hot and cold at a threshold, and keeps that true as they change.
//!
//! A *cold* arm seldom draws above the threshold. It owns enough of the [`PoissonProcess`] to be hit at
//! least as often as the mass of its [`Envelope`]. Every other arm is *hot*, and is simply drawn.
//! The threshold and the split only set the cost: `draw.rs` is exact for any.

use super::envelope::Envelope;
use super::poisson::PoissonProcess;
use crate::math::{Beta, Odds, Point};
use crate::policy::Outcome;

/// An arm with more envelope mass than this is cheaper to draw.
pub(super) const MAX_THINNED_MASS: f64 = 0.35;
/// A hot arm cools at this mass. The gap keeps it from going back and forth.
const RETURN_MASS: f64 = 0.25;
/// A density below this may have lost digits, and is not carried forward.
const UNDERFLOW: f64 = 1e-200;
/// Far more hits than a useful index meets in one selection.
const HITS: usize = 256;

/// What the index knows of one position.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ArmState {
    /// The density at the threshold.
    pub density: f64,
    /// The chance of being hit.
    pub hit_probability: f64,
    /// Slots belong to the position, and pass to whichever arm comes to hold it.
    pub slots: u32,
    pub direct: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Sampler {
    pub threshold: Point,
    /// The threshold, as draws are compared with it.
    pub threshold_odds: Odds,
    /// Longer than the list of arms after a removal.
    pub states: Vec<ArmState>,
    pub direct: Vec<u32>,
    pub process: PoissonProcess,
    /// Scratch space for a selection.
    pub hits: Vec<u32>,
}

impl Sampler {
    /// An empty index that can be built for `arms` arms without allocating.
    pub fn with_capacity(arms: usize) -> Self {
        let mut process = PoissonProcess::default();
        process.reserve(arms);
        Self {
            threshold: Point::from_logit(0.0),
            threshold_odds: Odds::LEAST,
            states: Vec::with_capacity(arms),
            direct: Vec::with_capacity(arms),
            process,
            hits: Vec::with_capacity(HITS),
        }
    }

    /// Moves the threshold and takes every density there, showing each arm to `visit` with the log
    /// of its density over its peak. [`Self::sort`] must follow.
    pub fn evaluate_densities(
        &mut self,
        arms: &[Beta],
        logit: f64,
        mut visit: impl FnMut(&Envelope, f64),
    ) {
        self.threshold = Point::from_logit(logit);
        self.threshold_odds = Odds::from_logit(logit);
        let threshold = &self.threshold;
        self.states.clear();
        self.states.extend(arms.iter().map(|&shapes| {
            let ln_relative = shapes.ln_relative(threshold);
            let density = shapes.peak() * ln_relative.exp();
            visit(
                &Envelope {
                    shapes,
                    threshold,
                    density,
                },
                ln_relative,
            );
            ArmState {
                density,
                ..ArmState::default()
            }
        }));
    }

    /// Sorts freshly surveyed arms into hot and cold.
    pub fn partition(&mut self, arms: &[Beta]) {
        let masses = arms
            .iter()
            .enumerate()
            .map(|(arm, &shapes)| self.envelope(arm, shapes).mass_above());
        let total = masses
            .filter(|&mass| mass <= MAX_THINNED_MASS)
            .map(rate_for)
            .sum();
        self.process.reset(arms.len(), total);
        self.direct.clear();
        for (arm, &shapes) in arms.iter().enumerate() {
            self.place(arm, shapes);
        }
    }

    #[inline]
    pub fn envelope(&self, arm: usize, shapes: Beta) -> Envelope<'_> {
        let density = self.states[arm].density;
        Envelope {
            shapes,
            threshold: &self.threshold,
            density,
        }
    }

    /// Follows an arm from shapes `old` to `new`. Returns whether it is too far from the threshold
    /// for the cheap update.
    #[inline(always)]
    pub fn update(&mut self, arm: usize, old: Beta, new: Beta, outcome: Outcome) -> bool {
        let (at, state) = (&self.threshold, &mut self.states[arm]);
        let (won, lost) = (outcome.successes, outcome.failures);
        let far = state.density < UNDERFLOW;
        if won * lost == 0.0 && won + lost == 1.0 && !far {
            // Bayes' rule: times the result's chance at the threshold, over its chance on average.
            state.density *=
                old.total() * (won * at.p + lost * at.q) / (won * old.alpha + lost * old.beta);
        } else {
            state.density = new.density(at);
        }
        let misplaced = if state.direct {
            state.density < RETURN_MASS * new.decay(at)
        } else {
            state.density >= state.hit_probability * new.decay(at)
        };
        if misplaced {
            self.place(arm, new);
        }
        far
    }

    /// Takes in the arm that has just come to this position.
    pub fn admit(&mut self, arm: usize, shapes: Beta) {
        if arm == self.states.len() {
            self.states.push(ArmState::default());
        }
        self.states[arm].density = shapes.density(&self.threshold);
        self.place(arm, shapes);
    }

    /// Follows a `swap_remove` of `arm`, which has left these `arms`.
    pub fn remove(&mut self, arm: usize, arms: &[Beta]) {
        self.states[arm].direct = false;
        self.states[arms.len()].direct = false;
        self.direct
            .retain(|&direct| self.states[direct as usize].direct);
        if let Some(moved) = arms.get(arm) {
            self.admit(arm, *moved);
        }
    }

    /// Makes an arm cold, with the slots that it needs, or else hot.
    #[inline(never)]
    fn place(&mut self, arm: usize, shapes: Beta) {
        let mass = self.envelope(arm, shapes).mass_above();
        let state = &mut self.states[arm];
        let was_direct = state.direct;
        state.direct = true;
        if mass <= MAX_THINNED_MASS
            && let Some(slots) = self.process.grant(arm, state.slots, rate_for(mass))
        {
            (state.slots, state.hit_probability, state.direct) =
                (slots, self.process.hit_probability(slots), false);
        }
        match (was_direct, state.direct) {
            (false, true) => self.direct.push(arm as u32),
            (true, false) => self.direct.retain(|&direct| direct as usize != arm),
            _ => {}
        }
    }
}

/// At least −ln(1 − mass), for a mass up to [`MAX_THINNED_MASS`].
pub(super) const fn rate_for(mass: f64) -> f64 {
    mass * (1.0 + 0.75 * mass)
}
