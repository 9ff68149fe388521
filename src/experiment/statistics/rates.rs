//! Conversion rates, corrected for drift that all arms share.
//!
//! A rate is modelled as the arm's level times the slot's. Each row in turn is given the slot level
//! that best explains its conversions, and its views are scaled by that level into *exposure*. An
//! arm shown mostly in bad hours then has little exposure, and conversions over exposure is fair
//! to it. Exposure is scaled to add up to the views, so the result is the arm's rate under the
//! average conditions of the whole experiment.

use std::collections::VecDeque;

use super::{Outcome, RowKey};

/// A tiny row's level is pulled toward the last row's with the force of this many conversions. The
/// pull fades for rows that expect more, which can speak for themselves.
const INERTIA: f64 = 10.0;

/// An arm is new until its views would have given this many conversions at the overall rate.
const NEW_ARM_CONVERSIONS: f64 = 5.0;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    pub views: f64,
    pub exposure: f64,
    pub conversions: f64,
}

/// The estimate after some number of rows.
#[derive(Debug, Clone)]
pub(crate) struct Rates {
    /// By arm id, as far as any row has gone.
    arms: Vec<Totals>,
    level: f64,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            arms: Vec::new(),
            level: 1.0,
        }
    }
}

impl Rates {
    pub(super) fn totals(&self, arm: u16) -> Totals {
        self.arms.get(usize::from(arm)).copied().unwrap_or_default()
    }

    fn sum(&self, field: impl Fn(&Totals) -> f64) -> f64 {
        self.arms.iter().map(field).sum()
    }

    /// The arm's corrected rate, once it has a view.
    pub fn rate(&self, arm: u16) -> Option<f64> {
        let Totals {
            exposure,
            conversions,
            ..
        } = self.totals(arm);
        (exposure > 0.0).then(|| (conversions / exposure).min(1.0))
    }

    /// Whether the arm has had enough views for its rate to mean something.
    pub fn is_established(&self, arm: u16) -> bool {
        let overall = self.sum(|arm| arm.conversions) / self.sum(|arm| arm.views).max(1.0);
        self.totals(arm).views * overall >= NEW_ARM_CONVERSIONS
    }

    pub(super) fn fade(&mut self, factor: f64) {
        for arm in &mut self.arms {
            arm.views *= factor;
            arm.exposure *= factor;
            arm.conversions *= factor;
        }
    }

    pub(super) fn add(&mut self, row: &[Outcome]) {
        if row.iter().all(|outcome| outcome.views == 0.0) {
            return;
        }
        for outcome in row {
            let arm = usize::from(outcome.arm);
            self.arms
                .resize(self.arms.len().max(arm + 1), Totals::default());
            self.arms[arm].views += outcome.views;
            self.arms[arm].conversions += outcome.conversions;
        }
        let level = self.fit_level(row);
        for outcome in row {
            self.arms[usize::from(outcome.arm)].exposure += level * outcome.views;
        }
        let scale = self.sum(|arm| arm.views) / self.sum(|arm| arm.exposure);
        for arm in &mut self.arms {
            arm.exposure *= scale;
        }
        self.level = level * scale;
    }

    /// The level of `row`, whose views and conversions are in the totals but whose exposure is not.
    fn fit_level(&self, row: &[Outcome]) -> f64 {
        // Each arm starts from one conversion, and the views that it takes at the overall rate.
        let start = (self.sum(|arm| arm.views) + 1.0) / (self.sum(|arm| arm.conversions) + 1.0);
        let views: f64 = row.iter().map(|outcome| outcome.views).sum();
        let conversions: f64 = row.iter().map(|outcome| outcome.conversions).sum();
        let pull = INERTIA * INERTIA / (INERTIA + self.level * views / start);

        // The conversions expected at a level, with each arm's rate refitted to it, rise with the
        // level and are concave. So Newton's method climbs from 0 to where they equal those seen.
        let mut level = 0.0;
        loop {
            let (mut expected, mut slope) = (pull * level / self.level, pull / self.level);
            for outcome in row {
                let arm = self.totals(outcome.arm);
                let exposure = start + arm.exposure + level * outcome.views;
                let per_level = outcome.views * (arm.conversions + 1.0) / exposure;
                expected += level * per_level;
                slope += per_level * (start + arm.exposure) / exposure;
            }
            let step = (conversions + pull - expected) / slope;
            level += step;
            if step <= 1e-6 * level || step.is_nan() {
                return level;
            }
        }
    }
}

/// [`Rates`] after each recent row, so that a late batch needs only the rows from its own redone.
/// The estimate therefore depends on the counts alone, and not on the order that they arrived in.
#[derive(Debug)]
pub(super) struct Trail {
    /// In milliseconds; infinite for none.
    half_life: f64,
    steps: VecDeque<(RowKey, Rates)>,
}

impl Trail {
    pub fn new(half_life: f64) -> Self {
        Self {
            half_life,
            steps: VecDeque::new(),
        }
    }

    pub fn last_row(&self) -> Option<RowKey> {
        self.steps.back().map(|(key, _)| *key)
    }

    /// The estimate at `time`, which is no earlier than the last row.
    pub fn at(&self, time: u64) -> Rates {
        let Some(((slot, _), rates)) = self.steps.back() else {
            return Rates::default();
        };
        let mut rates = rates.clone();
        rates.fade((-((time - slot) as f64) / self.half_life).exp2());
        rates
    }

    pub fn push(&mut self, key: RowKey, row: &[Outcome]) {
        let mut rates = self.at(key.0);
        rates.add(row);
        self.steps.push_back((key, rates));
    }

    /// Undoes the rows from `key` on, or every row if the steps that far back are gone.
    pub fn rewind(&mut self, key: RowKey) {
        self.steps
            .truncate(self.steps.partition_point(|(step, _)| *step < key));
    }

    /// Drops the steps that no change after `horizon` could rewind to.
    pub fn trim(&mut self, horizon: u64) {
        let old = self
            .steps
            .partition_point(|((slot, _), _)| *slot <= horizon);
        self.steps.drain(..old.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    /// The maximum-likelihood fit of arm and slot levels to all rows at once.
    fn plain_ratio(rows: &[[Outcome; 2]]) -> f64 {
        let mut arms = [1.0; 2];
        for _ in 0..500 {
            let level = |[a, b]: &[Outcome; 2]| {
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
                    let views = (1_000.0 * weight).round();
                    let conversions =
                        (0..views as u32).filter(|_| rng.random_bool(rate)).count() as f64;
                    Outcome {
                        arm,
                        weight,
                        views,
                        conversions,
                    }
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
                    Outcome {
                        arm,
                        weight: 1.0,
                        views,
                        conversions,
                    }
                });
                rates.fade(fade);
                rates.add(&row);
                assert!(rates.level.is_normal() && rates.sum(|arm| arm.exposure).is_finite());
            }
        }
    }
}
