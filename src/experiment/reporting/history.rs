//! The counts over time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::experiment::syncing::state::State;

/// The views made in one slot of time, which is a period long unless a cycle ends within it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Slot {
    /// When the slot ends, by the store's clock.
    pub end: SystemTime,
    /// Each arm's views, in the order of [`Report::arms`](crate::experiment::Report::arms).
    pub views: Vec<u64>,
    /// How many of those views have converted within the window.
    pub conversions: Vec<u64>,
}

pub(crate) fn history(state: &State) -> Vec<Slot> {
    let zeros = || vec![0; state.journal.arms.len()];
    let mut slots: Vec<Slot> = Vec::new();
    for (cell, counts) in state
        .results
        .cells(&state.journal)
        .filter(|(_, counts)| counts.views > 0)
    {
        let end = UNIX_EPOCH + Duration::from_millis(cell.slot);
        let slot = match slots.last_mut() {
            Some(slot) if slot.end == end => slot,
            _ => slots.push_mut(Slot {
                end,
                views: zeros(),
                conversions: zeros(),
            }),
        };
        slot.views[usize::from(cell.arm)] += counts.views;
        slot.conversions[usize::from(cell.arm)] += counts.conversions;
    }
    slots
}
