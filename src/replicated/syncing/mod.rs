//! A replica's syncs: send its results, read the others', end the windows that are over, and now and
//! then leave a checkpoint.

mod checkpoints;
mod joining;
mod windows;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use self::joining::Audit;
use super::deferred::{GRACE, Grace};
use super::format::{ArmChange, Item};
use super::kinds::Replicable;
use super::local::Local;
use super::outbox::Contents;
use super::reader::{Event, Reader, read_on};
use super::writer::Writer;
use crate::Error;
use crate::mutex::lock;
use crate::store::Store;
use crate::store::replica::{Monitor, Syncing};
use crate::store::time::millis;

/// A reward is sent within this many ms for each replica that runs. So a crash takes no more of them
/// than all replicas get in that time, and rewards cause at most 200 syncs a second in all.
const REWARD_DELAY: u64 = 5;

/// The most rewards in one item.
const REWARDS_AT_ONCE: usize = 8_192;

pub(super) struct Replica<B: Replicable> {
    name: String,
    store: Box<dyn Store>,
    interval: Duration,
    pub local: Local<B>,
    /// How soon a reward should be sent, in ms.
    reward_delay: AtomicU64,
    /// Held for the whole of a sync.
    state: Mutex<State<B>>,
}

struct State<B: Replicable> {
    reader: Reader<B>,
    writer: Writer,
    /// Whether the store has lost data, and the replica has yet to rejoin.
    is_reset: bool,
    audit: Option<Audit>,
    grace: Grace,
    /// The parcels that it has claimed and not yet got, and how many plays each has.
    claims: BTreeMap<u64, u64>,
    /// Whether it has handed over its plays, after which it claims no others.
    has_closed: bool,
    /// The outcome of its last change of arms.
    changed: Option<Result<(), Error>>,
    /// From 1 to 1.25. It puts off a checkpoint, so that replicas do not all take one at once.
    patience: f64,
}

impl<B: Replicable> Replica<B> {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn reward_delay(&self) -> Duration {
        Duration::from_millis(self.reward_delay.load(Relaxed))
    }

    /// Makes a change on every replica, and waits for its outcome.
    pub fn change(&self, change: ArmChange) -> Result<(), Error> {
        self.with_state(|state| {
            // Most failures then come before the change is sealed, and so leave nothing behind.
            self.exchange(state)?;
            state.changed = None;
            state.writer.seal([Item::Change(change)]);
            self.exchange(state)?;
            let unknown = || Error::store("its log moved on before the change was read back");
            state.changed.take().ok_or_else(unknown)
        })?
    }

