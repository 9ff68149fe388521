//! The steps of a sync: send this replica's events, read everyone's, and start a period if due.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::contents::{Contents, read_rest, read_whole};
use super::outbox::Outbox;
use super::state::State;
use super::{recovery, schedule};
use crate::Error;
use crate::experiment::definition::records::Change;
use crate::experiment::serving::conversions::MAX_UNSYNCED_CONVERSIONS;
use crate::experiment::serving::request_path::RequestPath;
use crate::mutex::lock;
use crate::store::replica::{Health, Monitor, Syncing};
use crate::store::{Cursor, Record, Store};

/// The sending side. Its lock is held for a whole sync, so that batches go out in order.
struct Sender {
    outbox: Outbox,
    phase: Phase,
    /// The changes that the store lost, and that have yet to be made again.
    lost_changes: VecDeque<Change>,
}

/// How a replica's copy stands to the store.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The store has all that the replica has read.
    Joined,
    /// The store has lost data, and the replica must read it afresh.
    Rejoining,
    /// The replica has rejoined, and is making the lost changes again. Until then, requests keep
    /// the old arms.
    Restoring,
}

pub(crate) struct Replica {
    pub name: String,
    pub requests: RequestPath,
    /// Never locked across I/O, so that a report does not wait for the store.
    pub state: Mutex<State>,
    pub store: Box<dyn Store>,
    sender: Mutex<Sender>,
    monitor: Monitor,
    /// When a read last brought anything new.
    last_news: Mutex<Instant>,
}

impl Replica {
    pub fn new(name: String, store: Box<dyn Store>, state: State, seed: Option<u64>) -> Self {
        Self {
            monitor: Monitor::new(format!("experiment {name:?}")),
            name,
            requests: RequestPath::new(state.routing(Arc::default()), seed),
            state: Mutex::new(state),
            store,
            sender: Mutex::new(Sender {
                outbox: Outbox::new(),
                phase: Phase::Joined,
                lost_changes: VecDeque::new(),
            }),
            last_news: Mutex::new(Instant::now()),
        }
    }

    /// Does what a sync would after its read, for a replica that has only just read the store.
    pub fn start(&self) -> Result<(), Error> {
        self.with_store(|sender| self.maintain(sender))
    }

    /// Fails if any events have expired or been lost since a caller was last told.
    pub fn tell_caller(&self) -> Result<(), Error> {
        self.monitor.tell_caller()
    }

    /// Syncs, and then makes the change that `change` gives for the state at that time.
    pub fn change(&self, change: impl Fn(&State) -> Change) -> Result<(), Error> {
        self.with_store(|sender| {
            self.flush(sender)?;
            self.read(sender)?;
            self.restore_changes(sender)?;
            loop {
                let state = lock(&self.state);
                let change = change(&state);
                let is_made = state.journal().has_made(&change);
                drop(state);
                let is_exclusion = matches!(change, Change::Exclude(_));
                if is_made || self.propose(sender, change)? {
                    if is_exclusion {
                        // The exclusion's own period has weights from before it.
                        self.propose(sender, Change::None)?;
                    }
                    return self.enforce_guardrails(sender);
                }
            }
        })
    }

    /// Every record and cell of the experiment, from the store.
    pub fn read_archive(&self) -> Result<Contents, Error> {
        let id = lock(&self.state).contents.cursor.id;
        Contents::new(&read_whole(&*self.store, &self.name, id)?)
    }

    fn monitored(&self, work: impl Fn(&mut Sender) -> Result<(), Error>) -> Result<(), Error> {
        self.requests.standing.check_process()?;
        let result = self.with_store(work);
        self.monitor.note_sync(&result);
        result
    }

    fn note_expired(&self, (views, conversions): (u64, u64)) {
        (self.monitor).note_loss(Error::EventsExpired { views, conversions });
    }

    fn note_lost(&self, (views, conversions): (u64, u64)) {
        (self.monitor).note_loss(Error::EventsLost { views, conversions });
    }

    /// Runs `work`. If it finds that the store has lost data, the replica rejoins and runs it again.
    fn with_store(&self, work: impl Fn(&mut Sender) -> Result<(), Error>) -> Result<(), Error> {
        self.requests.standing.check_alive()?;
        let sender = &mut *lock(&self.sender);
        let mut attempt = || {
            let result = self.rejoin(sender).and_then(|()| work(sender));
            if result == Err(Error::StoreReset) {
                sender.phase = Phase::Rejoining;
            }
            result
        };
        let result = match attempt() {
            Err(Error::StoreReset) => attempt(),
            result => result,
        };
        self.requests.standing.note(&result);
        result
    }

