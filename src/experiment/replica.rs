//! Syncing: sending this replica's events to the store, and reading back everyone's.

use std::collections::VecDeque;
use std::mem;
use std::sync::Mutex;
use std::time::Duration;

use super::desk::Desk;
use super::journal::Change;
use super::lock;
use super::state::{State, read_all};
use super::store::{Batch, Record, Store};
use crate::Error;

/// The most views' cells, and the most claims, in a batch, so that none holds the store for long.
const BATCH_SIZE: usize = 10_000;

/// How syncing is going, from [`Experiment::health`](super::Experiment::health).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Health {
    /// The time since this replica last heard from the store.
    pub staleness: Duration,
    /// How many syncs in a row have failed.
    pub failed_syncs: u64,
    /// Why the last sync failed, if it did.
    pub error: Option<Error>,
    /// The conversions that wait for the store, out of
    /// [`MAX_UNSYNCED_CONVERSIONS`](super::MAX_UNSYNCED_CONVERSIONS).
    pub unsynced_conversions: usize,
    /// The views and conversions that were too old for the store, since the experiment was opened.
    pub expired_events: u64,
}

/// The sending side. Its lock is held for a whole sync, so that batches go out in order.
#[derive(Default)]
struct Outbox {
    sequence: u64,
    /// Once sealed, a batch never changes: the store may have applied it without our knowing.
    batches: VecDeque<Batch>,
    /// Expired views and conversions that no caller has been told of.
    expired: (u64, u64),
    /// Set for good once the store has lost data, since it may later grow to look whole again.
    reset: bool,
}

pub(super) struct Replica {
    pub name: String,
    pub desk: Desk,
    /// Never locked across I/O, so that a report does not wait for the store.
    pub state: Mutex<State>,
    store: Box<dyn Store>,
    id: u64,
    outbox: Mutex<Outbox>,
    health: Mutex<Health>,
}

impl Replica {
    pub fn new(name: String, store: Box<dyn Store>, state: State, seed: Option<u64>) -> Self {
        Self {
            name,
            desk: Desk::new(&state.journal, state.clock, seed),
            state: Mutex::new(state),
            store,
            id: rand::random(),
            outbox: Mutex::default(),
            health: Mutex::default(),
        }
    }

    /// Syncs, and also fails if any events have expired since a caller was last told.
    pub fn sync(&self) -> Result<(), Error> {
        self.exchange()?;
        match mem::take(&mut lock(&self.outbox).expired) {
            (0, 0) => Ok(()),
            (views, conversions) => Err(Error::EventsExpired { views, conversions }),
        }
    }

    /// Sends, reads, and starts a period if one is due. The outcome goes to the log and the health.
    pub fn exchange(&self) -> Result<(), Error> {
        self.with_store(|outbox| {
            // While the store is down, new events stay in the desk, which bounds them.
            self.send(outbox)?;
            self.seal(outbox);
            self.send(outbox)?;
            self.read()?;
            if lock(&self.state).period_is_over() {
                self.propose(Change::None)?;
            }
            Ok(())
        })
        .inspect(|()| self.note_success())
        .inspect_err(|error| self.note_failure(error))
    }

    pub fn change_arms(&self, change: &Change) -> Result<(), Error> {
        self.with_store(|_| {
            self.read()?;
            while !self.propose(change.clone())? {}
            Ok(())
        })
    }

    fn with_store(&self, work: impl FnOnce(&mut Outbox) -> Result<(), Error>) -> Result<(), Error> {
        let mut outbox = lock(&self.outbox);
        let result = if outbox.reset {
            Err(Error::StoreReset)
        } else {
            work(&mut outbox)
        };
        outbox.reset = matches!(result, Err(Error::StoreReset));
        result
    }

    fn seal(&self, outbox: &mut Outbox) {
        let retention = lock(&self.state).journal.calendar.retention();
        let (views, claims) = self.desk.take_events();
        let (mut views, mut claims) = (views.chunks(BATCH_SIZE), claims.chunks(BATCH_SIZE));
        while views.len() + claims.len() > 0 {
            outbox.sequence += 1;
            outbox.batches.push_back(Batch {
                replica: self.id,
                sequence: outbox.sequence,
                retention,
                views: views.next().unwrap_or_default().to_vec(),
                claims: claims.next().unwrap_or_default().to_vec(),
            });
        }
        self.note_expired(outbox, self.desk.take_expired_views(), 0);
    }

    fn send(&self, outbox: &mut Outbox) -> Result<(), Error> {
        let cursor = lock(&self.state).cursor;
        while let Some(batch) = outbox.batches.front() {
            let horizon = self.store.apply(&self.name, cursor, batch)?;
            self.desk.release(batch.claims.len());
            let views = batch.views.iter().filter(|(cell, _)| cell.slot <= horizon);
            let claims = batch
                .claims
                .iter()
                .filter(|claim| claim.cell.slot <= horizon && !claim.late);
            let (views, conversions) = (views.map(|(_, views)| views).sum(), claims.count() as u64);
            outbox.batches.pop_front();
            self.note_expired(outbox, views, conversions);
        }
        Ok(())
    }

    /// Catches up with the store, and returns the new records.
    fn read(&self) -> Result<Vec<Record>, Error> {
        let cursor = lock(&self.state).cursor;
        let (changes, clock) = read_all(&*self.store, &self.name, cursor)?;
        let mut state = lock(&self.state);
        state.update(&changes, clock)?;
        self.desk.publish(&state.journal, clock);
        Ok(changes.records)
    }

    /// Offers the next period, and returns whether it was taken rather than another replica's.
    fn propose(&self, change: Change) -> Result<bool, Error> {
        let (cursor, record) = {
            let state = lock(&self.state);
            (state.cursor, state.next_period(change)?)
        };
        self.store.append(&self.name, cursor, &record)?;
        Ok(*self.read()?.first().ok_or(Error::StoreReset)? == record)
    }

    pub fn health(&self) -> Health {
        let health = lock(&self.health).clone();
        Health {
            staleness: lock(&self.state).clock.seen.elapsed(),
            unsynced_conversions: self.desk.unsynced_conversions(),
            ..health
        }
    }

    fn note_success(&self) {
        let mut health = lock(&self.health);
        if health.error.take().is_some() {
            log::info!("experiment {:?} is syncing again", self.name);
        }
        health.failed_syncs = 0;
    }

    fn note_failure(&self, error: &Error) {
        let mut health = lock(&self.health);
        health.failed_syncs += 1;
        // A long outage would otherwise log the same line each second.
        if health.failed_syncs.is_power_of_two() || health.error.as_ref() != Some(error) {
            let (name, failures) = (&self.name, health.failed_syncs);
            log::warn!("experiment {name:?} failed to sync ({failures} in a row): {error}");
        }
        health.error = Some(error.clone());
    }

    fn note_expired(&self, outbox: &mut Outbox, views: u64, conversions: u64) {
        if views + conversions > 0 {
            log::error!(
                "experiment {:?}: {}",
                self.name,
                Error::EventsExpired { views, conversions }
            );
            outbox.expired = (outbox.expired.0 + views, outbox.expired.1 + conversions);
            lock(&self.health).expired_events += views + conversions;
        }
    }
}
