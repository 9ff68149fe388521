//! Events that came too late to be checked for repeats, by the day of their view.
//!
//! They can only hold back a verdict. The oldest views have had the longest to show such events, so
//! they speak for the newer ones.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lateness::{CLEARLY_MORE, LateGain};
use crate::experiment::definition::calendar::DAY;
use crate::experiment::definition::cells::{Address, Metric, OverdueCounts, WEIGHTED_UNIT};
use crate::experiment::definition::journal::Journal;

/// The sums of an arm's weighted rewards and of their squares, as in [`OverdueCounts`].
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Weighted {
    sum: i128,
    squares: i128,
}

/// Each day has its gains, and then its losses. The sums are integers, so they do not depend on the
/// order in which the cells were read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Overdue(BTreeMap<(u16, Metric, u64), [Weighted; 2]>);

impl Overdue {
    /// Adds the `counts` of the cell at `address`, or takes them away if `sign` is −1.
    pub fn add(&mut self, journal: &Journal, address: &Address, counts: OverdueCounts, sign: i128) {
        let Some(hour) = (address.overdue.clone()).filter(|hour| !journal.excludes(hour.clone()))
        else {
            return;
        };
        let day = journal.calendar.stretch(hour.start, DAY).start;
        let sums = self
            .0
            .entry((address.arm, address.metric, day))
            .or_default();
        for (side, sums) in sums.iter_mut().enumerate() {
            sums.sum += sign * i128::from(counts.weighted[side]);
            sums.squares += sign * i128::from(counts.weighted_squares[side]);
        }
    }

    /// Frees the days of retired arms, which no verdict is about.
    pub fn drop_retired(&mut self, journal: &Journal) {
        let is_retired = |arm: u16| {
            (journal.arms.get(usize::from(arm))).is_some_and(|arm| arm.retired.is_some())
        };
        self.0.retain(|&(arm, ..), _| !is_retired(arm));
    }

    /// The most by which `ratio` times the second of `arms` clearly exceeds the first, for each view,
    /// over the first days of `time`. `days` has each day's start and views, in order.
    pub fn gain(
        &self,
        (metric, arms): (Metric, [u16; 2]),
        ratio: f64,
        time: &Range<u64>,
        days: &[(u64, f64)],
    ) -> LateGain {
        let mut most = LateGain::default();
        if self.0.is_empty() {
            return most;
        }
        let first = days.partition_point(|&(day, _)| day < time.start);
        let days = &days[first..days.partition_point(|&(day, _)| day < time.end).max(first)];
        // Orders that were only sent again could hide refunds, so the losses are also taken alone.
        for signs in [[1.0, -1.0], [0.0, -1.0]] {
            let (mut gain, mut variance, mut views) = (0.0, 0.0, 0.0);
            for &(day, more) in days {
                views += more;
                for (arm, multiple) in arms.into_iter().zip([-1.0, ratio]) {
                    let sides = self.0.get(&(arm, metric, day)).into_iter().flatten();
                    for (sums, factor) in sides.zip(signs.map(|sign| sign * multiple)) {
                        gain += factor * sums.sum as f64 / WEIGHTED_UNIT;
                        variance += factor * factor * sums.squares as f64 / WEIGHTED_UNIT;
                    }
                }
                let error = variance.sqrt();
                if gain > CLEARLY_MORE * error {
                    most.raise(|errors| (gain - errors * error) / views);
                }
            }
        }
        most
    }
}
