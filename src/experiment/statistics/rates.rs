//! Mean rewards, corrected for drift that all arms share.
//!
//! A rate is modelled as the arm's level times the slot's. Each row in turn is given the slot level
//! that best explains its rewards, and its views are scaled by that level into *exposure*. An arm
//! shown mostly in bad hours then has little exposure, and rewards over exposure is fair to it.
//! Exposure is scaled to add up to the views, so the result is the arm's rate under the average
//! conditions of the whole experiment.
//!
//! The fitted levels are noisy, and the weights follow the same noise, so correcting steady rates
//! would bias them. The correction is therefore used only once it is too large to be chance.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::row::Sample;
use crate::{Error, Posterior, Prior};

/// A tiny row's level is pulled toward the last row's with the force of this many conversions. The
/// pull fades for rows that expect more, which can speak for themselves.
const INERTIA: f64 = 10.0;

/// Keeps a long run of rows with no conversions from leaving their views with no exposure.
const LEAST_LEVEL: f64 = 1e-6;

/// An arm is new until its views would have given this many conversions at the overall rate.
const NEW_ARM_CONVERSIONS: f64 = 5.0;

/// The correction is phased in as the largest for any arm passes through these standard errors.
const EVIDENT_DRIFT: Range<f64> = 3.0..4.0;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct ArmSums {
    views: f64,
    exposure: f64,
    conversions: f64,
    rewards: f64,
    squares: f64,
    /// Over rows with n views, of which the arm had m: Σm²/n and Σm. Both fade as squares do.
    overlap_with_itself: f64,
    overlap_with_all: f64,
}

/// The estimate after some number of rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rates {
    /// By arm id, as far as any row has gone.
    arms: Vec<ArmSums>,
    /// The last row's level.
    level: f64,
    /// How much of the correction is used, from 0 to 1.
    correction: f64,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            arms: Vec::new(),
            level: 1.0,
            correction: 0.0,
        }
    }
}

impl Rates {
    fn arm(&self, arm: u16) -> ArmSums {
        self.arms.get(usize::from(arm)).copied().unwrap_or_default()
    }

    fn sum(&self, field: impl Fn(&ArmSums) -> f64) -> f64 {
        self.arms.iter().map(field).sum()
    }

    fn corrected_views(&self, arm: &ArmSums) -> f64 {
        let views = arm.views + self.correction * (arm.exposure - arm.views);
        views.max(arm.rewards)
    }

    /// The arm's corrected rate, once it has a view.
    pub fn rate(&self, arm: u16) -> Option<f64> {
        let arm = self.arm(arm);
        let views = self.corrected_views(&arm);
        (views > 0.0).then(|| arm.rewards / views)
    }

    /// The belief about the arm's corrected rate.
    pub fn posterior(&self, arm: u16, prior: Prior) -> Result<Posterior, Error> {
        let arm = self.arm(arm);
        let views = self.corrected_views(&arm).max(f64::MIN_POSITIVE);
        // A posterior takes whole plays, so the sums are stretched to the next whole number.
        let plays = views.ceil();
        let mean = arm.rewards / views;
        let mean_square = (arm.squares / views).clamp(mean * mean, mean);
        Posterior::from_sums(prior, plays as u64, mean * plays, mean_square * plays)
    }

    /// Whether the arm has had enough views for its rate to mean something.
    pub fn is_established(&self, arm: u16) -> bool {
        let overall = self.sum(|arm| arm.conversions) / self.sum(|arm| arm.views).max(1.0);
        self.arm(arm).views * overall >= NEW_ARM_CONVERSIONS
    }

    pub fn fade(&mut self, factor: f64) {
        for arm in &mut self.arms {
            arm.views *= factor;
            arm.exposure *= factor;
            arm.conversions *= factor;
            arm.rewards *= factor;
            arm.squares *= factor;
            arm.overlap_with_itself *= factor * factor;
            arm.overlap_with_all *= factor * factor;
        }
    }

