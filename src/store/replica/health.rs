//! Telling the caller, the log and the health check of failures and of events that were not stored.

use std::mem;
use std::sync::Mutex;
use std::time::Duration;

use crate::Error;
use crate::mutex::lock;

/// How a replica of an experiment or of a bandit is doing, from its `health()`.
///
/// A health check needs only `error`. The counts are of this replica, since it was opened.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Health {
    /// What is wrong, if anything: a sync has failed or is overdue, a request that waits for the
    /// store has failed, or events were not stored.
    ///
    /// An error about events or a request stays until `health` has returned it and a sync has then
    /// gone well, so none falls between two checks.
    pub error: Option<Error>,
    /// The time since this replica last heard from the store.
    pub staleness: Duration,
    /// How many syncs in a row have failed.
    pub failed_syncs: u64,
    /// The conversions, or a bandit's results and rewards, that wait for the store.
    pub unsynced_conversions: usize,
    /// Those that were refused because too many were waiting.
    pub refused_conversions: u64,
    /// The views and conversions that waited too long for the store.
    pub expired_events: u64,
    /// The views and conversions, or a bandit's results, that this replica knows to be lost.
    pub lost_events: u64,
    /// The texts and tickets given to this replica that were not signed with its secret. A few are
    /// normal. If most visits add one, the cookie does not hold the ticket, and each reload counts as
    /// a new view.
    pub unusable_tickets: u64,
}

/// Keeps a replica's health.
pub(crate) struct Monitor {
    /// What the log calls the replica, such as `experiment "headline"`.
    subject: String,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    health: Health,
    /// The last error about events, and the last of a request.
    notices: [Option<Notice>; 2],
    /// The losses of which no caller has been told, with those of one kind added up.
    untold: Vec<Error>,
}

const EVENTS: usize = 0;
const REQUESTS: usize = 1;

struct Notice {
    error: Error,
    /// Whether the health check has returned it.
    is_seen: bool,
}

impl Monitor {
    pub fn new(subject: String) -> Self {
        Self {
            subject,
            notes: Mutex::default(),
        }
    }

    pub fn subject(&self) -> &str {
        &self.subject
    }

    pub fn note_sync(&self, result: &Result<(), Error>) {
        let (subject, notes) = (&self.subject, &mut *lock(&self.notes));
        let health = &mut notes.health;
        let Err(error) = result else {
            if health.error.take().is_some() {
                log::info!("{subject} is syncing again");
            }
            health.failed_syncs = 0;
            for notice in &mut notes.notices {
                notice.take_if(|notice| notice.is_seen);
            }
            return;
        };
        health.failed_syncs += 1;
        // A long outage would otherwise log the same line each second.
        if health.failed_syncs.is_power_of_two() || health.error.as_ref() != Some(error) {
            let failures = health.failed_syncs;
            log::warn!("{subject} failed to sync ({failures} in a row): {error}");
        }
        health.error = Some(error.clone());
    }

    /// Notes a request that the store failed. A sync with nothing to write may still go well, as on
    /// a store that is full.
    pub fn note_failed_request(&self, error: &Error) {
        let notice = Notice::new(error.clone());
        let last = lock(&self.notes).notices[REQUESTS].replace(notice);
        if last.is_none() {
            log::warn!("{}: a request failed: {error}", self.subject);
        }
    }

    /// Notes an [`Error::EventsExpired`], [`Error::EventsLost`] or [`Error::ResultsLost`].
    pub fn note_loss(&self, mut loss: Error) {
        let mut notes = lock(&self.notes);
        let count = counts(&mut loss).map(|count| *count).sum::<u64>();
        match loss {
            Error::EventsExpired { .. } if count == 0 => return,
            Error::EventsExpired { .. } => notes.health.expired_events += count,
            _ => notes.health.lost_events += count,
        }
        let kind = mem::discriminant(&loss);
        let earlier = (notes.untold).extract_if(.., |other| mem::discriminant(other) == kind);
        for mut earlier in earlier {
            (counts(&mut loss).zip(counts(&mut earlier))).for_each(|(sum, more)| *sum += *more);
        }
        notes.untold.push(loss.clone());
        drop(notes);
        self.post(loss);
    }

    /// `refused` is the number refused so far, for want of room for more than `limit`.
    pub fn note_refused(&self, refused: u64, limit: usize) {
        let before = mem::replace(&mut lock(&self.notes).health.refused_conversions, refused);
        if before < refused {
            self.post(Error::BufferFull { limit });
        }
    }

    /// Logs an error about events, and keeps it until the health check has seen it.
    pub fn post(&self, error: Error) {
        log::error!("{}: {error}", self.subject);
        lock(&self.notes).notices[EVENTS] = Some(Notice::new(error));
    }

    /// Fails, once for each kind of loss, if events were not stored.
    pub fn tell_caller(&self) -> Result<(), Error> {
        lock(&self.notes).untold.pop().map_or(Ok(()), Err)
    }

    /// The health, less the fields that only the replica knows.
    pub fn check(&self) -> Health {
        let mut notes = lock(&self.notes);
        let mut health = notes.health.clone();
        if let (None, Some(notice)) = (&health.error, notes.notices.iter_mut().flatten().next()) {
            (health.error, notice.is_seen) = (Some(notice.error.clone()), true);
        }
        health
    }
}

impl Notice {
    fn new(error: Error) -> Self {
        Self {
            error,
            is_seen: false,
        }
    }
}

/// The numbers in an error about a loss.
fn counts(loss: &mut Error) -> impl Iterator<Item = &mut u64> {
    match loss {
        Error::EventsExpired { views, conversions } | Error::EventsLost { views, conversions } => {
            vec![views, conversions]
        }
        Error::ResultsLost { results } => vec![results],
        _ => Vec::new(),
    }
    .into_iter()
}
