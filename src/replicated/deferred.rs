//! The plays that wait on this replica for their rewards, and the rewards that wait for the store.
//!
//! A play is learned when its window ends, whether or not it has had a reward. So hits and misses are
//! equally late, and whatever loses plays loses both alike.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::format::{FULL_BYTES, Parcel, PlayId, Waiting};
use crate::Error;
use crate::store::replica::system_random;

/// The most deferred plays that wait on one replica.
pub const MAX_DEFERRED: usize = 1_000_000;

/// The most bytes that the contexts of those plays take together.
pub const MAX_DEFERRED_BYTES: usize = 256 << 20;

/// The most rewards that wait for the store.
pub(super) const MOST_REWARDS: usize = 1_000_000;

/// How many plays that ended with no reward are remembered, to tell a lost reward from a repeat.
const REMEMBERED_MISSES: usize = 100_000;

/// How long after its window a play waits for a reward that is on its way through the store, in ms.
pub(super) const GRACE: u64 = 2_000;

/// The same after an outage. Another replica may need a time-out and a sync to send its rewards.
const GRACE_AFTER_OUTAGE: u64 = 7_000;

pub(super) struct Deferred {
    origin: u64,
    made: u64,
    plays: BTreeMap<PlayId, Waiting>,
    context_bytes: usize,
    misses: BTreeSet<PlayId>,
    /// The latest of the misses that are no longer remembered.
    forgotten: Option<PlayId>,
    /// Rewards for plays that wait elsewhere.
    rewards: BTreeMap<PlayId, f64>,
    /// How many of those were refused for want of room.
    pub refused: u64,
    pub unusable_tickets: u64,
}

impl Deferred {
    pub fn new(origin: u64) -> Self {
        Self {
            origin,
            made: 0,
            plays: BTreeMap::new(),
            context_bytes: 0,
            misses: BTreeSet::new(),
            forgotten: None,
            rewards: BTreeMap::new(),
            refused: 0,
            unusable_tickets: 0,
        }
    }

    pub fn plays(&self) -> impl ExactSizeIterator<Item = &Waiting> {
        self.plays.values()
    }

    /// The id for a new play.
    pub fn next_id(&mut self, deadline: u64) -> PlayId {
        self.made += 1;
        PlayId {
            deadline,
            origin: self.origin,
            number: self.made,
        }
    }

    pub fn check_room(&self, context_bytes: usize) -> Result<(), Error> {
        let plays = self.plays.len();
        if plays < MAX_DEFERRED && self.context_bytes + context_bytes <= MAX_DEFERRED_BYTES {
            return Ok(());
        }
        Err(Error::TooManyDeferred { plays })
    }

    /// Whether half of the room is free, so that it can take on other replicas' plays.
    pub fn has_room_to_spare(&self) -> bool {
        self.plays.len() < MAX_DEFERRED / 2 && self.context_bytes < MAX_DEFERRED_BYTES / 2
    }

    pub fn insert(&mut self, id: PlayId, play: Waiting) {
        self.context_bytes += play.context.len();
        self.plays.insert(id, play);
    }

    /// Takes a reward that was given to this replica, and returns whether it must be sent on.
    pub fn reward(&mut self, id: PlayId, amount: f64) -> Result<bool, Error> {
        if let Some(play) = self.plays.get_mut(&id) {
            play.reward(amount);
            return Ok(false);
        } else if self.rewards.len() >= MOST_REWARDS && !self.rewards.contains_key(&id) {
            self.refused += 1;
            return Err(Error::BufferFull {
                limit: MOST_REWARDS,
            });
        }
        self.rewards.entry(id).or_insert(amount);
        Ok(true)
    }

    /// Takes a reward from the log, and returns whether it came after its play was learned as a miss.
    pub fn read_reward(&mut self, id: PlayId, amount: f64) -> bool {
        if let Some(play) = self.plays.get_mut(&id) {
            play.reward(amount);
            return false;
        }
        self.misses.remove(&id) || (id.origin == self.origin && Some(id) <= self.forgotten)
    }

