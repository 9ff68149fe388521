//! The statistics: from stored counts to weights and a verdict. Nothing here does I/O.

mod bet;
mod evidence;
mod rates;
mod results;
mod weights;

pub(super) use self::results::Results;

/// One arm's part in a row: a slot's views under one period's weights.
#[derive(Debug, Clone, Copy)]
struct Outcome {
    arm: u16,
    weight: f64,
    views: f64,
    conversions: f64,
}

/// A row's slot and period.
type RowKey = (u64, u32);
