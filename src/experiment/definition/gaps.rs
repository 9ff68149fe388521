//! The times that count for nothing: those that were excluded, and those that were paused.

use std::ops::Range;
use std::time::SystemTime;

use super::journal::{Journal, MAX_TIME, Status};
use crate::Error;
use crate::error::require;
use crate::store::time::unix_millis;

/// A time to exclude as it is stored: in whole milliseconds, and at least one long.
pub(crate) fn stored_exclusion(time: Range<SystemTime>) -> Result<Range<u64>, Error> {
    let seconds = match time.end.duration_since(time.start) {
        Ok(length) => length.as_secs_f64(),
        Err(backward) => -backward.duration().as_secs_f64(),
    };
    let name = "the length of the excluded range in seconds";
    require(
        seconds > 0.0,
        name,
        seconds,
        "above 0: give its start, then its end",
    )?;
    let start = unix_millis(time.start).min(MAX_TIME - 1);
    Ok(start..unix_millis(time.end).clamp(start + 1, MAX_TIME))
}

impl Journal {
    /// Whether any part of `time` is excluded.
    pub fn excludes(&self, time: Range<u64>) -> bool {
        let overlaps = |excluded: &Range<u64>| {
            excluded.start < self.wall_time(time.end) && self.wall_time(time.start) < excluded.end
        };
        self.exclusions.iter().any(overlaps)
    }

    /// Whether any part of the slot that ends at `slot` is excluded.
    pub fn excludes_slot(&self, slot: u64) -> bool {
        !self.exclusions.is_empty() && self.excludes(self.calendar.slot(slot.saturating_sub(1)))
    }

    /// When a cycle's length of time will have counted since `start`. A verdict waits for that, so
    /// that it cannot rest on the few hours that a gap has left of a day.
    pub fn cycle_counted_at(&self, start: u64) -> u64 {
        let under_way = match self.status {
            Status::Paused { since } => Some(since..MAX_TIME),
            _ => None,
        };
        let pauses = self.pauses.iter().cloned().chain(under_way);
        let pauses = pauses.map(|time| self.wall_time(time.start)..self.wall_time(time.end));
        let mut gaps: Vec<_> = pauses.chain(self.exclusions.iter().cloned()).collect();
        gaps.sort_by_key(|gap| gap.start);

        let from = self.wall_time(start);
        let (mut reached, mut left) = (from, self.calendar.cycle);
        for gap in gaps {
            let counted = gap.start.saturating_sub(reached);
            if counted >= left {
                break;
            }
            (reached, left) = (reached.max(gap.start).max(gap.end), left - counted);
        }
        start + (reached + left - from)
    }

    /// When a verdict can first rest on an arm that was added at `added`.
    pub fn first_judged(&self, added: u64) -> u64 {
        let calendar = &self.calendar;
        let start = match calendar.cycle(added) {
            Some(cycle) if added > cycle.start => cycle.end,
            Some(cycle) => cycle.start,
            None => return calendar.first_judged(added),
        };
        calendar.first_judged(self.cycle_counted_at(start) - calendar.cycle)
    }
}
