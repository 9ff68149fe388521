//! What a log's entries add up to, apart from the bandit, and the checkpoint that holds both.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::arm::StoredArm;
use super::format::{Parcel, PlayId};
use super::settings::Settings;
use crate::store::Record;
use crate::store::replica::Key;

/// How many replicas are remembered, and how many removed arms.
const REMEMBERED: usize = 4_096;

/// A replica counts as running for this long after its last batch, in ms.
const RUNNING: u64 = 10_000;

/// Where plays are deferred, entries are kept for this long, in ms. A replica that misses a reward
/// has to give up all its plays, so the log waits longer for one that is cut off.
const KEPT_FOR_REWARDS: u64 = 300_000;

/// Plays count as being deferred for this long after the last sign of it, in ms.
const DEFERRING: u64 = 3_600_000;

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub ledger: Ledger,
    /// Each arm's id and value, in order of position.
    pub arms: Vec<(u64, StoredArm)>,
    /// The bandit's snapshot, without its arms.
    pub snapshot: Record,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub key: Key,
    pub settings: Settings,
    /// The hashes of the arms that it was created with, sorted, and of those last removed.
    first_arms: Vec<u64>,
    removed_arms: VecDeque<u64>,
    pub origins: BTreeMap<u64, Origin>,
    /// Replicas whose last batch was among this many entries may have been forgotten.
    pub forgotten: u64,
    /// By the arm's id.
    pub changes: BTreeMap<u64, Detected>,
    /// Those that nobody has claimed.
    pub parcels: Vec<Parcel>,
    /// A reward for a deadline up to this may be too late, with no owner left to report that.
    pub closed_through: u64,
    /// The last entry about deferred plays.
    pub last_deferral: Option<Mark>,
    /// How far the log had got at recent times, oldest first.
    marks: VecDeque<Mark>,
}

/// A place in the log, and the store's time when it was read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mark {
    pub entries: u64,
    pub time: u64,
}

/// What is known of one replica's batches.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Origin {
    /// The number of the last that has been read.
    pub read: u64,
    /// The number of the last whose results are in the bandit, and how many results that makes.
    /// A replica learns its own before it sends them, so in its checkpoint this is ahead of `read`.
    pub learned: u64,
    pub results: u64,
    pub last: Mark,
}

/// The last change that was detected in an arm.
///
/// One learner would discard the results from before it. Other replicas go on sending such results
/// until they hear of it, and those would look like a change back.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Detected {
    /// How many changes that makes.
    pub count: u64,
    /// The replica whose results showed it. Its later results are known to be from after it.
    pub origin: u64,
    /// Another replica's are if it had read this many entries.
    pub entries: u64,
}

impl Ledger {
    pub fn new(settings: Settings, arms: &[(u64, StoredArm)]) -> Self {
        let mut first_arms: Vec<_> = arms.iter().map(|(_, arm)| arm.hash()).collect();
        first_arms.sort_unstable();
        Self {
            key: Key::random(),
            settings,
            first_arms,
            removed_arms: VecDeque::new(),
            origins: BTreeMap::new(),
            forgotten: 0,
            changes: BTreeMap::new(),
            parcels: Vec::new(),
            closed_through: 0,
            last_deferral: None,
            marks: VecDeque::new(),
        }
    }

    /// Makes it fit for the start of another log.
    pub fn restart(&mut self) {
        for origin in self.origins.values_mut() {
            origin.last.entries = 0;
        }
        for change in self.changes.values_mut() {
            change.entries = 0;
        }
        (self.forgotten, self.last_deferral) = (0, None);
        self.marks.clear();
    }

    /// Whether an arm that the bandit lacks is one that it used to have.
    pub fn has_had(&self, arm: &StoredArm) -> bool {
        let hash = arm.hash();
        self.first_arms.binary_search(&hash).is_ok() || self.removed_arms.contains(&hash)
    }

    pub fn note_removed(&mut self, id: u64, arm: &StoredArm) {
        self.changes.remove(&id);
        if self.removed_arms.len() == REMEMBERED {
            self.removed_arms.pop_front();
        }
        self.removed_arms.push_back(arm.hash());
    }

    /// The record of a replica that has a batch at `mark`.
    pub fn origin_at(&mut self, id: u64, mark: Mark) -> &mut Origin {
        if self.origins.len() >= REMEMBERED && !self.origins.contains_key(&id) {
            // Forgetting many at once keeps the cost of each small.
            let mut places: Vec<_> = (self.origins.values())
                .map(|origin| origin.last.entries)
                .collect();
            let forgotten = *places.select_nth_unstable(REMEMBERED / 4).1;
            (self.origins).retain(|_, origin| origin.last.entries > forgotten);
            self.forgotten = forgotten;
        }
        let origin = self.origins.entry(id).or_default();
        origin.last = mark;
        origin
    }

    /// How many replicas have sent something lately, and at least one.
    pub fn running(&self, now: u64) -> u64 {
        let origins = self.origins.values();
        let running = origins.filter(|origin| origin.last.time + RUNNING > now);
        running.count().max(1) as u64
    }

    /// Gives a reward to its play, if that is in a parcel.
    pub fn reward(&mut self, id: PlayId, amount: f64) {
        for Parcel { plays, .. } in &mut self.parcels {
            if let Ok(place) = plays.binary_search_by_key(&id, |&(id, _)| id) {
                plays[place].1.reward(amount);
            }
        }
    }

    pub fn note_progress(&mut self, mark: Mark) {
        let is_older = |than: u64, old: &Mark| old.time + than <= mark.time;
        if (self.marks.back()).is_none_or(|last| is_older(KEPT_FOR_REWARDS / 10, last)) {
            self.marks.push_back(mark);
        }
        while (self.marks.get(1)).is_some_and(|next| is_older(KEPT_FOR_REWARDS, next)) {
            self.marks.pop_front();
        }
    }

    /// How many entries may be freed, as far as deferred plays go.
    pub fn needless(&self, now: u64) -> u64 {
        match (self.last_deferral, self.marks.front()) {
            (Some(last), Some(oldest)) if last.time + DEFERRING > now => oldest.entries,
            _ => u64::MAX,
        }
    }
}
