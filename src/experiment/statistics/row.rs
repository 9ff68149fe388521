//! The unit that the statistics take in: one slot's counts under one period's weights.

use std::collections::BTreeMap;

use crate::experiment::definition::cells::{Address, Metric};
use crate::experiment::definition::journal::{Journal, Period};
use crate::experiment::definition::settings::{MAX_GUARDRAILS, Settings};
use crate::store::{Cell, Counts, FULL_SQUARE_UNIT, MOMENT_UNIT, VALUE_UNIT};

/// A row's slot and period. Rows are folded in this order.
pub(super) type RowKey = (u64, u32);

/// One arm's part of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ArmCounts {
    pub arm: u16,
    pub weight: f64,
    /// The weight that the arm is sure to keep for the whole cycle.
    pub floor: f64,
    pub counts: Counts,
    /// The views that had each guardrail's event.
    pub events: [u64; MAX_GUARDRAILS],
}

impl ArmCounts {
    /// Takes in the new totals of the arm's cell for `metric`.
    pub fn set(&mut self, metric: Metric, counts: Counts) {
        match metric {
            Metric::Conversion => {
                self.counts = counts;
                // A conversion proves its view, even if the replica that counted it has crashed.
                self.counts.views = counts.views.max(counts.conversions);
            }
            Metric::Guardrail(place) => {
                self.events[usize::from(place)] = counts.conversions + counts.late;
            }
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Rows(pub BTreeMap<RowKey, Box<[ArmCounts]>>);

impl Rows {
    /// The part of a row that `cell` belongs to. There is none for overdue events, or if a replica
    /// that missed the restoring of a backup named a period or an arm that the journal lacks.
    pub fn part(&mut self, journal: &Journal, cell: Cell) -> Option<(&mut ArmCounts, Metric)> {
        let Address { arm, metric, .. } = Address::of(cell, journal)?;
        let period = journal.period(cell.period)?;
        let place = period.weights.iter().position(|&(id, _)| id == arm)?;
        let row = self.0.entry((cell.slot, cell.period));
        let row = row.or_insert_with(|| empty_row(period, &journal.settings));
        Some((&mut row[place], metric))
    }
}

/// A row of `period` that has no views yet.
fn empty_row(period: &Period, settings: &Settings) -> Box<[ArmCounts]> {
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
        events: [0; MAX_GUARDRAILS],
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
    /// The part of `full_sum` that came late, which refunds can make negative, and an estimate of
    /// its variance.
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
        let late = share_of_cap(counts.full_value) - share_of_cap(counts.value);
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
    events: [u64; MAX_GUARDRAILS],
}

impl Sample {
    fn new(part: &ArmCounts, settings: &Settings) -> Self {
        Self {
            arm: part.arm,
            weight: part.weight,
            floor: part.floor,
            views: part.counts.views as f64,
            conversions: part.counts.conversions as f64,
            rewards: Rewards::new(&part.counts, settings),
            events: part.events,
        }
    }

    /// The same views, with the guardrail's events in place of conversions.
    pub fn of_guardrail(&self, guardrail: u8) -> Self {
        let conversions = self.events[usize::from(guardrail)] as f64;
        Self {
            conversions,
            rewards: Rewards::yes_no(conversions, 0.0),
            ..*self
        }
    }

    /// Each arm's part of a `row` of `slot`, unless the row has no views or is excluded.
    pub fn of_row(journal: &Journal, slot: u64, row: &[ArmCounts]) -> Option<Vec<Self>> {
        let counts = row.iter().any(|part| part.counts.views > 0) && !journal.excludes_slot(slot);
        let sample = |part| Self::new(part, &journal.settings);
        counts.then(|| row.iter().map(sample).collect())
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
            events: [0; MAX_GUARDRAILS],
        }
    }
}
