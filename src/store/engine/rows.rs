//! An experiment's cells and claims as rows.

use super::backend::{Key, Row};
use crate::Error;
use crate::store::counts::{Cell, Claimed, Claims, Counts};

/// What a ticket's first number says of its item 0.
const ON_TIME: u64 = 0;
const LATE: u64 = 1;
const ABSENT: u64 = 2;

pub(super) fn cell_key(cell: Cell) -> Key {
    Key {
        numbers: [cell.slot, cell.period.into(), cell.arm.into()],
        ..Key::default()
    }
}

pub(super) fn cell_row(version: u64, cell: Cell, counts: Counts) -> Row {
    let mut row = Row::new(cell_key(cell), &[version], &[]);
    row.numbers[1..].copy_from_slice(&counts.to_array());
    row
}

/// The inverse of [`cell_row`].
pub(super) fn parse_cell(row: &Row) -> (u64, Cell, Counts) {
    let ([slot, period, arm], [version, totals @ ..]) = (row.key.numbers, row.numbers);
    let cell = Cell {
        slot,
        period: period as u32,
        arm: arm as u16,
    };
    (version, cell, Counts::from_array(totals))
}

pub(super) fn claims_row(key: Key, claims: &Claims) -> Row {
    let numbers = claims.first.map_or([ABSENT, 0, 0], |first| {
        [
            first.in_window.map_or(LATE, |_| ON_TIME),
            first.in_window.unwrap_or(0).cast_unsigned(),
            first.at_any_time.cast_unsigned(),
        ]
    });
    let mut row = Row::new(key, &numbers, &[]);
    if !claims.others.is_empty() {
        row.bytes = postcard::to_allocvec(&claims.others).expect("plain data always encodes");
    }
    row
}

/// The inverse of [`claims_row`].
pub(super) fn parse_claims(row: &Row) -> Result<Claims, Error> {
    let [state, in_window, at_any_time, ..] = row.numbers;
    let first = (state != ABSENT).then_some(Claimed {
        in_window: (state == ON_TIME).then_some(in_window.cast_signed()),
        at_any_time: at_any_time.cast_signed(),
    });
    let others = match &row.bytes[..] {
        [] => Default::default(),
        bytes => postcard::from_bytes(bytes).map_err(|_| Error::StoreFormat {
            reason: "the items of a ticket are damaged".into(),
        })?,
    };
    Ok(Claims { first, others })
}
