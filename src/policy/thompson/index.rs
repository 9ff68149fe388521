//! Sorts the arms into hot and cold at a threshold, and keeps that true as they change.
//!
//! A *cold* arm seldom draws above the threshold. It owns enough of the [`Line`] to be hit at
//! least as often as the mass of its [`Envelope`]. Every other arm is *hot*, and is simply drawn.
//! The threshold and the split only set the cost: `draw.rs` is exact for any.

use super::envelope::Envelope;
use super::line::Line;
use crate::math::{Beta, Odds, Point};
use crate::policy::Outcome;

/// An arm with more envelope mass than this is cheaper to draw.
pub(super) const HOT_MASS: f64 = 0.35;
/// A hot arm cools at this mass. The gap keeps it from going back and forth.
const COOL_MASS: f64 = 0.25;
/// A density below this may have lost digits, and is not carried forward.
const UNDERFLOW: f64 = 1e-200;
/// Far more hits than a useful index meets in one selection.
const HITS: usize = 256;

/// What the index knows of one position.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    /// The density at the threshold.
    pub density: f64,
    /// The chance of being hit.
    pub cover: f64,
    /// Slots belong to the position, and pass to whichever arm comes to hold it.
    pub slots: u32,
    pub hot: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Index {
    pub threshold: Point,
    /// The threshold, as draws are compared with it.
    pub bar: Odds,
    /// Longer than the list of arms after a removal.
    pub entries: Vec<Entry>,
    pub hot: Vec<u32>,
    pub line: Line,
    /// Scratch space for a selection.
    pub hits: Vec<u32>,
}

impl Index {
    /// An empty index that can be built for `arms` arms without allocating.
    pub fn with_capacity(arms: usize) -> Self {
        let mut line = Line::default();
        line.reserve(arms);
        Self {
            threshold: Point::from_logit(0.0),
            bar: Odds::LEAST,
            entries: Vec::with_capacity(arms),
            hot: Vec::with_capacity(arms),
            line,
            hits: Vec::with_capacity(HITS),
        }
    }

    /// Moves the threshold and takes every density there, showing each arm to `visit` with the log
    /// of its density over its peak. [`Self::sort`] must follow.
    pub fn survey(&mut self, arms: &[Beta], logit: f64, mut visit: impl FnMut(&Envelope, f64)) {
        self.threshold = Point::from_logit(logit);
        self.bar = Odds::from_logit(logit);
        let threshold = &self.threshold;
        self.entries.clear();
        self.entries.extend(arms.iter().map(|&shapes| {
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
            Entry {
                density,
                ..Entry::default()
            }
        }));
    }

    /// Sorts freshly surveyed arms into hot and cold.
    pub fn sort(&mut self, arms: &[Beta]) {
        let masses = arms
            .iter()
            .enumerate()
            .map(|(arm, &shapes)| self.envelope(arm, shapes).mass_above());
        let total = masses.filter(|&mass| mass <= HOT_MASS).map(rate_for).sum();
        self.line.reset(arms.len(), total);
        self.hot.clear();
        for (arm, &shapes) in arms.iter().enumerate() {
            self.place(arm, shapes);
        }
    }

    #[inline]
    pub fn envelope(&self, arm: usize, shapes: Beta) -> Envelope<'_> {
        let density = self.entries[arm].density;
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
        let (at, entry) = (&self.threshold, &mut self.entries[arm]);
        let (won, lost) = (outcome.successes, outcome.failures);
        let far = entry.density < UNDERFLOW;
        if won * lost == 0.0 && won + lost == 1.0 && !far {
            // Bayes' rule: times the result's chance at the threshold, over its chance on average.
            entry.density *=
                old.total() * (won * at.p + lost * at.q) / (won * old.alpha + lost * old.beta);
        } else {
            entry.density = new.density(at);
        }
        let misplaced = if entry.hot {
            entry.density < COOL_MASS * new.decay(at)
        } else {
            entry.density >= entry.cover * new.decay(at)
        };
        if misplaced {
            self.place(arm, new);
        }
        far
    }

    /// Takes in the arm that has just come to this position.
    pub fn admit(&mut self, arm: usize, shapes: Beta) {
        if arm == self.entries.len() {
            self.entries.push(Entry::default());
        }
        self.entries[arm].density = shapes.density(&self.threshold);
        self.place(arm, shapes);
    }

    /// Follows a `swap_remove` of `arm`, which has left these `arms`.
    pub fn remove(&mut self, arm: usize, arms: &[Beta]) {
        self.entries[arm].hot = false;
        self.entries[arms.len()].hot = false;
        self.hot.retain(|&hot| self.entries[hot as usize].hot);
        if let Some(moved) = arms.get(arm) {
            self.admit(arm, *moved);
        }
    }

    /// Makes an arm cold, with the slots that it needs, or else hot.
    #[inline(never)]
    fn place(&mut self, arm: usize, shapes: Beta) {
        let mass = self.envelope(arm, shapes).mass_above();
        let entry = &mut self.entries[arm];
        let was_hot = entry.hot;
        entry.hot = true;
        if mass <= HOT_MASS
            && let Some(slots) = self.line.grant(arm, entry.slots, rate_for(mass))
        {
            (entry.slots, entry.cover, entry.hot) = (slots, self.line.cover(slots), false);
        }
        match (was_hot, entry.hot) {
            (false, true) => self.hot.push(arm as u32),
            (true, false) => self.hot.retain(|&hot| hot as usize != arm),
            _ => {}
        }
    }
}

/// At least −ln(1 − mass), for a mass up to [`HOT_MASS`].
pub(super) const fn rate_for(mass: f64) -> f64 {
    mass * (1.0 + 0.75 * mass)
}
