//! The unit that the statistics take in: one slot's counts under one period's weights.

use crate::experiment::definition::journal::{Journal, Period};
use crate::experiment::definition::settings::Settings;
use crate::store::{Counts, FULL_SQUARE_UNIT, MOMENT_UNIT, VALUE_UNIT};

/// A row's slot and period. Rows are folded in this order.
pub(super) type RowKey = (u64, u32);

/// One arm's part of a row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ArmCounts {
    pub arm: u16,
    pub weight: f64,
    /// The weight that the arm is sure to keep for the whole cycle.
    pub floor: f64,
    pub counts: Counts,
}

/// A row of `period` that has no views yet.
pub(crate) fn empty_row(period: &Period, settings: &Settings) -> Box<[ArmCounts]> {
    let arms = period.weights.iter().zip(&period.floors);
    arms.map(|(&(arm, weight), &floor)| ArmCounts {
        arm,
        weight,
        // With no cycle to last for, the weight itself can serve, and it gives a quicker verdict.
        floor: if settings.cycle.is_zero() {
            weight
        } else {
            floor
        },
        counts: Counts::default(),
    })
    .collect()
}

/// Sums over views of their rewards. A reward is 1 for a conversion or, with values, the view's
/// total as a share of the cap.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rewards {
    /// The rewards that the test counts: within the window, and at most 1.
    pub sum: f64,
    pub squares: f64,
    pub cubes: f64,
    /// The rewards with nothing left out: late ones too, and with no cap.
    pub full_sum: f64,
    pub full_squares: f64,
    /// The part of `full_sum` that came late, and an estimate of its variance.
    pub late: f64,
    pub late_variance: f64,
}

impl Rewards {
    pub fn new(counts: &Counts, settings: &Settings) -> Self {
        let Some(cap) = settings.cap else {
            return Self::yes_no(counts.conversions as f64, counts.late as f64);
        };
        let share_of_cap = |value: u64| value as f64 / (cap * VALUE_UNIT).round();
        let sum = share_of_cap(counts.capped);
        // The stored squares are rounded up, which matters only for rewards near 0.
        let squares = (counts.squares as f64 / MOMENT_UNIT).min(sum);
        let late = share_of_cap(counts.full_value.saturating_sub(counts.value));
        Self {
            sum,
            squares,
            cubes: counts.cubes as f64 / MOMENT_UNIT,
            full_sum: share_of_cap(counts.full_value),
            full_squares: if counts.full_value == counts.capped {
                squares
            } else {
                counts.full_squares as f64 / FULL_SQUARE_UNIT
            },
            late,
            late_variance: late * late / counts.late.max(1) as f64,
        }
    }

    pub fn yes_no(conversions: f64, late: f64) -> Self {
        Self {
            sum: conversions,
            squares: conversions,
            cubes: conversions,
            full_sum: conversions + late,
            full_squares: conversions + late,
            late,
            late_variance: late,
        }
    }
}

/// One arm's part of a row, in the form that the statistics use.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub arm: u16,
    pub weight: f64,
    pub floor: f64,
    pub views: f64,
    pub conversions: f64,
    pub rewards: Rewards,
}

impl Sample {
    pub fn new(part: &ArmCounts, settings: &Settings) -> Self {
        Self {
            arm: part.arm,
            weight: part.weight,
            floor: part.floor,
            views: part.counts.views as f64,
            conversions: part.counts.conversions as f64,
            rewards: Rewards::new(&part.counts, settings),
        }
    }

    /// Each arm's part of `row`, unless the row has no views.
    pub fn of_row(journal: &Journal, row: &[ArmCounts]) -> Option<Vec<Self>> {
        let has_views = row.iter().any(|part| part.counts.views > 0);
        let sample = |part| Self::new(part, &journal.settings);
        has_views.then(|| row.iter().map(sample).collect())
    }

    #[cfg(test)]
    pub fn yes_no(arm: u16, views: f64, conversions: f64) -> Self {
        Self {
            arm,
            weight: 1.0,
            floor: 1.0,
            views,
            conversions,
            rewards: Rewards::yes_no(conversions, 0.0),
        }
    }
}
