//! The experiment's time, from a store's clock that may be wrong.
//!
//! A clock that jumps ahead cannot be told from time that has passed, so it is believed. But the
//! one step that cannot be undone, which is moving the horizon, waits until the clock has run on
//! for an hour. If the clock goes back before then, the experiment's time goes back with it and
//! nothing is lost.
//!
//! If it goes back to before the horizon allows, or before the arms last changed, the experiment's
//! time cannot follow. It carries on from where it was, and the next period's record tells every
//! replica how far it is now ahead of the store's clock.

use std::time::Instant;

use super::contents::Contents;
use crate::experiment::serving::routing::Clock;
use crate::experiment::time::millis;

/// For how long the clock must have run on after a reading, for the horizon to rest on it.
const CONFIRMATION: u64 = 3_600_000;

/// A clock that gains more than this on the monotonic one, between two reads, has jumped.
const JUMP: u64 = 10_000;

#[derive(Debug)]
pub(crate) struct Timekeeper {
    pub clock: Clock,
    /// How far the store's clock has gone back, beyond what the journal has recorded.
    pub unrecorded_step: u64,
    /// The time that the clock last jumped ahead to.
    jump: Option<u64>,
    /// The reading that waits to be confirmed, and the last that was.
    unconfirmed: u64,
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
            unrecorded_step: 0,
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
        let earliest = match contents.horizon {
            0 => journal.last_change(),
            horizon => journal
                .last_change()
                .max(horizon + journal.calendar.retention()),
        };
        let time = if reading < earliest {
            earliest.max(expected).max(journal.current().start)
        } else {
            reading
        };
        self.clock = Clock { time, seen };
        self.unrecorded_step = time - reading;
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
        // The start of a period is another replica's reading, which serves one that is young.
        let period = (contents.journal).period_at(self.clock.time.saturating_sub(CONFIRMATION));
        let reading = period
            .map_or(0, |(_, period)| period.start)
            .max(self.confirmed);
        reading + millis(self.clock.seen.elapsed())
    }
}
