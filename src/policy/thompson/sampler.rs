//! The state of a sampler: which arms are direct and which thinned, kept true as the arms change.
//!
//! The sampler is exact as long as, for every thinned arm,
//!
//! 1. its stored density is its density at the threshold, and
//! 2. its hit probability is at least the mass of its [`Envelope`].
//!
//! Any arm may be direct, and the threshold may be anywhere: those choices set only the cost.
//! `thinning.rs` has the methods that draw.

use super::cost::HIT_COST;
use super::envelope::{Envelope, Separation};
use super::poisson::{PoissonProcess, width_for};
use crate::math::{Beta, Odds, Point};

/// The most arms in one sampler, which numbers them in 16 bits.
pub(super) const MAX_ARMS: usize = 1 << 15;
/// An arm with more envelope mass than this is cheaper to draw directly, as a hit costs about as
/// much as two draws. Exactness also needs it to be within the range of [`width_for`].
pub(super) const MAX_THINNED_MASS: f64 = 0.35;
/// A density below this may have lost digits to underflow, so no later one is derived from it.
const UNDERFLOW: f64 = 1e-200;
/// No arm has these shapes.
const NO_MEMO: (Beta, f64) = (
    Beta {
        alpha: 0.0,
        beta: 0.0,
    },
    0.0,
);

/// What a sampler knows of one position.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ArmState {
    /// The density at the threshold. It is not kept up while the arm is direct.
    pub density: f64,
    pub hit_probability: f64,
    /// Slots are never taken back. They pass to whichever arm comes to hold the position.
    pub slots: u32,
    /// Where the arm is in the list of direct arms, if it is one.
    pub direct: Option<u16>,
}

impl ArmState {
    /// Whether the hit probability is above the envelope's mass, density / decay. Multiplying out
    /// saves a division, and gives `false` when the decay is not positive, as it must.
    #[inline(always)]
    fn is_covered(&self, shapes: Beta, threshold: &Point) -> bool {
        self.density < self.hit_probability * shapes.decay(threshold)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Sampler {
    pub threshold: Point,
    /// The threshold, in the form in which draws are compared with it.
    pub threshold_odds: Odds,
    /// By position. After a removal it is longer than the list of arms.
    pub states: Vec<ArmState>,
    /// The positions of the direct arms, in no order.
    pub direct: Vec<u16>,
    pub process: PoissonProcess,
    /// The shapes last evaluated and their density. In a large bandit, runs of arms share a prior.
    memo: (Beta, f64),
}

impl Sampler {
    /// An empty sampler that can be built for `arms` arms without allocating.
    pub fn with_capacity(arms: usize) -> Self {
        Self {
            threshold: Point::from_logit(0.0),
            threshold_odds: Odds::LEAST,
            states: Vec::with_capacity(arms),
            direct: Vec::with_capacity(arms),
            process: PoissonProcess::with_capacity(arms),
            memo: NO_MEMO,
        }
    }

    /// Starts afresh, with the threshold at these log-odds. It visits every arm.
    pub fn build(&mut self, arms: &[Beta], logit: f64) {
        debug_assert!(arms.len() <= MAX_ARMS);
        self.threshold = Point::from_logit(logit);
        self.threshold_odds = Odds::from_logit(logit);
        self.memo = NO_MEMO;
        self.direct.clear();
        self.states.clear();
        self.states.resize(arms.len(), ArmState::default());

        let mut width = 0.0;
        for (arm, &shapes) in arms.iter().enumerate() {
            self.evaluate(arm, shapes);
            let mass = self.envelope(arm, shapes).mass_above();
            if mass <= MAX_THINNED_MASS {
                width += width_for(mass);
            }
        }
        self.process.reset(arms.len(), width);
        for (arm, &shapes) in arms.iter().enumerate() {
            self.classify(arm, shapes);
        }
    }

    /// The envelope of a thinned arm.
    #[inline]
    pub fn envelope(&self, arm: usize, shapes: Beta) -> Envelope<'_> {
        Envelope {
            shapes,
            threshold: &self.threshold,
            density: self.states[arm].density,
        }
    }

    /// Follows an arm from shapes `old` to `new`, which may differ by any amount. Returns whether
    /// that took a full evaluation of its density.
    #[inline(always)]
    pub fn update(&mut self, arm: usize, old: Beta, new: Beta) -> bool {
        let (at, state) = (&self.threshold, &mut self.states[arm]);
        if state.direct.is_some() {
            // A direct arm is thinned again only below a mass of 1/4, which is well under the
            // limit, so that it does not flip back and forth.
            let may_be_thinned = Separation::below(new, at).is_some();
            if may_be_thinned {
                self.set_shapes(arm, new);
            }
            return may_be_thinned;
        }
        let (won, lost) = (new.alpha - old.alpha, new.beta - old.beta);
        let one_result = (won * lost == 0.0) & (won + lost == 1.0);
        if !one_result || state.density < UNDERFLOW {
            if old == new {
                return false;
            }
            self.set_shapes(arm, new);
            return true;
        }
        // Bayes' rule for one success or failure: the density is multiplied by the chance of that
        // result at the threshold's rate, and divided by its chance at the old mean.
        state.density *=
            old.total() * (won * at.p + lost * at.q) / (won * old.alpha + lost * old.beta);
        if !state.is_covered(new, at) {
            self.classify(arm, new);
        }
        false
    }

    /// Gives a position these shapes. It is in use, or is the first unused one.
    #[inline(never)]
    pub fn set_shapes(&mut self, arm: usize, shapes: Beta) {
        if arm == self.states.len() {
            self.states.push(ArmState::default());
        }
        self.evaluate(arm, shapes);
        let state = &self.states[arm];
        if state.direct.is_some() || !state.is_covered(shapes, &self.threshold) {
            self.classify(arm, shapes);
        }
    }

    /// Gives up the last position in use. Its slots stay, and hits on them are ignored.
    pub fn vacate(&mut self, last: usize) {
        self.set_direct(last, false);
    }

    /// The expected work of stage 1, in Beta draws.
    #[inline]
    pub fn work(&self) -> f64 {
        f64::from(self.direct.len() as u32) + HIT_COST * self.process.length()
    }

    fn evaluate(&mut self, arm: usize, shapes: Beta) {
        if self.memo.0 != shapes {
            self.memo = (shapes, shapes.density(&self.threshold));
        }
        self.states[arm].density = self.memo.1;
    }

    /// Makes an arm whose density is up to date thinned, with the slots that it needs. It becomes
    /// direct instead if it has too much mass or the line is full.
    #[inline(never)]
    fn classify(&mut self, arm: usize, shapes: Beta) {
        let mass = self.envelope(arm, shapes).mass_above();
        let state = &mut self.states[arm];
        let granted = (mass <= MAX_THINNED_MASS)
            .then(|| self.process.grant(arm, state.slots, width_for(mass)))
            .flatten();
        if let Some(slots) = granted {
            state.slots = slots;
            state.hit_probability = self.process.hit_probability(slots);
        }
        self.set_direct(arm, granted.is_none());
    }

    /// Adds an arm to the list of direct arms, or takes it off, in constant time.
    fn set_direct(&mut self, arm: usize, direct: bool) {
        match self.states[arm].direct {
            None if direct => {
                self.states[arm].direct = Some(self.direct.len() as u16);
                self.direct.push(arm as u16);
            }
            Some(place) if !direct => {
                self.states[arm].direct = None;
                self.direct.swap_remove(place.into());
                if let Some(&moved) = self.direct.get(usize::from(place)) {
                    self.states[usize::from(moved)].direct = Some(place);
                }
            }
            _ => {}
        }
    }
}
