//! Telling the caller, the log and the health check of failures and of events that were not stored.

use std::mem;
use std::time::Duration;

use crate::Error;
use crate::experiment::serving::conversions::MAX_UNSYNCED_CONVERSIONS;

/// How an experiment is doing, from [`Experiment::health`](crate::experiment::Experiment::health).
///
/// A health check needs only `error`. The counts are of this replica, since it was opened.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Health {
    /// What is wrong, if anything: a sync has failed or is overdue, or events were not stored.
    ///
    /// An error about events stays until `health` has returned it and a sync has then gone well,
    /// so no loss falls between two checks.
    pub error: Option<Error>,
    /// The time since this replica last heard from the store.
    pub staleness: Duration,
    /// How many syncs in a row have failed.
    pub failed_syncs: u64,
    /// The conversions that wait for the store, out of [`MAX_UNSYNCED_CONVERSIONS`].
    pub unsynced_conversions: usize,
    /// The conversions that were refused because that many were waiting.
    pub refused_conversions: u64,
    /// The views and conversions that waited too long for the store.
    pub expired_events: u64,
    /// The views and conversions that this replica knows the store to have lost.
    pub lost_events: u64,
    /// The texts given to `visit`, and tickets given to `convert`, that this experiment did not
    /// sign. A few are normal. If most visits add one, the cookie does not hold the ticket, and
    /// each reload counts as a new view.
    pub unusable_tickets: u64,
}

/// Keeps a replica's health. Its methods take the experiment's name, for the log.
#[derive(Default)]
pub(super) struct Monitor {
    health: Health,
    /// The last error about events, and whether the health check has seen it.
    notice: Option<(Error, bool)>,
    /// The views and conversions of which no caller has been told.
    expired: Option<(u64, u64)>,
    lost: Option<(u64, u64)>,
}

impl Monitor {
    pub fn note_sync(&mut self, name: &str, result: &Result<(), Error>) {
        let health = &mut self.health;
        let Err(error) = result else {
            if health.error.take().is_some() {
                log::info!("experiment {name:?} is syncing again");
            }
            health.failed_syncs = 0;
            self.notice.take_if(|(_, seen)| *seen);
            return;
        };
        health.failed_syncs += 1;
        // A long outage would otherwise log the same line each second.
        if health.failed_syncs.is_power_of_two() || health.error.as_ref() != Some(error) {
            let failures = health.failed_syncs;
            log::warn!("experiment {name:?} failed to sync ({failures} in a row): {error}");
        }
        health.error = Some(error.clone());
    }

    pub fn note_expired(&mut self, name: &str, (views, conversions): (u64, u64)) {
        if views + conversions > 0 {
            self.health.expired_events += views + conversions;
            add(&mut self.expired, views, conversions);
            self.post(name, Error::EventsExpired { views, conversions });
        }
    }

    pub fn note_lost(&mut self, name: &str, (views, conversions): (u64, u64)) {
        self.health.lost_events += views + conversions;
        let (views, conversions) = add(&mut self.lost, views, conversions);
        self.post(name, Error::EventsLost { views, conversions });
    }

    /// `refused` is the number of conversions refused so far.
    pub fn note_refused(&mut self, name: &str, refused: u64) {
        if mem::replace(&mut self.health.refused_conversions, refused) < refused {
            let limit = MAX_UNSYNCED_CONVERSIONS;
            self.post(name, Error::BufferFull { limit });
        }
    }

    /// Logs `error`, and keeps it until the health check has seen it.
    pub fn post(&mut self, name: &str, error: Error) {
        log::error!("experiment {name:?}: {error}");
        self.notice = Some((error, false));
    }

    /// Fails, once, for events that were not stored.
    pub fn tell_caller(&mut self) -> Result<(), Error> {
        if let Some((views, conversions)) = self.lost.take() {
            Err(Error::EventsLost { views, conversions })
        } else if let Some((views, conversions)) = self.expired.take() {
            Err(Error::EventsExpired { views, conversions })
        } else {
            Ok(())
        }
    }

    pub fn check(&mut self) -> Health {
        let mut health = self.health.clone();
        if let (None, Some((error, seen))) = (&health.error, &mut self.notice) {
            (health.error, *seen) = (Some(error.clone()), true);
        }
        health
    }
}

/// Adds to `sums`, and returns them.
fn add(sums: &mut Option<(u64, u64)>, views: u64, conversions: u64) -> (u64, u64) {
    let before = sums.unwrap_or_default();
    *sums.insert((before.0 + views, before.1 + conversions))
}
