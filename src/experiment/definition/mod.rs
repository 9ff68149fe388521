//! What an experiment is: its settings, calendar, arms and periods, and the tickets that it signs.

pub(super) mod calendar;
pub(super) mod cells;
mod changes;
pub(super) mod gaps;
pub(super) mod journal;
pub(super) mod records;
pub(super) mod settings;
pub(super) mod ticket;
