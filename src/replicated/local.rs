//! The part of a replica that requests use. Nothing here waits for the store.
//!
//! Locks are taken in this order: the sync state, the bandit, and then the outbox or the deferred plays.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;

use super::deferred::{Deferred, MOST_REWARDS};
use super::format::{Tally, Waiting, to_bytes};
use super::kinds::Replicable;
use super::outbox::Outbox;
use super::settings::Settings;
use super::ticket;
use crate::bandit::{ArmRef, Play, Shared};
use crate::error::require;
use crate::mutex::lock;
use crate::store::Health;
use crate::store::replica::{Key, Monitor, Standing};
use crate::store::time::millis;
use crate::{Error, Reward};

/// The longest window of a deferred play.
pub const MAX_WINDOW: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) struct Local<B: Replicable> {
    pub shared: Shared<B>,
    pub settings: Settings,
    pub key: ArcSwap<Key>,
    pub outbox: Arc<Outbox>,
    pub deferred: Mutex<Deferred>,
    pub clock: Clock,
    pub standing: Standing,
    pub monitor: Monitor,
    /// The results and rewards that have been sealed and not stored.
    pub unsent: AtomicU64,
    /// Whether an early sync has been asked for.
    pub is_hurried: AtomicBool,
}

impl<B: Replicable> Local<B> {
    /// Learns a result that answers no play.
    pub fn update(
        &self,
        arm: impl ArmRef<B::Arm>,
        context: &B::Context,
        reward: impl Reward,
    ) -> Result<(), Error> {
        let amount = self.settings.admit(reward)?;
        let bandit = &mut *self.shared.lock();
        let arm = bandit.table().position(&arm)?;
        self.learn(bandit, arm, context, amount)
    }

    /// Has the locked `bandit` learn a result, and has that sent to the other replicas.
    pub fn learn(
        &self,
        bandit: &mut B,
        arm: usize,
        context: &B::Context,
        amount: f64,
    ) -> Result<(), Error> {
        bandit.learn(arm, context, Tally::of(amount))?;
        self.outbox
            .push(bandit.table().serial(arm), context, amount);
        Ok(())
    }

    pub fn defer(
        &self,
        mut play: Play<B::Arm, B>,
        window: Duration,
        otherwise: impl Reward,
    ) -> Result<String, Error> {
        let amount = match self.check_deferral(&play, window, otherwise) {
            Ok(amount) => amount,
            Err(error) => {
                play.cancel();
                return Err(error);
            }
        };
        let deadline = self.clock.now() + millis(window);
        let mut bandit = self.shared.lock();
        let withdrawn = play.withdraw(&mut bandit);
        let mut deferred = lock(&self.deferred);
        let id = deferred.next_id(deadline);
        // If its arm has been removed, its ticket is valid and has no effect.
        if let Some((arm, context)) = withdrawn {
            let context = to_bytes(&context).into_boxed_slice();
            deferred.check_room(context.len())?;
            // It is no load on its arm any more, but a policy must still know that it is awaited.
            bandit.resume_play(arm);
            let play = Waiting {
                arm: bandit.table().serial(arm),
                context,
                amount,
                is_rewarded: false,
            };
            deferred.insert(id, play);
        }
        drop((bandit, deferred));
        Ok(ticket::write(id, &self.key.load()))
    }

    /// Gives the amount that the play earns if no reward comes.
    fn check_deferral(
        &self,
        play: &Play<B::Arm, B>,
        window: Duration,
        otherwise: impl Reward,
    ) -> Result<f64, Error> {
        self.standing.check_storable()?;
        if !self.shared.made(play) {
            let reason = "the play was made by another bandit or replica";
            return Err(Error::InvalidTicket { reason });
        }
        let is_allowed = (Duration::from_millis(1)..=MAX_WINDOW).contains(&window);
        let (name, allowed) = ("the window in seconds", "from 1 ms to 365 days");
        require(is_allowed, name, window.as_secs_f64(), allowed)?;
        self.settings.admit(otherwise)
    }

    /// Takes a reward, and says what became of it.
    pub fn reward(&self, ticket: &str, reward: impl Reward) -> Result<Taken, Error> {
        self.standing.check_storable()?;
        let id = ticket::read(ticket, &self.key.load());
        let id = id.inspect_err(|_| lock(&self.deferred).unusable_tickets += 1)?;
        let amount = self.settings.admit(reward)?;
        if self.clock.now() > id.deadline {
            return Ok(Taken::Late);
        }
        match lock(&self.deferred).reward(id, amount)? {
            true => Ok(Taken::ToSend),
            false => Ok(Taken::Here),
        }
    }

    /// Tells the monitor of what requests have lost, and returns how many results and rewards wait.
    pub fn note_losses(&self) -> u64 {
        let (results, lost) = self.outbox.count();
        self.note_lost(lost);
        let deferred = lock(&self.deferred);
        let (rewards, refused) = (deferred.unsent_rewards() as u64, deferred.refused);
        drop(deferred);
        self.monitor.note_refused(refused, MOST_REWARDS);
        results + rewards + self.unsent.load(Relaxed)
    }

    pub fn note_lost(&self, results: u64) {
        if results > 0 {
            self.monitor.note_loss(Error::ResultsLost { results });
        }
    }

    pub fn health(&self) -> Health {
        if let Err(error) = self.standing.check_process() {
            return Health {
                error: Some(error),
                ..Health::default()
            };
        }
        let unsynced_conversions = self.note_losses() as usize;
        let unusable_tickets = lock(&self.deferred).unusable_tickets;
        Health {
            staleness: self.clock.staleness(),
            unsynced_conversions,
            unusable_tickets,
            ..self.monitor.check()
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Taken {
    Late,
    Here,
    ToSend,
}

/// The store's time, which is the one that all replicas agree on.
pub(super) struct Clock(Mutex<(u64, Instant)>);

impl Clock {
    pub fn new(now: u64) -> Self {
        Self(Mutex::new((now, Instant::now())))
    }

    pub fn set(&self, now: u64) {
        *lock(&self.0) = (now, Instant::now());
    }

    pub fn now(&self) -> u64 {
        let (time, heard) = *lock(&self.0);
        time + millis(heard.elapsed())
    }

    fn staleness(&self) -> Duration {
        lock(&self.0).1.elapsed()
    }
}