    fn rejoin(&self, sender: &mut Sender) -> Result<(), Error> {
        if sender.phase != Phase::Rejoining {
            return Ok(());
        }
        let (cursor, definition) = {
            let contents = &lock(&self.state).contents;
            (contents.cursor, contents.definition.clone())
        };
        let new = recovery::reload(&*self.store, &self.name, cursor.id, &definition)?;
        // A copy of the last batch may be held up in the network, and the store would take it once
        // others have brought the version back up. So the batch is offered under its old number, with
        // no version to check. If it is refused even so, any copy will be too.
        if let Some(batch) = sender.outbox.unacknowledged() {
            let cursor = Cursor {
                version: 0,
                ..cursor
            };
            match self.store.apply(&self.name, cursor, &batch) {
                Ok(horizon) => self.note_expired(sender.outbox.acknowledge(horizon)),
                Err(Error::StoreReset) => {}
                Err(error) => return Err(error),
            }
        }
        let mut state = lock(&self.state);
        recovery::check_compatible(state.journal(), new.journal())?;
        let losses = recovery::losses(&state.contents, &new.contents);
        let mut lost_changes = recovery::lost_changes(&state.contents, &new.contents);
        lost_changes.append(&mut sender.lost_changes);
        *state = new;
        drop(state);
        sender.outbox.restart();
        sender.phase = match lost_changes.is_empty() {
            true => Phase::Joined,
            false => Phase::Restoring,
        };
        sender.lost_changes = lost_changes;
        self.note_lost(losses);
        Ok(())
    }

    /// Stores every event so far, and returns whether that took a write.
    fn flush(&self, sender: &mut Sender) -> Result<bool, Error> {
        // While the store is down, new events stay in the request path, which bounds them.
        let has_backlog = !sender.outbox.is_empty() || sender.outbox.has_batch();
        let wrote = has_backlog && self.deliver(sender)?;
        let events = self.requests.take_events();
        self.note_expired((events.dropped_views, 0));
        sender.outbox.fill(events);
        Ok(self.deliver(sender)? || wrote)
    }

    /// Empties the outbox, and returns whether that took a write.
    fn deliver(&self, sender: &mut Sender) -> Result<bool, Error> {
        let mut wrote = self.send_batch(sender)?;
        if sender.outbox.needs_read(&lock(&self.state)) {
            self.read(sender)?;
        }
        let orphaned = sender.outbox.review(&lock(&self.state));
        if orphaned != (0, 0) {
            self.note_lost(orphaned);
        }
        loop {
            sender.outbox.seal(&mut lock(&self.state));
            wrote |= self.send_batch(sender)?;
            lock(&self.requests.conversions).set_in_flight(sender.outbox.claims());
            if sender.outbox.is_empty() {
                return Ok(wrote);
            }
        }
    }

    /// Sends the batch that waits, and returns whether there was one.
    fn send_batch(&self, sender: &mut Sender) -> Result<bool, Error> {
        let state = lock(&self.state);
        let Some(batch) = sender.outbox.send(&state) else {
            return Ok(false);
        };
        let cursor = state.contents.cursor;
        drop(state);
        let horizon = self.store.apply(&self.name, cursor, batch)?;
        let expired = sender.outbox.acknowledge(horizon);
        self.note_expired(expired);
        Ok(true)
    }

    /// Catches up with the store, and returns the first record that was new.
    fn read(&self, sender: &Sender) -> Result<Option<Record>, Error> {
        let (store, name) = (&*self.store, &self.name);
        let (cursor, bookmark) = {
            let contents = &lock(&self.state).contents;
            (contents.cursor, contents.bookmark())
        };
        let changes = read_rest(store, name, store.read(name, bookmark)?)?;
        let mut state = lock(&self.state);
        if state.can_take(&changes) {
            state.update(&changes)?;
        } else {
            state.contents.check_last_record(&changes)?;
            drop(state);
            let replayed = State::replay(&read_whole(store, name, cursor.id)?)?;
            cursor.check(replayed.contents.cursor)?;
            state = lock(&self.state);
            *state = replayed;
        }
        if changes.next != cursor {
            *lock(&self.last_news) = Instant::now();
        }
        if sender.phase == Phase::Joined {
            self.publish(&state);
        }
        Ok(changes
            .records
            .into_iter()
            .nth((cursor.records - bookmark.records) as usize))
    }

