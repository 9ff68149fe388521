//! A prior from past arms, by beta-binomial maximum likelihood.
//!
//! The likelihood is concave in the mean at any strength, so the search is over the strength
//! alone: a scan finds the highest hill, and bisection its top. Both use only derivatives, which
//! stay accurate at counts where the likelihood itself does not.

use std::borrow::Borrow;

use crate::error::Error;
use crate::math::{Point, digamma, find_root};
use crate::posterior::failures_among;
use crate::prior::{Prior, SHAPES};

/// The scan's step, in the log of the strength.
const STEP: f64 = 0.5;

impl Prior {
    /// The prior that best explains past arms, each given as (successes, plays).
    ///
    /// Arms that differ by no more than chance would give an infinitely firm prior. So its
    /// strength is at most that of the least spread the data could have shown: the plays of an
    /// average arm times √(arms / 2). With no successes at all it is worth one average arm with half
    /// a success, and likewise with no failures.
    ///
    /// ```
    /// let prior = multiarm::Prior::fit([(49, 2539), (68, 2629), (12, 3010)])?;
    /// assert!((0.01..0.02).contains(&prior.mean()));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless at least two arms have two plays or more; or if an arm has more successes than plays.
    pub fn fit(arms: impl IntoIterator<Item: Borrow<(u64, u64)>>) -> Result<Self, Error> {
        let history = History::new(arms.into_iter().map(|arm| *arm.borrow()))?;
        let (count, (successes, failures)) = (history.0.len() as f64, history.totals());
        let (alpha, beta) = if successes == 0.0 || failures == 0.0 {
            (successes / count + 0.5, failures / count + 0.5)
        } else {
            let firmest = (successes + failures) / count * (count / 2.0).sqrt();
            history.maximise((successes / failures).ln(), firmest.min(*SHAPES.end()))
        };
        Ok(Self::clamped(alpha, beta))
    }
}

/// The successes and failures of each arm that was played.
struct History(Vec<(f64, f64)>);

impl History {
    fn new(arms: impl IntoIterator<Item = (u64, u64)>) -> Result<Self, Error> {
        let (mut counts, mut telling) = (Vec::new(), 0);
        for (successes, plays) in arms {
            let failures = failures_among(successes, plays)?;
            counts.extend((plays > 0).then_some((successes as f64, failures as f64)));
            telling += usize::from(plays > 1);
        }
        if telling < 2 {
            let reason =
                format!("fitting a prior needs 2 arms with 2 or more plays, and got {telling}");
            return Err(Error::NotEnoughData { reason });
        }
        Ok(Self(counts))
    }

    fn totals(&self) -> (f64, f64) {
        self.0
            .iter()
            .fold((0.0, 0.0), |sum, arm| (sum.0 + arm.0, sum.1 + arm.1))
    }

    /// The shapes of highest likelihood, searching from a mean with these log-odds.
    fn maximise(&self, mut logit: f64, firmest: f64) -> (f64, f64) {
        let (lowest, highest) = ((2.0 * SHAPES.start()).ln(), firmest.ln());
        let mut slope_at = |ln_strength: f64| {
            logit = self.best_mean(logit, ln_strength.exp());
            // Where a shape would fall below its limit, it stays there and only the other grows.
            let strength = ln_strength.exp();
            let limit = (strength / SHAPES.start() - 1.0).ln().max(0.0);
            let (alpha, beta) = shapes(logit.clamp(-limit, limit), strength);
            let (by_alpha, by_beta) = self.gradient(alpha, beta);
            let slope = if logit < -limit {
                strength * by_beta
            } else if logit > limit {
                strength * by_alpha
            } else {
                alpha * by_alpha + beta * by_beta
            };
            (slope, (alpha, beta))
        };

        let (mut at, mut height, mut slope) = (lowest, 0.0, slope_at(lowest).0);
        let mut best = (at, height);
        while at < highest {
            let next = (at + STEP).min(highest);
            let next_slope = slope_at(next).0;
            height += (next - at) * slope.midpoint(next_slope);
            (at, slope) = (next, next_slope);
            if height > best.1 {
                best = (at, height);
            }
        }
        let (mut low, mut high) = ((best.0 - STEP).max(lowest), (best.0 + STEP).min(highest));
        while high - low > 1e-9 {
            let middle = low.midpoint(high);
            *(if slope_at(middle).0 > 0.0 {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        slope_at(low).1
    }

    /// The log-odds of the most likely mean at this strength.
    fn best_mean(&self, start: f64, strength: f64) -> f64 {
        const NUDGE: f64 = 1e-4;
        let fall = |logit| {
            let (alpha, beta) = shapes(logit, strength);
            let (by_alpha, by_beta) = self.gradient(alpha, beta);
            by_beta - by_alpha
        };
        // Scaled by its slope, the value is the distance still to go.
        find_root((-60.0, 60.0), start, 1e-7, |logit| {
            let value = fall(logit);
            (value * NUDGE / (fall(logit + NUDGE) - value).abs(), 1.0)
        })
    }

    /// The log likelihood's derivatives in α and β.
    fn gradient(&self, alpha: f64, beta: f64) -> (f64, f64) {
        let gain = |shape: f64, count: fn(&(f64, f64)) -> f64| {
            let base = digamma(shape);
            self.0
                .iter()
                .map(|arm| digamma(shape + count(arm)) - base)
                .sum::<f64>()
        };
        let both = gain(alpha + beta, |arm| arm.0 + arm.1);
        (
            gain(alpha, |arm| arm.0) - both,
            gain(beta, |arm| arm.1) - both,
        )
    }
}

fn shapes(logit: f64, strength: f64) -> (f64, f64) {
    let mean = Point::from_logit(logit);
    (mean.p * strength, mean.q * strength)
}