    /// The latest deadline of a play that it has learned as a miss.
    pub fn last_miss(&self) -> Option<u64> {
        Some(self.misses.last().copied().max(self.forgotten)?.deadline)
    }

    pub fn unsent_rewards(&self) -> usize {
        self.rewards.len()
    }

    pub fn take_rewards(&mut self) -> BTreeMap<PlayId, f64> {
        mem::take(&mut self.rewards)
    }

    /// Removes the next play whose window ended by `time`.
    pub fn pop_due(&mut self, time: u64) -> Option<Waiting> {
        let first = self.plays.first_entry()?;
        let (id, play) = (first.key().deadline <= time).then(|| first.remove_entry())?;
        self.context_bytes -= play.context.len();
        if !play.is_rewarded {
            self.misses.insert(id);
        }
        if self.misses.len() > REMEMBERED_MISSES {
            self.forgotten = self.forgotten.max(self.misses.pop_first());
        }
        Some(play)
    }

    /// Removes every play.
    pub fn clear(&mut self) -> impl ExactSizeIterator<Item = Waiting> + use<> {
        self.context_bytes = 0;
        mem::take(&mut self.plays).into_values()
    }

    /// Copies the plays into parcels. They stay here too until their parcel is read from the log,
    /// since no other replica would keep a reward that comes before it.
    pub fn pack(&self, time: u64) -> Vec<Parcel> {
        let (mut parcels, mut bytes) = (Vec::<Parcel>::new(), FULL_BYTES);
        for (&id, play) in &self.plays {
            if bytes >= FULL_BYTES {
                let (id, plays) = (system_random(), Vec::new());
                parcels.push(Parcel { id, time, plays });
                bytes = 0;
            }
            bytes += size_of::<(PlayId, Waiting)>() + play.context.len();
            let last = parcels.len() - 1;
            parcels[last].plays.push((id, play.clone()));
        }
        parcels
    }

    /// Gives up a play whose parcel is in the log, and sends on a reward that came meanwhile.
    pub fn release(&mut self, id: PlayId, packed: &Waiting) -> Option<Waiting> {
        let play = self.plays.remove(&id)?;
        self.context_bytes -= play.context.len();
        if play.is_rewarded && !packed.is_rewarded {
            self.rewards.insert(id, play.amount);
        }
        Some(play)
    }
}

/// Says which windows have had all their rewards, allowing for outages of the store.
#[derive(Default)]
pub(super) struct Grace {
    last_sync: u64,
    /// Whether the store has failed, or has been slow, since the last sync that went well.
    pub is_disrupted: bool,
    recovery: Option<Recovery>,
}

#[derive(Clone, Copy)]
struct Recovery {
    began: u64,
    /// How long the store has worked since.
    worked: u64,
    has_relapsed: bool,
}

impl Grace {
    /// The latest deadline whose rewards are all in a log that has been read up to the time `now`.
    pub fn complete_through(&mut self, now: u64) -> Option<u64> {
        let elapsed = now.saturating_sub(mem::replace(&mut self.last_sync, now));
        let is_disrupted = mem::take(&mut self.is_disrupted);
        let fresh = Recovery {
            began: now,
            worked: 0,
            has_relapsed: false,
        };
        let Some(recovery) = &mut self.recovery else {
            self.recovery = is_disrupted.then_some(fresh);
            return now.checked_sub(GRACE).filter(|_| !is_disrupted);
        };
        // A store that fails now and then must not hold up learning for good.
        recovery.worked += if is_disrupted {
            elapsed.min(GRACE / 2)
        } else {
            elapsed
        };
        recovery.has_relapsed |= is_disrupted;
        if recovery.worked < GRACE_AFTER_OUTAGE {
            return None;
        }
        let Recovery {
            began,
            has_relapsed,
            ..
        } = *recovery;
        self.recovery = has_relapsed.then_some(fresh);
        if has_relapsed { began } else { now }.checked_sub(GRACE)
    }
}
