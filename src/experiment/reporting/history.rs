//! The counts and the weights over time.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::span::moment;
use crate::experiment::definition::journal::Journal;
use crate::experiment::statistics::{ArmCounts, Rows};
use crate::store::{Cell, Counts, MOMENT_UNIT, VALUE_UNIT};

/// The views made in one slot of time, which is a period long unless a cycle ends within it.
///
/// Each list but `parts` has an entry for each arm, in the order of
/// [`Report::arms`](crate::experiment::Report::arms).
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Slot {
    /// When the slot ends, by the store's clock.
    pub end: SystemTime,
    /// Whether it lies in an [excluded](crate::experiment::Experiment::exclude) time.
    pub excluded: bool,
    /// Each arm's views.
    pub views: Vec<u64>,
    /// How many of those views have converted within the window.
    pub conversions: Vec<u64>,
    /// The sum of their totals within the window, with no cap; 0 without values.
    pub values: Vec<f64>,
    /// Each arm's chance of being shown, as a mean over the slot's views.
    pub weights: Vec<f64>,
    /// The counts under each set of weights. Replicas take up new weights at slightly different
    /// times, so a slot often has more than one set.
    pub parts: Vec<SlotPart>,
}

/// One arm's views in one [`Slot`], under one set of weights: all that a verdict is worked out from.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SlotPart {
    /// The number of the set of weights. Each arm that it made active has a part, even with no views.
    pub period: u32,
    /// The arm's place in [`Report::arms`](crate::experiment::Report::arms).
    pub arm: usize,
    /// The chance with which each of these views was given to the arm.
    pub weight: f64,
    /// The arm's floor, which sets how much these views count in its comparisons. With no cycle,
    /// it is the weight.
    pub floor: f64,
    /// The arm's views.
    pub views: u64,
    /// Those that converted within the window.
    pub conversions: u64,
    /// Those that converted only after it.
    pub late: u64,
    /// The sum of their totals within the window. Like the rest, it is 0 without values.
    pub value: f64,
    /// The same, with each total cut to the cap.
    pub capped_value: f64,
    /// The sum of the squares of those capped totals, each as a share of the cap.
    pub squares: f64,
    /// The sum of their cubes.
    pub cubes: f64,
}

/// The slots that have views, oldest first. `journal` must hold the periods of all the `cells`.
pub(crate) fn history(
    journal: &Journal,
    cells: impl IntoIterator<Item = (Cell, Counts)>,
) -> Vec<Slot> {
    let mut rows = Rows::default();
    for (cell, counts) in cells {
        if let Some((part, metric)) = rows.part(journal, cell) {
            part.set(metric, counts);
        }
    }
    let mut slots: BTreeMap<u64, Vec<SlotPart>> = BTreeMap::new();
    for ((slot, period), row) in rows.0 {
        let parts = row.iter().map(|arm| SlotPart::new(period, arm));
        slots.entry(slot).or_default().extend(parts);
    }
    let viewed = slots
        .into_iter()
        .filter(|(_, parts)| parts.iter().any(|part| part.views > 0));
    viewed
        .map(|(end, parts)| Slot::new(journal, end, parts))
        .collect()
}

impl SlotPart {
    fn new(period: u32, part: &ArmCounts) -> Self {
        let counts = part.counts;
        Self {
            period,
            arm: usize::from(part.arm),
            weight: part.weight,
            floor: part.floor,
            views: counts.views,
            conversions: counts.conversions,
            late: counts.late,
            value: counts.value as f64 / VALUE_UNIT,
            capped_value: counts.capped as f64 / VALUE_UNIT,
            squares: counts.squares as f64 / MOMENT_UNIT,
            cubes: counts.cubes as f64 / MOMENT_UNIT,
        }
    }
}

impl Slot {
    fn new(journal: &Journal, end: u64, parts: Vec<SlotPart>) -> Self {
        let arms = journal.arms.len();
        let views_of = |parts: &[SlotPart]| parts.iter().map(|part| part.views as f64).sum::<f64>();
        let (mut views, mut conversions) = (vec![0; arms], vec![0; arms]);
        let (mut values, mut weights) = (vec![0.0; arms], vec![0.0; arms]);
        let all_views = views_of(&parts);
        for row in parts.chunk_by(|a, b| a.period == b.period) {
            let share_of_slot = views_of(row) / all_views;
            for part in row {
                views[part.arm] += part.views;
                conversions[part.arm] += part.conversions;
                values[part.arm] += part.value;
                weights[part.arm] += part.weight * share_of_slot;
            }
        }
        Self {
            end: moment(journal, end),
            excluded: journal.excludes_slot(end),
            views,
            conversions,
            values,
            weights,
            parts,
        }
    }
}
