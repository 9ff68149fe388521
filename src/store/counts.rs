//! What is counted for each cell, and how one view's conversions add to it.
//!
//! A view adds to each total a function of its [`Claims`], which hold the largest amount sent for
//! each of its items. Every total is an integer, so the totals are exact and do not depend on the
//! order of the claims. `redis/claims.lua` repeats this arithmetic, operation for operation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Values are stored in millionths of the user's unit.
pub(crate) const VALUE_UNIT: f64 = 1e6;

/// What stands for 1 in [`Counts::squares`] and [`Counts::cubes`].
pub(crate) const MOMENT_UNIT: f64 = (1_u64 << 32) as f64;

/// What stands for 1 in [`Counts::full_squares`].
pub(crate) const FULL_SQUARE_UNIT: f64 = (1 << 20) as f64;

/// A total stops here, which is the most that SQLite and Redis can hold.
const MAX_TOTAL: u64 = i64::MAX as u64;

/// The most that a view's items count for. It is below 2⁵³, so Lua's doubles hold it exactly.
const MAX_AMOUNT: i128 = 9_000_000_000_000_000;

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
    /// Views, and nothing else.
    pub fn of_views(views: u64) -> Self {
        Self {
            views,
            ..Self::default()
        }
    }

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

    /// Adds each of the totals of `other`.
    pub fn add(&mut self, other: Self) {
        self.replace(Self::default(), other);
    }

    /// Takes in `new` claims for one view, under a [`cap`](super::Batch::cap), and adds them to
    /// those that were `kept` for it. Returns whether `kept` changed, as it does not for a repeat.
    pub fn claim<'a>(
        &mut self,
        kept: &mut Claims,
        new: impl IntoIterator<Item = &'a Claim>,
        cap: u64,
    ) -> bool {
        let before = kept.counts(cap);
        let mut is_changed = false;
        for claim in new {
            is_changed |= kept.merge(claim.item, claim.claimed);
        }
        self.replace(before, kept.counts(cap));
        is_changed
    }

    fn replace(&mut self, old: Self, new: Self) {
        let (totals, old, new) = (self.to_array(), old.to_array(), new.to_array());
        let total = |i: usize| totals[i].saturating_add(new[i]).saturating_sub(old[i]);
        *self = Self::from_array(std::array::from_fn(|i| total(i).min(MAX_TOTAL)));
    }
}

/// A claim that a view converted. Several replicas may send the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    /// Where the view was counted.
    pub cell: Cell,
    /// Identifies the view, and always comes with the same cell. Tickets sort by time, so that a
    /// batch's are close together in an index.
    pub ticket: u128,
    /// Identifies an order or a refund of the view. It is 0 for a plain conversion or a running
    /// total, and always 0 without values.
    pub item: u64,
    /// What was sent for the item.
    pub claimed: Claimed,
}

/// The largest amounts that were sent for one item, each within 9e15 of 0. Without values, they
/// are 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claimed {
    /// The largest sent within the window, or `None` if all came late.
    pub in_window: Option<i64>,
    /// The largest sent at any time.
    pub at_any_time: i64,
}

impl Claimed {
    /// One amount.
    pub fn new(amount: i64, late: bool) -> Self {
        Self {
            in_window: (!late).then_some(amount),
            at_any_time: amount,
        }
    }

    /// The two together.
    pub fn merge(self, other: Self) -> Self {
        Self {
            in_window: self.in_window.max(other.in_window),
            at_any_time: self.at_any_time.max(other.at_any_time),
        }
    }
}

/// All that has been claimed for one view, which a store keeps by ticket. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims {
    /// Item 0, which is the only one that most views have.
    pub first: Option<Claimed>,
    /// The other items.
    pub others: BTreeMap<u64, Claimed>,
}

impl Claims {
    /// Returns whether anything changed.
    fn merge(&mut self, item: u64, claimed: Claimed) -> bool {
        let before = match item {
            0 => self.first,
            _ => self.others.get(&item).copied(),
        };
        let after = before.map_or(claimed, |before| before.merge(claimed));
        match item {
            0 => self.first = Some(after),
            _ => _ = self.others.insert(item, after),
        }
        before != Some(after)
    }

    /// What the view adds to its cell, apart from being a view.
    fn counts(&self, cap: u64) -> Counts {
        // Only the sum is clamped, since a refund may arrive before its order.
        let sum = |amount: fn(&Claimed) -> i64| {
            let items = self.first.iter().chain(self.others.values());
            let sum: i128 = items.map(|item| i128::from(amount(item))).sum();
            sum.clamp(0, MAX_AMOUNT) as u64
        };
        let value = sum(|item| item.in_window.unwrap_or(0));
        let full_value = sum(|item| item.at_any_time);
        // A conversion with no value is item 0 with an amount of 0.
        let on_time = value > 0 || self.first.is_some_and(|first| first.in_window == Some(0));
        let ever = full_value > 0 || self.first.is_some_and(|first| first.at_any_time == 0);

        let over_cap = |value: u64| value as f64 / cap.max(1) as f64;
        let share = over_cap(value.min(cap));
        let full_share = over_cap(full_value).min(4_096.0);
        Counts {
            views: 0,
            conversions: on_time.into(),
            late: (ever && !on_time).into(),
            value,
            capped: value.min(cap),
            squares: (share * share * MOMENT_UNIT).ceil() as u64,
            cubes: (share * share * share * MOMENT_UNIT).floor() as u64,
            full_value,
            full_squares: (full_share * full_share * FULL_SQUARE_UNIT).ceil() as u64,
        }
    }
}