    /// Runs `work`, which syncs, and notes how that went.
    fn with_state<T>(
        &self,
        work: impl FnOnce(&mut State<B>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let local = &self.local;
        local.standing.check_alive()?;
        let state = &mut *lock(&self.state);
        let result = work(state);
        state.grace.is_disrupted |= result.is_err();
        let now = local.clock.now();
        let delay = match result {
            Ok(_) => REWARD_DELAY * state.reader.ledger.running(now),
            Err(_) => u64::MAX,
        };
        self.reward_delay
            .store(delay.min(millis(self.interval)), Relaxed);
        local.unsent.store(state.writer.unsent(), Relaxed);
        let outcome = result.as_ref().map(drop).map_err(Error::clone);
        local.standing.note(&outcome);
        local.monitor.note_sync(&outcome);
        local.note_losses();
        result
    }

    /// Sends all that waits, and reads to the end of the log. It returns a time by the store's clock
    /// before which everything in the log has been read.
    fn exchange(&self, state: &mut State<B>) -> Result<u64, Error> {
        if !state.is_reset {
            match self.send_and_read(state) {
                Err(Error::StoreReset) => state.is_reset = true,
                done => return done,
            }
        }
        self.recover(state)?;
        let done = self.send_and_read(state);
        state.is_reset = done == Err(Error::StoreReset);
        done
    }

    fn send_and_read(&self, state: &mut State<B>) -> Result<u64, Error> {
        match self.send(state) {
            // A store that is full or read-only can still be read.
            Err(failure @ Error::Store { .. }) => self.read(state).and(Err(failure)),
            sent => sent.and_then(|()| self.read(state)),
        }
    }

    fn send(&self, state: &mut State<B>) -> Result<(), Error> {
        self.local.is_hurried.store(false, Relaxed);
        // While a batch is stuck, results stay in the outbox, which has a limit.
        self.send_sealed(state)?;
        self.seal(state, self.local.outbox.take());
        self.send_sealed(state)
    }

    fn send_sealed(&self, state: &mut State<B>) -> Result<(), Error> {
        if state.writer.is_idle() {
            return Ok(());
        }
        let (began, at) = (Instant::now(), state.reader.at);
        let sent = state.writer.send(&*self.store, &self.name, at);
        state.grace.is_disrupted |= millis(began.elapsed()) > GRACE / 2;
        self.local.unsent.store(state.writer.unsent(), Relaxed);
        sent
    }

    /// Seals the results that were `taken` from the outbox, and the rewards that wait.
    fn seal(&self, state: &mut State<B>, taken: Contents) {
        let (segments, lost) = self.local.outbox.merge(taken);
        self.local.note_lost(lost);
        let rewards = lock(&self.local.deferred).take_rewards();
        let rewards: Vec<_> = rewards.into_iter().collect();
        let rewards = rewards.chunks(REWARDS_AT_ONCE);
        let rewards = rewards.map(|some| Item::Rewards(some.to_vec()));
        (state.writer).seal(rewards.chain(segments.into_iter().map(Item::Results)));
        self.local.unsent.store(state.writer.unsent(), Relaxed);
    }

    /// Reads to where the log ended when it was first asked, so that busy writers cannot keep it
    /// from returning.
    fn read(&self, state: &mut State<B>) -> Result<u64, Error> {
        let mut first = None;
        loop {
            let began = Instant::now();
            let page = read_on(&*self.store, &self.name, state.reader.at)?;
            state.grace.is_disrupted |= millis(began.elapsed()) > GRACE / 2;
            self.local.clock.set(page.now);
            let (now, end) = *first.get_or_insert((page.now, page.end));
            let applied = match page.checkpoint {
                Some(_) => self.rejoin(state, page),
                None => state.reader.apply(page),
            };
            self.handle_events(state);
            self.local.outbox.note_read(state.reader.at.entries);
            if applied.map(|()| state.reader.at.entries)? >= end {
                return Ok(now);
            }
        }
    }

    fn handle_events(&self, state: &mut State<B>) {
        let own = state.writer.origin;
        for event in std::mem::take(&mut state.reader.events) {
            match event {
                Event::Rewards(rewards) => self.take_rewards(&rewards),
                Event::HandedOver { origin, parcel } if origin == own => {
                    self.release(state, &parcel)
                }
                Event::Claimed { origin, parcel } => {
                    if state.claims.remove(&parcel.id).is_some() && origin == own {
                        self.adopt(state, parcel);
                    }
                }
                Event::Changed { origin, outcome } if origin == own => {
                    state.changed = Some(outcome)
                }
                Event::Refused(results) => self.local.note_lost(results),
                Event::Late { origin, rewards } if origin == own => self.local.note_lost(rewards),
                Event::HandedOver { .. } | Event::Changed { .. } | Event::Late { .. } => {}
            }
        }
    }
}

impl<B: Replicable> Syncing for Replica<B> {
    fn sync(&self) -> Result<(), Error> {
        self.with_state(|state| {
            let mut now = self.exchange(state)?;
            if self.claim(state, now) {
                now = self.exchange(state)?;
            }
            if self.end_windows(state, now) {
                self.exchange(state)?;
            }
            self.continue_audit(state);
            self.checkpoint_if_due(state, now)
        })
    }

    fn last_sync(&self) -> Result<(), Error> {
        self.with_state(|state| {
            state.has_closed = true;
            let now = self.exchange(state)?;
            let has_ended = self.end_windows(state, now);
            if self.hand_over(state, now) || has_ended {
                self.exchange(state)?;
            }
            // Rewards that came during this hand-over, or during one that failed.
            self.send(state)
        })
    }

    fn interval(&self) -> Duration {
        self.interval
    }

    fn location(&self) -> String {
        self.store.location()
    }

    fn monitor(&self) -> &Monitor {
        &self.local.monitor
    }
}
