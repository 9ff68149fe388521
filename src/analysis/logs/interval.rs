//! The 95% interval of the self-normalised estimate.
//!
//! The normal interval fails when the heavy rows happen to hold no reward, since the estimate and
//! its standard error are then both too low. This one is Clopper and Pearson's at the effective
//! number of plays, as Korn and Graubard (1998) use it for weighted surveys, extended to amounts.
//!
//! With x successes in n plays, Clopper and Pearson's upper bound is the 97.5% quantile of
//! Beta(x + 1, n − x). That Beta has the mean of the plays with one more success added, and their
//! variance over n + 2. So each bound here adds one extreme play to the effective plays, and takes
//! the quantile of the Beta with that mean and variance. For yes/no rewards of equal weight, it is
//! exactly Clopper and Pearson's.

use super::sums::{Rewards, Sums};
use super::weights::Untried;
use crate::math::{Beta, Point};

/// The probability left beyond each bound.
const TAIL: f64 = 0.025;
/// If three rewards are expected among some rows, there are none in 5% of logs: the rule of three.
const UNSEEN_REWARDS: f64 = 3.0;
/// A reward that comes in 1% of plays is missing from under 2% of samples of this size.
const ENOUGH_PLAYS: f64 = 400.0;
/// The Beta shapes that quantiles are accurate for.
const SHAPES: (f64, f64) = (0.01, 1e15);

/// `known` is the least and the greatest possible reward, if they are known.
pub(super) fn interval(sums: &Sums, known: Option<(f64, f64)>, untried: &Untried) -> (f64, f64) {
    let (floor, ceiling) = match known {
        Some(range) => range,
        None if shows_its_range(sums) => of_the_same_sign(&sums.rewards),
        None => return (f64::NEG_INFINITY, f64::INFINITY),
    };
    if sums.effective_plays() == 0.0 {
        return (floor, ceiling);
    }
    let sample = Sample::new(sums, known);
    let (low, high) = (sample.bound(End::Low), sample.bound(End::High));
    if untried.at_most == 0.0 {
        return (low, high);
    }
    // The untried plays could all have the least possible reward, or all the greatest.
    (
        (low + untried.at_most * (floor - low)).max(floor),
        (high + untried.at_most * (ceiling - high)).min(ceiling),
    )
}

/// Whether the amounts in the log can stand in for a range that was not given. A short log may have
/// missed a time-out, and one with a few sales says little of how large a sale can be.
fn shows_its_range(sums: &Sums) -> bool {
    sums.effective_plays() >= ENOUGH_PLAYS && sums.variety.has_enough_unusual()
}

/// Amounts have no limit, except that they are taken to keep their sign if all have the same one.
fn of_the_same_sign(rewards: &Rewards) -> (f64, f64) {
    match (rewards.least, rewards.greatest) {
        (0.0.., _) => (0.0, f64::INFINITY),
        (_, ..=0.0) => (f64::NEG_INFINITY, 0.0),
        _ => (f64::NEG_INFINITY, f64::INFINITY),
    }
}

/// A finite range for the Beta to span. Amounts can lie beyond those seen, and the fewer the plays,
/// the further.
fn plausible_rewards(rewards: &Rewards, plays: f64) -> (f64, f64) {
    let (floor, ceiling) = of_the_same_sign(rewards);
    let span = rewards.greatest.max(0.0) - rewards.least.min(0.0);
    let margin = UNSEEN_REWARDS * span / plays;
    (
        (rewards.least - margin).max(floor),
        (rewards.greatest + margin).min(ceiling),
    )
}

#[derive(Clone, Copy)]
enum End {
    Low,
    High,
}

/// The log as an unweighted sample of the new policy's plays.
struct Sample<'a> {
    sums: &'a Sums,
    plays: f64,
    mean: f64,
    range: (f64, f64),
    range_is_known: bool,
}

impl<'a> Sample<'a> {
    fn new(sums: &'a Sums, known: Option<(f64, f64)>) -> Self {
        let plays = sums.effective_plays();
        Self {
            sums,
            plays,
            mean: sums.value(),
            range: known.unwrap_or_else(|| plausible_rewards(&sums.rewards, plays)),
            range_is_known: known.is_some(),
        }
    }

    fn bound(&self, end: End) -> f64 {
        // Everything is measured from the far end of the range (0) to the end in question (1).
        let (far, near) = match end {
            End::Low => (self.range.1, self.range.0),
            End::High => self.range,
        };
        let span = near - far;
        let mean = (self.mean - far) / span;
        let step = self.extreme_reward(far, span).clamp(mean, 1.0) - mean;
        let variance = self.variance(near) / span / span;

        let added = 1.0 / (self.plays + 1.0);
        let centre = mean + added * step;
        let spread = (1.0 - added) * (variance + added * step * step) / (self.plays + 2.0);
        let quantile = beta_quantile(centre, spread).max(mean);
        let bound = near - (1.0 - quantile) * span;
        match end {
            End::Low => bound.clamp(self.range.0, self.mean),
            End::High => bound.clamp(self.mean, self.range.1),
        }
    }

    /// The variance of one effective play, for the bound toward this `end` of the range.
    ///
    /// The usual (sandwich) estimate weighs each row by its squared weight, and so rests on the few
    /// heaviest rows. The pooled one is steadier, but assumes that they are like the rest. It is
    /// believed as far as a few more rewards at that end, in the heaviest rows, would bear it out.
    fn variance(&self, end: f64) -> f64 {
        let sums = self.sums;
        let sandwich = sums.by_square.variance_about(self.mean);
        let pooled = sums.by_weight.variance_about(self.mean);
        let reach = end - self.mean;
        let heaviest_share = sums.max_weight.powi(2) / sums.by_square.total;
        let unseen = UNSEEN_REWARDS * heaviest_share * reach * reach;
        pooled.min(sandwich + unseen).max(sandwich)
    }

    /// The reward of the added play, on the scale where `far` is 0 and `far + span` is 1.
    ///
    /// It is the end of a known range. With none, one huge order in a long log would then widen every
    /// interval. So it starts from the outer value of the two-point distribution that has the log's
    /// first three moments, and nears the end as plays get few.
    fn extreme_reward(&self, far: f64, span: f64) -> f64 {
        let (log_mean, variance, third_moment) = self.sums.rewards.moments();
        if self.range_is_known || variance <= 0.0 {
            return 1.0;
        }
        // The two points lie at the roots of d² − (third moment / variance) d − variance.
        let lean = 0.5 * third_moment / variance / span;
        let distance = lean + lean.hypot(variance.sqrt() / span);
        let start = ((log_mean - far) / span).max((self.mean - far) / span);
        let typical = (start + distance).min(1.0);
        typical + (1.0 - typical) / self.plays.sqrt()
    }
}

/// The value with [`TAIL`] above it, in the Beta distribution of this mean and variance.
fn beta_quantile(mean: f64, variance: f64) -> f64 {
    let total = mean * (1.0 - mean) / variance - 1.0;
    // Only a distribution with all its mass at the ends has that much variance.
    if total.is_nan() || total <= 0.0 || mean >= 1.0 {
        return 1.0;
    }
    let total = total.min(SHAPES.1);
    let shapes = Beta {
        alpha: (mean * total).max(SHAPES.0),
        beta: ((1.0 - mean) * total).max(SHAPES.0),
    };
    Point::from_logit(shapes.quantile(1.0 - TAIL)).p
}
