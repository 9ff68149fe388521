//! An experiment's slots and cycles. Times are milliseconds since the Unix epoch.

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) const HOUR: u64 = 3_600_000;
pub(crate) const DAY: u64 = 24 * HOUR;

/// How long after the window a replica may still deliver its events.
pub(crate) const MAX_LAG: u64 = DAY;

/// How long after the window a slot waits for the replicas' regular syncs, at most.
const GRACE: u64 = 5_000;

/// Periods and cycles both count from the experiment's creation. A slot ends where either does,
/// so a cycle is a whole number of slots even if it is not a whole number of periods.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Calendar {
    pub origin: u64,
    pub period: u64,
    pub window: u64,
    /// Zero for none.
    pub cycle: u64,
}

impl Calendar {
    /// The stretch of `length` that holds `time`.
    pub fn stretch(&self, time: u64, length: u64) -> Range<u64> {
        let start = self.origin + time.saturating_sub(self.origin) / length * length;
        start..start + length
    }

    pub fn cycle(&self, time: u64) -> Option<Range<u64>> {
        (self.cycle > 0).then(|| self.stretch(time, self.cycle))
    }

    /// The slot that holds `time`. Slots go by their ends.
    pub fn slot(&self, time: u64) -> Range<u64> {
        let period = self.stretch(time, self.period);
        match self.cycle(time) {
            Some(cycle) => period.start.max(cycle.start)..period.end.min(cycle.end),
            None => period,
        }
    }

    /// From the end of a slot until it closes.
    fn delay(&self) -> u64 {
        self.window + GRACE.min(self.period)
    }

    /// The end of the last slot that is closed at `now`.
    pub fn closed(&self, now: u64) -> u64 {
        self.slot(now.saturating_sub(self.delay())).start
    }

    /// The end of the last slot that a verdict at `now` may rest on.
    pub fn judged(&self, now: u64) -> u64 {
        let closed = self.closed(now);
        self.cycle(closed).map_or(closed, |cycle| cycle.start)
    }

    /// When the first whole cycle from `added` on, or else the slot of that time, is closed.
    pub fn first_judged(&self, added: u64) -> u64 {
        let end = match self.cycle(added) {
            Some(cycle) if added <= cycle.start => cycle.end,
            Some(cycle) => cycle.end + self.cycle,
            None => self.slot(added).end,
        };
        end + self.delay()
    }

    /// For how long after its end a slot takes events.
    pub fn retention(&self) -> u64 {
        self.window + MAX_LAG
    }

    /// The slots that end at or before this have had their time to take events.
    pub fn horizon(&self, now: u64) -> u64 {
        now.saturating_sub(self.retention())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALENDAR: Calendar = Calendar {
        origin: 1_000,
        period: 70,
        window: 30,
        cycle: 200,
    };

    #[test]
    fn slots_end_with_periods_and_with_cycles() {
        let slots = [1_000, 1_069, 1_070, 1_199, 1_200, 1_210].map(|time| CALENDAR.slot(time));
        let expected = [
            1_000..1_070,
            1_000..1_070,
            1_070..1_140,
            1_140..1_200,
            1_200..1_210,
            1_210..1_280,
        ];
        assert_eq!(slots, expected);
    }

    #[test]
    fn a_slot_closes_after_the_window_and_the_grace() {
        assert_eq!(
            [0, 1_169, 1_170].map(|now| CALENDAR.closed(now)),
            [1_000, 1_000, 1_070]
        );
    }

    #[test]
    fn verdicts_wait_for_a_whole_cycle_of_the_arm() {
        assert_eq!(
            [1_299, 1_300].map(|now| CALENDAR.judged(now)),
            [1_000, 1_200]
        );
        assert_eq!(
            [1_000, 1_001].map(|added| CALENDAR.first_judged(added)),
            [1_300, 1_500]
        );
    }
}