    pub fn add(&mut self, row: &[Sample]) {
        let views: f64 = row.iter().map(|sample| sample.views).sum();
        if views == 0.0 {
            return;
        }
        for sample in row {
            let id = usize::from(sample.arm);
            self.arms
                .resize(self.arms.len().max(id + 1), ArmSums::default());
            let arm = &mut self.arms[id];
            arm.views += sample.views;
            arm.conversions += sample.conversions;
            arm.rewards += sample.rewards.sum;
            arm.squares += sample.rewards.squares;
            arm.overlap_with_itself += sample.views * sample.views / views;
            arm.overlap_with_all += sample.views;
        }
        let level = self.fit_level(row);
        for sample in row {
            self.arms[usize::from(sample.arm)].exposure += level * sample.views;
        }
        let scale = self.sum(|arm| arm.views) / self.sum(|arm| arm.exposure);
        for arm in &mut self.arms {
            arm.exposure *= scale;
        }
        self.level = level * scale;
        let progress =
            (self.drift_score() - EVIDENT_DRIFT.start) / (EVIDENT_DRIFT.end - EVIDENT_DRIFT.start);
        self.correction = progress.clamp(0.0, 1.0);
    }

    /// The reward that counts as one conversion: in this unit, a sum's variance equals its mean.
    fn unit(&self) -> f64 {
        let unit = self.sum(|arm| arm.squares) / self.sum(|arm| arm.rewards);
        if unit.is_normal() { unit } else { 1.0 }
    }

    /// The largest correction of any arm, in the standard errors that steady rates would give it.
    ///
    /// An arm with M of the N views is corrected by Σ(m/M − n/N) × level, over the rows. With
    /// steady rates, a row's level has a variance of one over its expected conversions.
    fn drift_score(&self) -> f64 {
        let (views, overlap) = (
            self.sum(|arm| arm.views),
            self.sum(|arm| arm.overlap_with_all),
        );
        let rate = self.sum(|arm| arm.rewards) / self.unit() / views;
        let score = |arm: &ArmSums| {
            let spread = arm.overlap_with_itself / (arm.views * arm.views)
                - 2.0 * arm.overlap_with_all / (arm.views * views)
                + overlap / (views * views);
            // The second term stands for rounding, when the arm's share has never changed.
            (arm.exposure / arm.views - 1.0).abs() / (spread.max(0.0) / rate + 1e-18).sqrt()
        };
        // An arm with no views gives NaN, which `max` passes over.
        self.arms.iter().map(score).fold(0.0, f64::max)
    }

