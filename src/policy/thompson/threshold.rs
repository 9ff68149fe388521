//! Where to put the threshold. Everything here is approximate, and affects only the cost.
//!
//! Lowering the threshold adds hits to every selection. Raising it makes more selections fall back
//! on drawing all K arms. The two balance where about 1 selection in K falls back.

use std::f64::consts::PI;

use super::envelope::Envelope;
use super::sampler::Sampler;
use crate::math::{Beta, find_root};

/// Each pass visits every arm. A threshold that is still poor after these is not used.
const MAX_PASSES: u32 = 12;
/// No draw has log-odds beyond these.
const LOGITS: (f64, f64) = (-1e4, 1e4);

/// Builds `index` for choosing the best `count` arms, searching from the log-odds `start`. Returns
/// about how often it will fall back.
pub(super) fn tune(sampler: &mut Sampler, arms: &[Beta], count: usize, start: f64) -> f64 {
    let (mut passes, mut fallback) = (0, 1.0);
    find_root(LOGITS, start, 0.0, |logit| {
        let mut sums = Sums::default();
        sampler.evaluate_densities(arms, logit, |envelope, ln_relative| {
            sums.add(envelope, ln_relative)
        });
        let (level, slope, target);
        if count == 1 {
            // Lowering is cheap as far as it is hot arms, not cold ones, that it lifts above.
            let leeway = (sums.hazard / sums.thinned_hazard).ln().min(6.0);
            (level, slope, target) = (
                sums.cumulative_hazard,
                sums.hazard,
                (1.0 + 0.6 * arms.len() as f64).ln() + leeway,
            );
            fallback = (-level).exp();
        } else {
            (level, slope, target) = (sums.above, sums.density, expected_above(count, arms.len()));
            fallback = (-(level - count as f64).max(0.0).powi(2) / (2.0 * level)).exp();
        }
        passes += 1;
        if passes == MAX_PASSES || (level - target).abs() < 0.45 * target.sqrt() {
            (0.0, 1.0)
        } else if level < target {
            // These are nearly straight lines in a normal's upper and lower tail.
            ((target / level).ln(), slope / level)
        } else {
            (
                2.0 - 2.0 * (level / target).sqrt(),
                slope / (level * target).sqrt(),
            )
        }
    });
    sampler.partition(arms);
    fallback
}

/// How many draws should clear the threshold on average, for fewer than `count` to do so about
/// once in `arms` selections.
pub(super) fn expected_above(count: usize, arms: usize) -> f64 {
    let (others, rarity) = ((count - 1) as f64, (arms as f64).ln());
    others + rarity + (2.0 * others * rarity).sqrt()
}

/// Sums over the arms at one threshold.
#[derive(Default)]
struct Sums {
    /// The expected number of draws above it.
    above: f64,
    /// How fast that falls as the threshold rises.
    density: f64,
    /// Minus the log of the chance that no draw is above it.
    cumulative_hazard: f64,
    /// How fast that falls, and the part that is due to arms that peak below the threshold.
    hazard: f64,
    thinned_hazard: f64,
}

impl Sums {
    #[inline]
    fn add(&mut self, envelope: &Envelope, ln_relative: f64) {
        let &Envelope {
            shapes,
            threshold,
            density,
        } = envelope;
        let decay = shapes.decay(threshold);
        // The density over the smaller tail, by a close bound on a normal's Mills ratio.
        let steepness = decay
            .abs()
            .midpoint((decay * decay + 8.0 / PI * shapes.curvature(threshold)).sqrt());
        let tail = (density / steepness).min(0.9);
        self.density += density;
        if decay > 0.0 {
            let hazard = density * (1.0 + 2.0 * tail);
            self.above += tail;
            self.cumulative_hazard += tail * (1.0 + 0.75 * tail);
            self.hazard += hazard;
            self.thinned_hazard += hazard;
        } else {
            self.above += 1.0 - tail;
            self.cumulative_hazard += if tail > 1e-300 {
                -tail.ln()
            } else {
                -ln_relative
            };
            self.hazard += steepness;
        }
    }
}
