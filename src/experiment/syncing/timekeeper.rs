//! The experiment's time, from a store's clock that may be wrong.
//!
//! A clock that jumps ahead cannot be told from time that has passed, so it is believed. But the
//! one step that cannot be undone, which is moving the horizon, waits until the clock has run on
//! for an hour. If the clock goes back before then, the experiment's time goes back with it and
//! nothing is lost.
//!
//! If it goes back to before the horizon allows, or before the arms last changed, the experiment's
//! time cannot follow. It carries on from where it was, and the next period's record tells every
//! replica how far it is now ahead of the store's clock. If the clock later jumps ahead by that
//! same amount, it had been slow and has been put right, and another record undoes the first.

use std::time::Instant;

use super::contents::Contents;
use crate::experiment::definition::records::ClockStep;
use crate::experiment::serving::routing::Clock;
use crate::store::time::millis;

/// For how long the clock must have run on after a reading, for the horizon to rest on it.
const CONFIRMATION: u64 = 3_600_000;

/// A clock that gains more than this on the monotonic one, between two reads, has jumped.
const JUMP: u64 = 10_000;

#[derive(Debug)]
pub(crate) struct Timekeeper {
    pub clock: Clock,
    /// The step of the store's clock that the journal has yet to record.
    pub unrecorded_step: ClockStep,
    /// The time that the clock last jumped ahead to.
    jump: Option<u64>,
    /// The reading that is confirmed once the clock has run on from it for an hour.
    unconfirmed: u64,
    /// The last reading that was confirmed.
    confirmed: u64,
}

impl Timekeeper {
    pub fn new(contents: &Contents, store_time: u64) -> Self {
        let time = contents.journal.current().start;
        let mut timekeeper = Self {
            clock: Clock {
                time,
                seen: Instant::now(),
            },
            unrecorded_step: ClockStep::None,
            jump: None,
            unconfirmed: u64::MAX,
            confirmed: 0,
        };
        timekeeper.read(contents, store_time);
        timekeeper.jump = None;
        timekeeper
    }

    /// Takes in a reading of the store's clock.
    pub fn read(&mut self, contents: &Contents, store_time: u64) {
        let (journal, seen) = (&contents.journal, Instant::now());
        let (reading, expected) = (store_time + journal.clock_offset(), self.clock.at(seen));
        // Time cannot go back to before the arms last changed or the horizon last moved.
        let earliest = match contents.horizon {
            0 => journal.last_change(),
            horizon => journal
                .last_change()
                .max(horizon + journal.calendar.retention()),
        };
        // The range is an hour wide, since a replica that has just opened knows only when the period
        // started. A step of less than that cannot be told from time that has passed.
        let plausible = earliest.max(expected.saturating_sub(JUMP))..expected + CONFIRMATION;
        let last_step = journal
            .last_clock_step()
            .filter(|&step| step > CONFIRMATION);
        let (time, step) = match last_step.map(|step| reading - step) {
            Some(time) if plausible.contains(&time) => (time, ClockStep::Undone),
            _ if reading < earliest => {
                let time = earliest.max(expected).max(journal.current().start);
                (time, ClockStep::Back(time - reading))
            }
            _ => (reading, ClockStep::None),
        };
        (self.clock, self.unrecorded_step) = (Clock { time, seen }, step);
        if time > expected + JUMP {
            self.jump = Some(time);
        }

        if time < self.unconfirmed {
            self.unconfirmed = time;
            self.confirmed = self.confirmed.min(time);
        } else if time - self.unconfirmed >= CONFIRMATION {
            (self.confirmed, self.unconfirmed) = (self.unconfirmed, time);
        }
    }

    /// Whether the time rests on a jump that the clock may yet take back.
    pub fn is_in_doubt(&self) -> bool {
        (self.jump).is_some_and(|jump| (jump..jump + CONFIRMATION).contains(&self.clock.time))
    }

    /// The latest time that is sure to have come.
    pub fn confirmed(&self, contents: &Contents) -> u64 {
        // A replica that has run for under an hour has confirmed no reading of its own. The start of
        // a period that is an hour old is another replica's reading, and does as well.
        let period = (contents.journal).period_at(self.clock.time.saturating_sub(CONFIRMATION));
        let reading = period
            .map_or(0, |(_, period)| period.start)
            .max(self.confirmed);
        reading + millis(self.clock.seen.elapsed())
    }
}
