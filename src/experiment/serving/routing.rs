//! What requests need to know of an experiment, as of the last sync.

use std::sync::Arc;
use std::time::Instant;

use super::assignment::{Assignment, Label};
use crate::Error;
use crate::experiment::definition::calendar::Calendar;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::journal::{Journal, Status};
use crate::experiment::definition::settings::{Guardrail, guardrail_place, quoted};
use crate::experiment::definition::ticket::{HELD_OUT, PREVIEW, Secret, Ticket, View};
use crate::store::time::millis;
use crate::store::{Cursor, Record};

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

/// Which new visitors take part. Each draws a *lot* from 0 to 1, and keeps it in their ticket while
/// they are held out. So a rise in exposure lets in just that share of them, however often they come.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Admission {
    Everyone,
    /// Those whose lot is below `share`. The others see the arm `otherwise`.
    Some {
        share: f64,
        otherwise: u16,
    },
}

pub(crate) struct Routing {
    pub clock: Clock,
    pub calendar: Calendar,
    pub secret: Secret,
    pub has_values: bool,
    pub status: Status,
    pub admission: Admission,
    /// The number of the current period.
    pub period: u32,
    pub period_start: u64,
    /// The ids and weights of the arms that get traffic.
    pub weights: Vec<(u16, f64)>,
    /// What had been read from the store, so that a write can check that it is still there.
    pub cursor: Cursor,
    pub last_record: Record,
    /// The name of each arm that this replica has heard of, by id.
    pub names: Arc<[String]>,
    initial_arms: usize,
    guardrails: Vec<Guardrail>,
    /// The arms that are stopped, and not retired.
    stopped: Vec<u16>,
    /// What is shown in place of a visitor's own arm: the finished arm, or else the control.
    substitute: u16,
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
        // With no control, nothing but finishing can call for a substitute.
        let substitute = journal.arm_for_everyone().or(journal.settings.control);
        let otherwise = substitute.unwrap_or_default();
        let admission = match (journal.status, journal.exposure) {
            (Status::Running, 1.0) => Admission::Everyone,
            (Status::Running, share) => Admission::Some { share, otherwise },
            _ => Admission::Some {
                share: 0.0,
                otherwise,
            },
        };
        Self {
            clock,
            calendar: journal.calendar,
            secret: journal.secret,
            has_values: journal.settings.cap.is_some(),
            status: journal.status,
            admission,
            period: journal.current_number(),
            period_start: journal.current().start,
            weights: journal.current().weights.clone(),
            cursor,
            last_record: last_record.clone(),
            names,
            initial_arms: journal.initial_arms,
            guardrails: journal.guardrails.clone(),
            stopped: journal.stopped().map(|(id, _)| id).collect(),
            substitute: otherwise,
        }
    }

    /// The time to give a view. No view is older than its period, even if the clock has gone back.
    pub fn view_time(&self, now: Instant) -> u64 {
        self.clock.at(now).max(self.period_start)
    }

    pub fn guardrail(&self, name: &str) -> Result<Metric, Error> {
        guardrail_place(&self.guardrails, name).map(|place| Metric::Guardrail(place as u8))
    }

    fn shows(&self, arm: u16) -> bool {
        self.weights.iter().any(|&(id, _)| id == arm)
    }

    pub fn is_retired(&self, arm: u16) -> bool {
        !self.shows(arm) && !self.stopped.contains(&arm) && usize::from(arm) < self.names.len()
    }

    /// The label for a new view of `arm`.
    pub fn label(&self, arm: u16) -> Arc<Label> {
        let name = &self.names[usize::from(arm)];
        let is_initial = usize::from(arm) < self.initial_arms;
        self.label_of(name, if is_initial { "" } else { name }, false)
    }

    fn label_of(&self, name: &str, name_in_ticket: &str, is_substitute: bool) -> Arc<Label> {
        Arc::new(Label {
            name: name.into(),
            name_in_ticket: name_in_ticket.into(),
            is_substitute,
            secret: self.secret,
        })
    }

    /// A showing of the arm called `name` that counts for nothing.
    pub fn preview(&self, name: &str) -> Result<Assignment, Error> {
        let arm = self.names.iter().position(|known| known == name);
        let arm = arm.ok_or_else(|| Error::UnknownArm { arm: quoted(name) })? as u16;
        if self.is_retired(arm) {
            return Err(Error::RetiredArm { arm: quoted(name) });
        }
        let view = View {
            period: PREVIEW,
            arm,
            time: self.view_time(Instant::now()),
            id: 0,
            probability_bits: 1.0_f64.to_bits(),
        };
        let label = self.label(arm);
        Ok(Assignment { label, view })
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

    /// What to show the holder of `ticket`, or `None` if they are due a new, counted view: their arm
    /// is retired, or they were held out and their lot now lets them in.
    ///
    /// Whoever is shown a substitute keeps their ticket. A new one would lose the conversions still
    /// due to their own arm, and their place in it after a pause.
    pub fn recall(&self, ticket: &Ticket) -> Result<Option<Assignment>, Error> {
        let (view, carried) = self.verify(ticket)?;
        let is_substitute = match (view.period, self.status) {
            (_, Status::Finished(_)) => true,
            (PREVIEW, _) if !self.is_retired(view.arm) => false,
            (HELD_OUT | PREVIEW, _) => match self.admission {
                Admission::Some { share, .. } if view.lot() >= share => true,
                _ => return Ok(None),
            },
            (_, Status::Paused { .. }) => true,
            (_, Status::Running) if self.is_retired(view.arm) => return Ok(None),
            (_, Status::Running) => self.stopped.contains(&view.arm),
        };
        let arm = if is_substitute {
            self.substitute
        } else {
            view.arm
        };
        // If the name is not known, another replica has added the arm since the last sync.
        let name = self
            .names
            .get(usize::from(arm))
            .map_or(carried, |name| name);
        let label = self.label_of(name, carried, is_substitute);
        Ok(Some(Assignment { label, view }))
    }
}
