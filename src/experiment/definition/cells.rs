//! What a store's cell stands for. A store keeps its numbers as they are, and knows none of this.
//!
//! - The top four bits of `arm` are the *metric*: 0 for conversions, and then each guardrail.
//! - The top bit of `period` marks *overdue* events, which came when their view's own cell was
//!   final. Their `slot` is the end of the day on which they came, and the rest of `period` is the
//!   hour of their view. Days and hours count from the experiment's creation.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, DAY, HOUR};
use super::journal::Journal;
use super::settings::{MAX_ARMS, MAX_GUARDRAILS};
use super::ticket::View;
use crate::store::{Cell, Counts};

const ARM_BITS: u32 = MAX_ARMS.ilog2();
const OVERDUE: u32 = 1 << 31;

const _: () = assert!(MAX_ARMS.is_power_of_two() && MAX_GUARDRAILS < 1 << (16 - ARM_BITS));

/// What stands for 1 in the weighted sums of [`OverdueCounts`].
pub(crate) const WEIGHTED_UNIT: f64 = 65_536.0;

/// An overdue amount counts for at most this many caps, which keeps its square in range.
const MOST_CAPS: f64 = 4_096.0;

/// A kind of event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Metric {
    Conversion,
    /// By its place among the experiment's guardrails.
    Guardrail(u8),
}

impl Metric {
    fn number(self) -> u16 {
        match self {
            Self::Conversion => 0,
            Self::Guardrail(place) => 1 + u16::from(place),
        }
    }

    /// The cell for this kind of event, beside the one that has the `views`.
    pub fn beside(self, views: Cell) -> Cell {
        Cell {
            arm: self.number() << ARM_BITS | views.arm,
            ..views
        }
    }

    /// The cell in which events of this kind are counted for `view`.
    pub fn cell(self, calendar: &Calendar, view: &View) -> Cell {
        self.beside(Cell {
            slot: calendar.slot(view.time).end,
            period: view.period,
            arm: view.arm,
        })
    }

    /// The cell for such an event that is overdue at `now`.
    pub fn overdue_cell(self, calendar: &Calendar, view: &View, now: u64) -> Cell {
        Cell {
            slot: calendar.stretch(now, DAY).end,
            period: OVERDUE | (view.time.saturating_sub(calendar.origin) / HOUR) as u32,
            ..self.cell(calendar, view)
        }
    }

    /// Identifies this kind of event of `view` in the store, and sorts by time.
    pub fn key(self, view: &View) -> u128 {
        view.key() ^ u128::from(self.number())
    }
}

/// A cell's meaning.
#[derive(Debug, Clone)]
pub(crate) struct Address {
    pub arm: u16,
    pub metric: Metric,
    /// The hour of the views, if the cell is for overdue events.
    pub overdue: Option<Range<u64>>,
}

impl Address {
    /// `None` for a metric that the experiment does not have.
    pub fn of(cell: Cell, journal: &Journal) -> Option<Self> {
        let start = journal.calendar.origin + u64::from(cell.period & !OVERDUE) * HOUR;
        let number = cell.arm >> ARM_BITS;
        (usize::from(number) <= journal.guardrails.len()).then(|| Self {
            arm: cell.arm % MAX_ARMS as u16,
            metric: match number {
                0 => Metric::Conversion,
                _ => Metric::Guardrail(number as u8 - 1),
            },
            overdue: (cell.period & OVERDUE != 0).then_some(start..start + HOUR),
        })
    }
}

/// The totals of a cell of overdue events. Stored totals cannot be negative, so each sum is kept as
/// its gains and its losses.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OverdueCounts {
    pub events: u64,
    /// In the store's units.
    pub value: [u64; 2],
    /// The sum of each reward over its view's weight, and the sum of their squares. A view's period
    /// may be forgotten by now, so the weight is taken from the ticket.
    pub weighted: [u64; 2],
    pub weighted_squares: [u64; 2],
}

impl OverdueCounts {
    /// One event of `view`. Its `amount` is 0 if it has none, and is in the units of `cap`.
    pub fn new(view: &View, amount: i64, cap: u64) -> Self {
        let reward = match amount {
            0 => 1.0,
            _ => (amount.unsigned_abs() as f64 / cap as f64).min(MOST_CAPS),
        };
        let weighted = reward / f64::from_bits(view.probability_bits);
        let signed = |size: u64| if amount < 0 { [0, size] } else { [size, 0] };
        let in_units = |size: f64| (size * WEIGHTED_UNIT).round() as i64 as u64;
        Self {
            events: 1,
            value: signed(amount.unsigned_abs()),
            weighted: signed(in_units(weighted)),
            weighted_squares: signed(in_units(weighted * weighted)),
        }
    }
}

// The first two totals are left at 0, since they are summed over all cells as views and conversions.
impl From<OverdueCounts> for Counts {
    fn from(counts: OverdueCounts) -> Self {
        let ([gained, lost], [up, down]) = (counts.value, counts.weighted);
        let (events, [up_squares, down_squares]) = (counts.events, counts.weighted_squares);
        Self::from_array([
            0,
            0,
            events,
            gained,
            lost,
            up,
            down,
            up_squares,
            down_squares,
        ])
    }
}

impl From<Counts> for OverdueCounts {
    fn from(counts: Counts) -> Self {
        let [
            _,
            _,
            events,
            gained,
            lost,
            up,
            down,
            up_squares,
            down_squares,
        ] = counts.to_array();
        Self {
            events,
            value: [gained, lost],
            weighted: [up, down],
            weighted_squares: [up_squares, down_squares],
        }
    }
}