    fn publish(&self, state: &State) {
        let names = Arc::clone(&self.requests.routing.load().names);
        self.requests.publish(state.routing(names));
    }

    /// Makes the writes that all replicas share, when due: a stop, a period, the horizon and a
    /// checkpoint.
    fn maintain(&self, sender: &mut Sender) -> Result<(), Error> {
        self.restore_changes(sender)?;
        self.enforce_guardrails(sender)?;
        let is_due = lock(&self.state).period_due();
        if is_due {
            self.propose(sender, Change::None)?;
        }
        let mut state = lock(&self.state);
        if state.checkpoint_due || state.horizon_due().is_some() {
            sender.outbox.seal(&mut state);
            drop(state);
            self.send_batch(sender)?;
            self.read(sender)?;
        }
        Ok(())
    }

    fn enforce_guardrails(&self, sender: &Sender) -> Result<(), Error> {
        loop {
            let state = lock(&self.state);
            let Some(change) = state.results.change_due(state.journal()) else {
                return Ok(());
            };
            drop(state);
            if self.propose(sender, change.clone())?
                && let Change::Stop(arm, _) = change
            {
                log::warn!(
                    "experiment {:?}: a guardrail has stopped arm {arm:?}",
                    self.name
                );
            }
        }
    }

    fn restore_changes(&self, sender: &mut Sender) -> Result<(), Error> {
        while let Some(change) = sender.lost_changes.front().cloned() {
            // Another replica may have made the change already.
            let is_needed = {
                let state = lock(&self.state);
                state.journal().active_after(&change).is_ok() && !state.journal().has_made(&change)
            };
            if !is_needed || self.propose(sender, change)? {
                sender.lost_changes.pop_front();
            }
            if sender.lost_changes.is_empty() {
                sender.phase = Phase::Joined;
                self.publish(&lock(&self.state));
            }
        }
        Ok(())
    }

    /// Offers the next period, and returns whether it was taken rather than another replica's.
    fn propose(&self, sender: &Sender, change: Change) -> Result<bool, Error> {
        let (cursor, record) = {
            let state = lock(&self.state);
            (state.contents.cursor, state.next_period(change)?)
        };
        self.store.append(&self.name, cursor, &record)?;
        let was_taken = self.read(sender)?.ok_or(Error::StoreReset)? == record;
        let mut state = lock(&self.state);
        let number = cursor.records as usize;
        state.checkpoint_due |= was_taken && number.is_multiple_of(state.checkpoint_periods());
        Ok(was_taken)
    }

    /// For how long no replica has stored anything, as far as this one has heard.
    pub fn quiet_for(&self) -> Duration {
        lock(&self.last_news).elapsed()
    }

    pub fn health(&self) -> Health {
        let staleness = self.requests.routing.load().clock.seen.elapsed();
        if let Err(error) = self.requests.standing.check_process() {
            return Health {
                error: Some(error),
                staleness,
                ..Health::default()
            };
        }
        let (unsynced_conversions, refused) = {
            let conversions = lock(&self.requests.conversions);
            (conversions.len(), conversions.refused)
        };
        self.monitor.note_refused(refused, MAX_UNSYNCED_CONVERSIONS);
        let health = self.monitor.check();
        Health {
            error: self
                .requests
                .standing
                .check_storable()
                .err()
                .or(health.error),
            staleness,
            unsynced_conversions,
            unusable_tickets: self.requests.unusable_tickets(),
            ..health
        }
    }
}

impl Syncing for Replica {
    fn sync(&self) -> Result<(), Error> {
        self.monitored(|sender| {
            self.flush(sender)?;
            self.read(sender)?;
            self.maintain(sender)
        })
    }

    /// It reads only if it has nothing to write, to check that the store still has
    /// what it acknowledged.
    fn last_sync(&self) -> Result<(), Error> {
        self.monitored(|sender| {
            if !self.flush(sender)? {
                self.read(sender)?;
            }
            self.restore_changes(sender)
        })
    }

    fn interval(&self) -> Duration {
        schedule::interval(self)
    }

    fn location(&self) -> String {
        self.store.location()
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }
}
