//! What requests need to know of an experiment, as of the last sync.

use std::sync::Arc;
use std::time::Instant;

use super::assignment::{Assignment, Label};
use crate::Error;
use crate::experiment::definition::calendar::Calendar;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::ticket::{Secret, Ticket, View};
use crate::store::time::millis;
use crate::store::{Cell, Cursor, Record};

/// The period of a view that was made after the experiment was finished, and was not counted.
pub(crate) const UNCOUNTED: u32 = u32::MAX;

/// The experiment's time at the last read, carried forward by this machine's monotonic clock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    pub time: u64,
    pub seen: Instant,
}

impl Clock {
    pub fn at(&self, instant: Instant) -> u64 {
        self.time + millis(instant - self.seen)
    }
}

pub(crate) struct Routing {
    pub clock: Clock,
    pub calendar: Calendar,
    pub secret: Secret,
    pub has_values: bool,
    /// The number of the current period, or [`UNCOUNTED`].
    pub period: u32,
    pub period_start: u64,
    /// The ids and weights of the arms to show.
    pub weights: Vec<(u16, f64)>,
    /// When the experiment was finished, if it has been.
    pub finished: Option<u64>,
    /// What had been read from the store, so that a write can check that it is still there.
    pub cursor: Cursor,
    pub last_record: Record,
    /// The name of each arm that this replica has heard of, by id.
    pub names: Arc<[String]>,
    initial_arms: usize,
}

impl Routing {
    /// `names` are those of an earlier routing, to share if they have not changed.
    pub fn new(
        journal: &Journal,
        clock: Clock,
        (cursor, last_record): (Cursor, &Record),
        mut names: Arc<[String]>,
    ) -> Self {
        let current_names = || journal.arms.iter().map(|arm| &arm.name);
        if !names.iter().eq(current_names()) {
            names = current_names().cloned().collect();
        }
        let (period, weights) = match journal.finished {
            Some(finished) => (UNCOUNTED, vec![(finished.arm, 1.0)]),
            None => (journal.current_number(), journal.current().weights.clone()),
        };
        Self {
            clock,
            calendar: journal.calendar,
            secret: journal.secret,
            has_values: journal.settings.cap.is_some(),
            period,
            period_start: journal.current().start,
            weights,
            finished: journal.finished.map(|finished| finished.time),
            cursor,
            last_record: last_record.clone(),
            names,
            initial_arms: journal.initial_arms,
        }
    }

    /// The time to give a view. No view is older than its period, even if the clock has gone back.
    pub fn view_time(&self, now: Instant) -> u64 {
        self.clock.at(now).max(self.period_start)
    }

    pub fn cell(&self, view: &View) -> Cell {
        Cell {
            slot: self.calendar.slot(view.time).end,
            period: view.period,
            arm: view.arm,
        }
    }

    pub fn shows(&self, arm: u16) -> bool {
        self.weights.iter().any(|&(id, _)| id == arm)
    }

    /// The label for a new view of `arm`.
    pub fn label(&self, arm: u16) -> Arc<Label> {
        let name = &self.names[usize::from(arm)];
        let is_initial = usize::from(arm) < self.initial_arms;
        self.label_of(name, if is_initial { "" } else { name })
    }

    fn label_of(&self, name: &str, name_in_ticket: &str) -> Arc<Label> {
        Arc::new(Label {
            name: name.into(),
            name_in_ticket: name_in_ticket.into(),
            is_final: self.finished.is_some(),
            secret: self.secret,
        })
    }

    /// The view that `ticket` stands for, and the name that it carries.
    pub fn verify<'a>(&self, ticket: &'a Ticket) -> Result<(View, &'a str), Error> {
        let (view, carried) = self.secret.verify(ticket)?;
        let arm = usize::from(view.arm);
        if arm >= self.initial_arms && self.names.get(arm).is_some_and(|name| name != carried) {
            // The store lost the arm, and its id has gone to another.
            return Err(Error::InvalidTicket {
                reason: "it is for an arm that the store has lost",
            });
        }
        Ok((view, carried))
    }

    /// What to show the holder of `ticket`, or `None` if its arm is retired.
    ///
    /// Once the experiment is finished they see its arm, and keep their ticket. A new ticket would
    /// lose the conversions still due to every arm but that one.
    pub fn recall(&self, ticket: &Ticket) -> Result<Option<Assignment>, Error> {
        let (view, carried) = self.verify(ticket)?;
        let arm = if self.finished.is_some() {
            self.weights[0].0
        } else {
            view.arm
        };
        let name = match self.names.get(usize::from(arm)) {
            Some(name) if self.shows(arm) => name,
            Some(_) => return Ok(None),
            // Another replica has added the arm since the last sync.
            None => carried,
        };
        let label = self.label_of(name, carried);
        Ok(Some(Assignment { label, view }))
    }
}
