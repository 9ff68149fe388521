//! Where to put the threshold. Everything here is approximate, and affects only the cost.
//!
//! A lower threshold adds hits and direct arms to every selection. A higher one makes more
//! selections fall back on drawing every arm.

use std::f64::consts::{PI, TAU};

use super::cost::HIT_COST;
use crate::math::{Beta, Bracket, Point};

/// Each pass visits every arm, so a search that has not converged stops after this many.
const MAX_PASSES: u32 = 6;
/// No draw has log-odds beyond these: at the least shape, 0.01, that has a chance of exp(−100).
const LOGITS: (f64, f64) = (-1e4, 1e4);
/// How far a search may end from its target, in standard deviations of a Poisson count with that
/// mean. The cost is flat near its minimum, so a closer fit would not repay another pass.
const TOLERANCE: f64 = 0.3;
/// The most that the target is raised, as a log, where lowering the threshold adds no hits. A
/// fallback is then already 400 times as rare as it need be.
const MAX_LOG_MARGIN: f64 = 6.0;

/// The log-odds at which finding the single best of `arms` costs least, searching from `start`,
/// and the probability of a fallback there.
///
/// Let H be the cumulative hazard, so that a selection falls back with probability exp(−H). With K
/// arms it then costs about HIT_COST · hits + K exp(−H). Lowering the threshold raises H at the
/// rate `hazard`, and the hits at the rate `trailing_hazard`, so the cost is least where
///
/// ```text
/// H = ln(K / HIT_COST) + ln(hazard / trailing_hazard)
/// ```
///
/// The second term is the margin. It is large when a leader, which is drawn anyway, supplies most
/// of the hazard.
pub(super) fn for_best(arms: &[Beta], start: f64) -> (f64, f64) {
    // Adding 1 keeps the target positive for two arms.
    let base = (arms.len() as f64 / HIT_COST).ln_1p();
    let (logit, tails) = search(arms, start, |tails| {
        let margin = (tails.hazard / tails.trailing_hazard).ln();
        let target = base + margin.min(MAX_LOG_MARGIN);
        Progress {
            level: tails.cumulative_hazard,
            slope: tails.hazard,
            target,
            done: (tails.cumulative_hazard - target).abs() < TOLERANCE * target.sqrt(),
        }
    });
    (logit, (-tails.cumulative_hazard).exp())
}

/// The log-odds above which `target` draws are expected, searching from `start`.
pub(super) fn for_count(arms: &[Beta], target: f64, start: f64) -> f64 {
    let tolerance = TOLERANCE * target.sqrt().min(target);
    let progress = |tails: &Tails| Progress {
        level: tails.expected,
        slope: tails.density,
        target,
        // A narrow arm adds a whole draw at one step, so one direct arm too many is let pass.
        done: tails.expected > target - tolerance
            && tails.expected - tails.expected_leaders.min(1.0) < target + tolerance,
    };
    search(arms, start, progress).0
}

/// A quantity that falls as the threshold rises, and the value that it should have.
struct Progress {
    level: f64,
    /// How fast the level falls.
    slope: f64,
    target: f64,
    /// Whether the level is close enough.
    done: bool,
}

/// Newton's method on the threshold. Returns the last log-odds tried, and the tails there.
fn search(arms: &[Beta], start: f64, measure: impl Fn(&Tails) -> Progress) -> (f64, Tails) {
    let mut bracket = Bracket::new(LOGITS);
    let (mut logit, mut tails) = (start, Tails::at(arms, start));
    for _ in 1..MAX_PASSES {
        let Progress {
            level,
            slope,
            target,
            done,
        } = measure(&tails);
        if done {
            break;
        }
        // Newton's method wants a nearly straight line. Above the arms the level falls about
        // exponentially, so its log is used. Below them a cumulative hazard grows about
        // quadratically, so its square root is. Both forms are zero at the target, and increasing.
        let ratio = level / target;
        let (error, derivative) = if ratio < 1.0 {
            (-ratio.ln(), slope / level)
        } else {
            (2.0 - 2.0 * ratio.sqrt(), slope / (level * target).sqrt())
        };
        logit = bracket.step(logit, error, derivative);
        tails = Tails::at(arms, logit);
    }
    (logit, tails)
}

/// Sums over the arms' upper tails at one threshold.
#[derive(Default)]
struct Tails {
    /// The expected number of draws above the threshold.
    expected: f64,
    /// The part of that from arms whose mode is above it.
    expected_leaders: f64,
    /// How fast `expected` falls as the threshold rises.
    density: f64,
    /// Minus the log of the probability that no draw is above the threshold.
    cumulative_hazard: f64,
    /// How fast that falls.
    hazard: f64,
    /// The part of `hazard` from arms whose mode is below the threshold.
    trailing_hazard: f64,
}

impl Tails {
    fn at(arms: &[Beta], logit: f64) -> Self {
        let (mut tails, threshold) = (Self::default(), Point::from_logit(logit));
        for alike in arms.chunk_by(|a, b| a == b) {
            tails.add(alike[0], alike.len() as f64, &threshold);
        }
        tails
    }

    /// Adds `count` arms with these shapes.
    #[inline]
    fn add(&mut self, shapes: Beta, count: f64, threshold: &Point) {
        let (ln_relative, decay) = (shapes.ln_relative(threshold), shapes.decay(threshold));
        let density = approximate_peak(shapes) * ln_relative.exp();
        // The density over the smaller of the two tails. For a normal curve at z deviations that is
        // close to (z + √(z² + 8/π)) / 2, which is exact at z = 0 and as z grows.
        let spread = (decay * decay + 8.0 / PI * shapes.curvature(threshold)).sqrt();
        let inverse_mills_ratio = 0.5 * (decay.abs() + spread);
        // A very skewed arm can have most of its mass in that tail, but never all.
        let tail = (density / inverse_mills_ratio).min(0.9);

        self.density += count * density;
        if decay > 0.0 {
            // The tail is the upper one. For tails up to 1/2, 1 + 2 tail is close to 1 / (1 − tail),
            // and tail (1 + 0.75 tail) to −ln(1 − tail).
            let hazard = count * density * (1.0 + 2.0 * tail);
            self.expected += count * tail;
            self.cumulative_hazard += count * tail * (1.0 + 0.75 * tail);
            self.hazard += hazard;
            self.trailing_hazard += hazard;
        } else {
            // The tail is the lower one. Where it underflows, its log is about the density's.
            let ln_tail = if tail > 1e-300 {
                tail.ln()
            } else {
                ln_relative
            };
            self.expected += count * (1.0 - tail);
            self.expected_leaders += count * (1.0 - tail);
            self.cumulative_hazard -= count * ln_tail;
            self.hazard += count * inverse_mills_ratio;
        }
    }
}

/// [`Beta::peak`] to within a few percent, by Gosper's x! ≈ √(2π(x + 1/6)) (x/e)ˣ.
#[inline]
fn approximate_peak(shapes: Beta) -> f64 {
    let [alpha, beta, total] = [shapes.alpha, shapes.beta, shapes.total()];
    let shifted = |shape: f64| shape + 1.0 / 6.0;
    alpha * beta / total * (shifted(total) / (TAU * shifted(alpha) * shifted(beta))).sqrt()
}
