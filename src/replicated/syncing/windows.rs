//! A sync's work on deferred plays: rewards, the ends of windows, and passing plays on.

use std::thread;

use super::{Replica, State};
use crate::mutex::lock;
use crate::replicated::deferred::GRACE;
use crate::replicated::format::{Item, Parcel, PlayId, Waiting, from_bytes};
use crate::replicated::kinds::Replicable;

/// The most plays that are handled before a request gets its turn at the locks.
const PLAYS_AT_ONCE: usize = 128;

/// The most parcels that are claimed in one sync.
const PARCELS_AT_ONCE: usize = 64;

impl<B: Replicable> Replica<B> {
    pub(super) fn take_rewards(&self, rewards: &[(PlayId, f64)]) {
        for some in rewards.chunks(PLAYS_AT_ONCE) {
            let mut deferred = lock(&self.local.deferred);
            let too_late = some
                .iter()
                .filter(|&&(id, amount)| deferred.read_reward(id, amount));
            let lost = too_late.count() as u64;
            drop(deferred);
            self.local.note_lost(lost);
        }
    }

    /// Learns the plays that can get no more rewards, given that the log has been read up to the
    /// time `now`. It returns whether there were any.
    pub(super) fn end_windows(&self, state: &mut State<B>, now: u64) -> bool {
        let Some(time) = state.grace.complete_through(now) else {
            return false;
        };
        let (mut ended, mut lost) = (0, 0);
        'all: loop {
            let mut bandit = self.local.shared.lock();
            for _ in 0..PLAYS_AT_ONCE {
                let Some(play) = lock(&self.local.deferred).pop_due(time) else {
                    break 'all;
                };
                ended += 1;
                if let Some(arm) = state.stop_awaiting(&mut bandit, &play) {
                    let learn = |context| self.local.learn(&mut bandit, arm, &context, play.amount);
                    lost += u64::from(from_bytes(&play.context).and_then(learn).is_err());
                }
            }
            drop(bandit);
            thread::yield_now();
        }
        self.local.note_lost(lost);
        ended > 0
    }

    /// Seals the plays that wait for the other replicas, and returns whether it sealed anything.
    pub(super) fn hand_over(&self, state: &mut State<B>, now: u64) -> bool {
        let deferred = lock(&self.local.deferred);
        let (parcels, last_miss) = (deferred.pack(now), deferred.last_miss());
        drop(deferred);
        let parcels = parcels.into_iter().map(Item::HandOver);
        state
            .writer
            .seal(parcels.chain(last_miss.map(Item::Closed)));
        !state.writer.is_idle()
    }

    /// Gives up the plays of a parcel of its own that has reached the log.
    pub(super) fn release(&self, state: &State<B>, parcel: &Parcel) {
        let mut bandit = self.local.shared.lock();
        let mut deferred = lock(&self.local.deferred);
        for (id, packed) in &parcel.plays {
            if let Some(play) = deferred.release(*id, packed) {
                state.stop_awaiting(&mut bandit, &play);
            }
        }
    }

    /// Seals claims to the parcels that it has room for, and returns whether there were any.
    pub(super) fn claim(&self, state: &mut State<B>, now: u64) -> bool {
        // The replica that handed a parcel over first needs time to send on its last rewards.
        let parcels = state.reader.ledger.parcels.iter();
        let mut ready = parcels
            .filter(|parcel| parcel.time + GRACE <= now)
            .peekable();
        if state.has_closed
            || ready.peek().is_none()
            || !lock(&self.local.deferred).has_room_to_spare()
        {
            return false;
        }
        let claims = ready.take(PARCELS_AT_ONCE);
        (state.claims).extend(claims.map(|parcel| (parcel.id, parcel.plays.len() as u64)));
        state
            .writer
            .seal(state.claims.keys().map(|&id| Item::Claim(id)));
        true
    }

    /// Takes on the plays of a parcel that it was the first to claim.
    pub(super) fn adopt(&self, state: &State<B>, parcel: Parcel) {
        let mut bandit = self.local.shared.lock();
        let mut deferred = lock(&self.local.deferred);
        for (id, play) in parcel.plays {
            state.start_awaiting(&mut bandit, &play);
            deferred.insert(id, play);
        }
    }

    /// Gives up all plays that wait, hits and misses alike, since some rewards may have been missed.
    pub(super) fn give_up_plays(&self, state: &mut State<B>, bandit: &mut B) -> u64 {
        let plays = lock(&self.local.deferred).clear();
        let lost = plays.len() as u64 + std::mem::take(&mut state.claims).values().sum::<u64>();
        plays.for_each(|play| _ = state.stop_awaiting(bandit, &play));
        lost
    }
}

impl<B: Replicable> State<B> {
    /// Counts a play as in flight, unless its arm has been removed.
    pub(super) fn start_awaiting(&self, bandit: &mut B, play: &Waiting) {
        if let Some(arm) = self.reader.ids.get_index_of(&play.arm) {
            bandit.resume_play(arm);
        }
    }

    /// Takes a play out of flight, and gives the position of its arm unless that has been removed.
    fn stop_awaiting(&self, bandit: &mut B, play: &Waiting) -> Option<usize> {
        let arm = self.reader.ids.get_index_of(&play.arm)?;
        bandit.cancel_plays(arm, 1);
        Some(arm)
    }
}
