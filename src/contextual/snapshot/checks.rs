//! Checks of what was read back, so that no number can cause a panic or a NaN later.

use std::ops::RangeInclusive;

use crate::error::{Error, require};

/// Far beyond any count that learning leads to, and far below any overflow.
pub(super) const MAX_COUNT: f64 = 1e18;

pub(super) fn within(
    name: &'static str,
    value: f64,
    range: RangeInclusive<f64>,
) -> Result<f64, Error> {
    let (ok, (low, high)) = (range.contains(&value), range.into_inner());
    require(ok, name, value, format_args!("from {low:?} to {high:?}"))
}

pub(super) fn count(name: &'static str, count: u64) -> Result<u64, Error> {
    within(name, count as f64, 0.0..=MAX_COUNT).map(|_| count)
}

pub(super) fn length(name: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    require(found == expected, name, found as f64, expected).map(drop)
}
