//! What is counted for each cell, and how one view's conversions add to it.
//!
//! A view adds to each total a function of its [`Claimed`], which is the largest of what was sent
//! for it. Every total is an integer, so the totals are exact and do not depend on the order of
//! the claims. `redis/apply.lua` repeats this arithmetic, operation for operation.

use serde::{Deserialize, Serialize};

/// Values are stored in millionths of the user's unit.
pub(crate) const VALUE_UNIT: f64 = 1e6;

/// What stands for 1 in [`Counts::squares`] and [`Counts::cubes`].
pub(crate) const MOMENT_UNIT: f64 = (1_u64 << 32) as f64;

/// What stands for 1 in [`Counts::full_squares`].
pub(crate) const FULL_SQUARE_UNIT: f64 = (1 << 20) as f64;

/// A total stops here, which is the most that SQLite and Redis can hold.
const MAX_TOTAL: u64 = i64::MAX as u64;

/// What counts are kept by: one arm, under one set of weights, in one slot of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell {
    /// The time at which the slot ends.
    pub slot: u64,
    /// The number of the set of weights.
    pub period: u32,
    /// The arm's id.
    pub arm: u16,
}

/// The totals of one cell. Values are in millionths, and are 0 in an experiment with none.
///
/// A store keeps them through [`to_array`](Self::to_array), and need not know what they mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Views.
    pub views: u64,
    /// Views that converted within the window.
    pub conversions: u64,
    /// Views that converted only after it.
    pub late: u64,
    /// The sum of each view's value within the window.
    pub value: u64,
    /// The same sum, with each view's value cut down to the cap.
    pub capped: u64,
    /// The sum of (capped value / cap)², in units of 2⁻³².
    pub squares: u64,
    /// The sum of (capped value / cap)³, in units of 2⁻³².
    pub cubes: u64,
    /// The sum of each view's value at any time, within the window or after it.
    pub full_value: u64,
    /// The sum of (that value / cap)², in units of 2⁻²⁰, with each ratio at most 4,096.
    pub full_squares: u64,
}

impl Counts {
    /// The totals in the order of the fields. Each fits an `i64`.
    pub fn to_array(self) -> [u64; 9] {
        [
            self.views,
            self.conversions,
            self.late,
            self.value,
            self.capped,
            self.squares,
            self.cubes,
            self.full_value,
            self.full_squares,
        ]
    }

    /// The inverse of [`to_array`](Self::to_array).
    pub fn from_array(totals: [u64; 9]) -> Self {
        let [
            views,
            conversions,
            late,
            value,
            capped,
            squares,
            cubes,
            full_value,
            full_squares,
        ] = totals;
        Self {
            views,
            conversions,
            late,
            value,
            capped,
            squares,
            cubes,
            full_value,
            full_squares,
        }
    }

    /// Takes in a claim for a view of which `before` has been counted, under a
    /// [`cap`](super::Batch::cap). Returns what to remember of the view, or `None` for a repeat
    /// that changed nothing.
    pub fn claim(&mut self, before: Option<Claimed>, claim: Claimed, cap: u64) -> Option<Claimed> {
        let after = before.map_or(claim, |before| before.merge(claim));
        if before == Some(after) {
            return None;
        }
        let old = before.map_or([0; 9], |before| before.counts(cap).to_array());
        let (new, totals) = (after.counts(cap).to_array(), self.to_array());
        let total = |i: usize| (totals[i] + new[i]).saturating_sub(old[i]).min(MAX_TOTAL);
        *self = Self::from_array(std::array::from_fn(total));
        Some(after)
    }
}

/// The largest totals that were sent for one view. Without values, each is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claimed {
    /// The largest sent within the window, or `None` if all came late.
    pub in_window: Option<u64>,
    /// The largest sent at any time. It is below 2⁵³.
    pub at_any_time: u64,
}

impl Claimed {
    /// One conversion, with the view's total so far.
    pub fn new(total: u64, late: bool) -> Self {
        Self {
            in_window: (!late).then_some(total),
            at_any_time: total,
        }
    }

    /// The two together.
    pub fn merge(self, other: Self) -> Self {
        Self {
            in_window: self.in_window.max(other.in_window),
            at_any_time: self.at_any_time.max(other.at_any_time),
        }
    }

    /// What the view adds to its cell, apart from being a view.
    fn counts(self, cap: u64) -> Counts {
        let value = self.in_window.unwrap_or(0);
        let over_cap = |value: u64| value as f64 / cap.max(1) as f64;
        let share = over_cap(value.min(cap));
        let full_share = over_cap(self.at_any_time).min(4_096.0);
        Counts {
            views: 0,
            conversions: self.in_window.is_some().into(),
            late: self.in_window.is_none().into(),
            value,
            capped: value.min(cap),
            squares: (share * share * MOMENT_UNIT).ceil() as u64,
            cubes: (share * share * share * MOMENT_UNIT).floor() as u64,
            full_value: self.at_any_time,
            full_squares: (full_share * full_share * FULL_SQUARE_UNIT).ceil() as u64,
        }
    }
}
