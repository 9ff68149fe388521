//! Syncing: sending this replica's events to the store, and reading back everyone's.

use std::mem;
use std::sync::Mutex;
use std::time::Duration;

use super::outbox::Outbox;
use super::state::{State, read_all};
use crate::Error;
use crate::experiment::definition::journal::Change;
use crate::experiment::mutex::lock;
use crate::experiment::serving::desk::Desk;
use crate::experiment::store::{Record, Store};

/// A replica that has not heard from the store for this long reads before it writes.
const ABSENCE: Duration = Duration::from_secs(10);

/// How syncing is going, from [`Experiment::health`](crate::experiment::Experiment::health).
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
    /// [`MAX_UNSYNCED_CONVERSIONS`](crate::experiment::MAX_UNSYNCED_CONVERSIONS).
    pub unsynced_conversions: usize,
    /// The views and conversions that were too old for the store, since the experiment was opened.
    pub expired_events: u64,
}

/// The sending side. Its lock is held for a whole sync, so that batches go out in order.
struct Sender {
    outbox: Outbox,
    /// Expired views and conversions that no caller has been told of.
    expired: (u64, u64),
    /// Set for good once the store has lost data, since it may later grow to look whole again.
    reset: bool,
}

pub(crate) struct Replica {
    pub name: String,
    pub desk: Desk,
    /// Never locked across I/O, so that a report does not wait for the store.
    pub state: Mutex<State>,
    store: Box<dyn Store>,
    sender: Mutex<Sender>,
    health: Mutex<Health>,
}

impl Replica {
    pub fn new(name: String, store: Box<dyn Store>, state: State, seed: Option<u64>) -> Self {
        Self {
            name,
            desk: Desk::new(&state.journal, state.clock, seed),
            state: Mutex::new(state),
            store,
            sender: Mutex::new(Sender {
                outbox: Outbox::new(),
                expired: (0, 0),
                reset: false,
            }),
            health: Mutex::default(),
        }
    }

    /// Syncs, and also fails if any events have expired since a caller was last told.
    pub fn sync(&self) -> Result<(), Error> {
        self.exchange()?;
        match mem::take(&mut lock(&self.sender).expired) {
            (0, 0) => Ok(()),
            (views, conversions) => Err(Error::EventsExpired { views, conversions }),
        }
    }

    /// Sends, reads, and starts a period if one is due. The outcome goes to the log and the health.
    pub fn exchange(&self) -> Result<(), Error> {
        self.with_store(|sender| {
            let health = self.health();
            if health.failed_syncs > 0 || health.staleness > ABSENCE {
                // A backup may have been restored meanwhile, and only a read is sure to notice.
                self.read()?;
            }
            // While the store is down, new events stay in the desk, which bounds them.
            self.send(sender)?;
            self.seal(sender)?;
            self.send(sender)?;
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

    fn with_store(&self, work: impl FnOnce(&mut Sender) -> Result<(), Error>) -> Result<(), Error> {
        let mut sender = lock(&self.sender);
        let result = if sender.reset {
            Err(Error::StoreReset)
        } else {
            work(&mut sender)
        };
        sender.reset = matches!(result, Err(Error::StoreReset));
        result
    }

    fn seal(&self, sender: &mut Sender) -> Result<(), Error> {
        sender.outbox.add(self.desk.take_events());
        self.note_expired(sender, self.desk.take_expired_views(), 0);
        if sender.outbox.has_strays(&lock(&self.state).journal) {
            // Usually another replica has just started a period.
            self.read()?;
        }
        let strays = {
            let state = lock(&self.state);
            sender.outbox.seal(&state.journal, state.clock.store_time)
        };
        if strays > 0 {
            self.desk.release(strays);
            let name = &self.name;
            log::warn!(
                "experiment {name:?}: {strays} conversions are of views that the store has lost"
            );
        }
        Ok(())
    }

    fn send(&self, sender: &mut Sender) -> Result<(), Error> {
        let cursor = lock(&self.state).cursor;
        while let Some(batch) = sender.outbox.next() {
            let horizon = self.store.apply(&self.name, cursor, batch)?;
            let sent = sender
                .outbox
                .acknowledge(&lock(&self.state).journal, horizon);
            self.desk.release(sent.settled);
            self.note_expired(sender, sent.expired_views, sent.expired_conversions);
        }
        Ok(())
    }

    /// Catches up with the store, and returns the new records.
    fn read(&self) -> Result<Vec<Record>, Error> {
        let (cursor, last) = lock(&self.state).bookmark();
        let (mut changes, clock) = read_all(&*self.store, &self.name, cursor)?;
        if last.is_some_and(|last| changes.records.is_empty() || changes.records.remove(0) != last)
        {
            return Err(Error::StoreReset);
        }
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

    pub fn note_failure(&self, error: &Error) {
        let mut health = lock(&self.health);
        health.failed_syncs += 1;
        // A long outage would otherwise log the same line each second.
        if health.failed_syncs.is_power_of_two() || health.error.as_ref() != Some(error) {
            let (name, failures) = (&self.name, health.failed_syncs);
            log::warn!("experiment {name:?} failed to sync ({failures} in a row): {error}");
        }
        health.error = Some(error.clone());
    }

    fn note_expired(&self, sender: &mut Sender, views: u64, conversions: u64) {
        if views + conversions > 0 {
            log::error!(
                "experiment {:?}: {}",
                self.name,
                Error::EventsExpired { views, conversions }
            );
            sender.expired = (sender.expired.0 + views, sender.expired.1 + conversions);
            lock(&self.health).expired_events += views + conversions;
        }
    }
}