    /// The level of `row`, whose views and rewards are in the sums but whose exposure is not.
    fn fit_level(&self, row: &[Sample]) -> f64 {
        let unit = self.unit();
        // Each arm starts from one conversion, and the views that it takes at the overall rate.
        let start = (self.sum(|arm| arm.views) + 1.0) / (self.sum(|arm| arm.rewards) / unit + 1.0);
        let views: f64 = row.iter().map(|sample| sample.views).sum();
        let seen = row.iter().map(|sample| sample.rewards.sum).sum::<f64>() / unit;
        // The pull must not depend on the last level. If it did, lucky levels would be forgotten
        // sooner than unlucky ones, and steady rates would seem to fall for ever.
        let pull = INERTIA * INERTIA / (INERTIA + views / start);

        // The conversions expected at a level, with each arm's rate refitted to it, rise with the
        // level and are concave. So Newton's method climbs from 0 to where they equal those seen.
        let mut level = 0.0;
        loop {
            let (mut expected, mut slope) = (pull * level, pull);
            for sample in row {
                let arm = self.arm(sample.arm);
                let exposure = start + arm.exposure + level * sample.views;
                let per_level = sample.views * (arm.rewards / unit + 1.0) / exposure;
                expected += level * per_level;
                slope += per_level * (start + arm.exposure) / exposure;
            }
            let step = (seen + pull * self.level - expected) / slope;
            level += step;
            if step <= 1e-6 * level || step.is_nan() {
                return level.max(LEAST_LEVEL);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    /// The maximum-likelihood fit of arm and slot levels to all rows at once.
    fn plain_ratio(rows: &[[Sample; 2]]) -> f64 {
        let mut arms = [1.0; 2];
        for _ in 0..500 {
            let level = |[a, b]: &[Sample; 2]| {
                (a.conversions + b.conversions) / (arms[0] * a.views + arms[1] * b.views)
            };
            arms = [0, 1].map(|arm| {
                let conversions: f64 = rows.iter().map(|row| row[arm].conversions).sum();
                conversions
                    / rows
                        .iter()
                        .map(|row| level(row) * row[arm].views)
                        .sum::<f64>()
            });
        }
        arms[0] / arms[1]
    }

    #[test]
    fn the_running_fit_is_nearly_as_good_as_the_full_one() {
        let (mut running_error, mut plain_error) = (0.0, 0.0);
        for seed in 0..100 {
            let mut rng = generator(Some(seed));
            let row = |number: u32| {
                // The first arm is a quarter better, and its share rises as all rates fall.
                let share = 0.1 + 0.8 * f64::from(number) / 50.0;
                let level = if number < 25 { 0.04 } else { 0.02 };
                [(0, share, 1.25 * level), (1, 1.0 - share, level)].map(|(arm, weight, rate)| {
                    let views = f64::round(1_000.0 * weight);
                    let conversions =
                        (0..views as u32).filter(|_| rng.random_bool(rate)).count() as f64;
                    Sample::yes_no(arm, views, conversions)
                })
            };
            let rows: Vec<_> = (0..50).map(row).collect();
            let mut rates = Rates::default();
            rows.iter().for_each(|row| rates.add(row));
            running_error += (rates.rate(0).unwrap() / rates.rate(1).unwrap() - 1.25).powi(2);
            plain_error += (plain_ratio(&rows) - 1.25).powi(2);
        }
        assert!(
            running_error < 1.25 * plain_error,
            "{running_error} against {plain_error}"
        );
    }

    #[test]
    fn steady_rates_in_tiny_rows_show_no_trend() {
        const RUNS: u32 = 200;
        let excess_exposure = |seed| {
            let (mut rng, mut rates) = (generator(Some(u64::from(seed))), Rates::default());
            for number in 0..1_000 {
                // The first arm has most of its views early.
                let first = if number < 200 { 25 } else { 1 };
                rates.add(&[(0, first), (1, 50 - first)].map(|(arm, views)| {
                    let conversions = (0..views).filter(|_| rng.random_bool(0.03)).count();
                    Sample::yes_no(arm, f64::from(views), conversions as f64)
                }));
            }
            rates.arm(0).exposure / rates.arm(0).views - 1.0
        };
        let excesses: Vec<f64> = (0..RUNS).map(excess_exposure).collect();
        let runs = f64::from(RUNS);
        let mean = excesses.iter().sum::<f64>() / runs;
        let error = (excesses.iter().map(|x| (x - mean).powi(2)).sum::<f64>()).sqrt() / runs;
        assert!(
            mean.abs() < 3.0 * error && error < 0.006,
            "{mean} ± {error}"
        );
    }

    #[test]
    fn extreme_rows_leave_the_estimate_finite() {
        let mut rng = generator(Some(1));
        for fade in [1.0, 0.5, 1e-30, 0.0] {
            let mut rates = Rates::default();
            for _ in 0..20_000 {
                let scale = [0.0, 1.0, 1e3, 1e12][rng.random_range(0..4)];
                let row = [0, 1, 2].map(|arm| {
                    let views = scale * f64::from(rng.random_range(0..3));
                    let conversions =
                        (views * [0.0, 0.0, 0.01, 1.0][rng.random_range(0..4)]).floor();
                    Sample::yes_no(arm, views, conversions)
                });
                rates.fade(fade);
                rates.add(&row);
                assert!(rates.level.is_normal() && rates.sum(|arm| arm.exposure).is_finite());
            }
        }
    }
}
