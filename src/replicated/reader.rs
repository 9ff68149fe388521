//! Following a log: starting from its checkpoint, and applying each entry to a bandit.

use std::thread;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::arm::{ARM_IDS, StoredArm};
use super::format::{
    ArmChange, Batch, Item, Parcel, PlayId, Tally, damaged, decode, encode, from_bytes,
};
use super::kinds::Replicable;
use super::ledger::{Checkpoint, Detected, Ledger, Mark};
use crate::bandit::Shared;
use crate::store::replica::system_random;
use crate::store::{LogCheckpoint, LogPage, Position, Record, Store};
use crate::{Error, Prior};

/// The most groups that are learned before a choice gets its turn at the lock.
const GROUPS_AT_ONCE: usize = 128;

/// About what a store spends on an entry beyond its record.
const ENTRY_BYTES: usize = 64;

pub(super) type ReadArm<A> = fn(&StoredArm) -> Result<A, Error>;
type Groups<B> = Vec<(u64, <B as crate::bandit::Learner>::Context, Tally)>;

/// A bandit, and the place in the log up to which it has learned.
pub(super) struct Reader<B: Replicable> {
    pub shared: Shared<B>,
    pub ledger: Ledger,
    /// Each arm's id, by position. It is also the arm's serial number in the bandit.
    pub ids: IndexSet<u64, RandomState>,
    pub at: Position,
    read_arm: ReadArm<B::Arm>,
    /// The replica whose results the bandit has learned before they reach the log.
    pub own: Option<u64>,
    /// What has been read that a replica may have to act on.
    pub events: Vec<Event>,
    /// The place and size of the last checkpoint, and the size of the entries since.
    pub checkpointed: u64,
    pub checkpoint_bytes: usize,
    pub entry_bytes: usize,
    /// The bandit's count of changes when its arms were last searched for them.
    changes_known: u64,
}

pub(super) enum Event {
    Rewards(Vec<(PlayId, f64)>),
    HandedOver {
        origin: u64,
        parcel: Parcel,
    },
    Claimed {
        origin: u64,
        parcel: Parcel,
    },
    Changed {
        origin: u64,
        outcome: Result<(), Error>,
    },
    /// This many rewards came after a replica that has closed ended windows as late as theirs.
    Late {
        origin: u64,
        rewards: u64,
    },
    /// The bandit refused this many results.
    Refused(u64),
}

/// The start of a new log, for a `bandit` that has yet to be replicated.
pub(super) fn first_checkpoint<B: Replicable>(bandit: &B) -> Result<LogCheckpoint, Error> {
    let (mut ids, mut arms) = (IndexSet::<u64, RandomState>::default(), Vec::new());
    let snapshot = B::encode(bandit.take_snapshot(), |arm| {
        // If the store is lost and another replica creates it anew, the ids still mean the same.
        let arm = StoredArm::of_new(&arm)?;
        let mut id = arm.hash();
        while !ids.insert(id) {
            id = (id + 1) % ARM_IDS;
        }
        arms.push((id, arm));
        Ok(())
    })?;
    Ok(LogCheckpoint {
        at: Position::start(system_random::<u64>().max(1), system_random()),
        state: encode(&Checkpoint {
            ledger: Ledger::new(bandit.settings(), &arms),
            arms,
            snapshot: Record(snapshot),
        }),
    })
}

impl<B: Replicable> Reader<B> {
    /// Starts from a checkpoint that has been decoded from `stored`.
    pub fn new(
        checkpoint: Checkpoint,
        stored: &LogCheckpoint,
        read_arm: ReadArm<B::Arm>,
    ) -> Result<Self, Error> {
        let Checkpoint {
            ledger,
            arms,
            snapshot,
        } = checkpoint;
        let mut names = arms.iter();
        let next = |()| read_arm(&names.next().ok_or_else(|| damaged("too few arms"))?.1);
        let mut bandit =
            B::decode(&snapshot.0, &ledger.settings, next).map_err(|error| match error {
                Error::InvalidSnapshot { reason } => damaged(reason),
                other => other,
            })?;
        let ids: IndexSet<_, _> = arms.iter().map(|&(id, _)| id).collect();
        if ids.len() != bandit.table().len() {
            return Err(damaged("the arms' ids do not match them"));
        }
        for (arm, &id) in ids.iter().enumerate() {
            bandit.table_mut().set_serial(arm, id);
            // They were in flight on the replica that took the snapshot.
            bandit.cancel_plays(arm, u64::MAX);
        }
        Ok(Self {
            shared: Shared::new(bandit),
            ledger,
            ids,
            at: stored.at,
            read_arm,
            own: None,
            events: Vec::new(),
            checkpointed: stored.at.entries,
            checkpoint_bytes: stored.state.0.len(),
            entry_bytes: 0,
            changes_known: 0,
        })
    }

    /// The checkpoint of a `snapshot` of its bandit, with this `ledger`.
    pub fn checkpoint(&self, snapshot: B::Snapshot, ledger: Ledger) -> Result<Record, Error> {
        let mut arms = Vec::with_capacity(self.ids.len());
        let snapshot = Record(B::encode(snapshot, |arm| {
            arms.push((self.ids[arms.len()], StoredArm::of(&arm)?));
            Ok(())
        })?);
        Ok(encode(&Checkpoint {
            ledger,
            arms,
            snapshot,
        }))
    }

    /// Applies a page that goes on from its place.
    pub fn apply(&mut self, page: LogPage) -> Result<(), Error> {
        if page.checkpointed != self.checkpointed {
            (self.checkpointed, self.entry_bytes) = (page.checkpointed, 0);
        }
        self.note_own_changes(page.end);
        let mut mark = Mark {
            entries: self.at.entries,
            time: page.now,
        };
        self.ledger.note_progress(mark);
        for entry in page.entries {
            mark.entries += 1;
            self.apply_batch(decode(&entry.record)?, mark)?;
            self.at = self.at.after(&entry);
            if mark.entries > self.checkpointed {
                self.entry_bytes += entry.record.0.len() + ENTRY_BYTES;
            }
        }
        Ok(())
    }

    /// Applies all of a batch, or nothing if it cannot be read. `mark` is the place after it.
    fn apply_batch(&mut self, batch: Batch, mark: Mark) -> Result<(), Error> {
        let origin = batch.origin;
        let known = self
            .ledger
            .origins
            .get(&origin)
            .copied()
            .unwrap_or_default();
        if batch.number <= known.read {
            return Ok(());
        }
        let is_new = batch.number > known.learned;
        let must_learn = is_new && self.own != Some(origin);
        let mut segments = self.check(&batch, must_learn)?.into_iter();

        let mut results = 0;
        for item in batch.items {
            if !matches!(item, Item::Results(_) | Item::Change(_)) {
                self.ledger.last_deferral = Some(mark);
            }
            match item {
                Item::Results(segment) => {
                    results += segment.results;
                    let groups = segments.next().unwrap_or_default();
                    self.learn(&groups, origin, segment.seen, mark.entries);
                }
                Item::Rewards(rewards) => {
                    for &(id, amount) in &rewards {
                        self.ledger.reward(id, amount);
                    }
                    let through = self.ledger.closed_through;
                    let late = rewards.partition_point(|(id, _)| id.deadline <= through) as u64;
                    self.events.push(Event::Rewards(rewards));
                    self.events.push(Event::Late {
                        origin,
                        rewards: late,
                    });
                }
                Item::Closed(deadline) => {
                    self.ledger.closed_through = self.ledger.closed_through.max(deadline);
                }
                Item::HandOver(parcel) => {
                    self.ledger.parcels.push(parcel.clone());
                    self.events.push(Event::HandedOver { origin, parcel });
                }
                Item::Claim(id) => {
                    let parcels = self.ledger.parcels.extract_if(.., |parcel| parcel.id == id);
                    (self.events).extend(parcels.map(|parcel| Event::Claimed { origin, parcel }));
                }
                Item::Change(change) => {
                    let outcome = self.change(&change);
                    self.events.push(Event::Changed { origin, outcome });
                }
            }
        }
        let known = self.ledger.origin_at(origin, mark);
        known.read = batch.number;
        if is_new {
            (known.learned, known.results) = (batch.number, known.results + results);
        }
        Ok(())
    }

    /// Fails if this replica cannot read some part of a batch. It gives the groups of each segment,
    /// if they are `wanted`.
    fn check(&self, batch: &Batch, wanted: bool) -> Result<Vec<Groups<B>>, Error> {
        let mut segments = Vec::new();
        for item in &batch.items {
            match item {
                Item::Results(segment) if wanted => segments.push(segment.read()?),
                // Skipping an arm of a newer type would set this replica apart from the others.
                Item::Change(ArmChange::Add { arm, .. }) => drop((self.read_arm)(arm)?),
                _ => {}
            }
        }
        Ok(segments)
    }

    /// Learns the groups of a segment of `origin`, which is in the log's first `entries`.
    pub fn learn(
        &mut self,
        groups: &[(u64, B::Context, Tally)],
        origin: u64,
        seen: u64,
        entries: u64,
    ) {
        let mut refused = 0;
        for (turn, groups) in groups.chunks(GROUPS_AT_ONCE).enumerate() {
            if turn > 0 {
                thread::yield_now();
            }
            let bandit = &mut *self.shared.lock();
            for (id, context, tally) in groups {
                // The results of an arm that has been removed are of no use.
                let Some(arm) = self.ids.get_index_of(id) else {
                    continue;
                };
                let last = self.ledger.changes.get(id).copied().unwrap_or_default();
                let learned = match seen < last.entries && origin != last.origin {
                    true => bandit.count(arm, tally.plays()),
                    false => bandit.learn(arm, context, *tally),
                };
                refused += learned.map_or(tally.plays(), |()| 0);
                let count = bandit.changes(arm);
                if count != last.count {
                    let change = Detected {
                        count,
                        origin,
                        entries,
                    };
                    self.ledger.changes.insert(*id, change);
                }
            }
        }
        if refused > 0 {
            self.events.push(Event::Refused(refused));
        }
    }

    /// Finds the changes that this replica's own results have shown. Those results are in the log's
    /// first `entries`.
    fn note_own_changes(&mut self, entries: u64) {
        let Some(origin) = self.own.filter(|_| self.ledger.settings.detects_changes) else {
            return;
        };
        let bandit = self.shared.lock();
        let detected = bandit.all_changes();
        if std::mem::replace(&mut self.changes_known, detected) == detected {
            return;
        }
        for (arm, &id) in self.ids.iter().enumerate() {
            let count = bandit.changes(arm);
            if count != self.ledger.changes.get(&id).map_or(0, |last| last.count) {
                let change = Detected {
                    count,
                    origin,
                    entries,
                };
                self.ledger.changes.insert(id, change);
            }
        }
    }

    fn change(&mut self, change: &ArmChange) -> Result<(), Error> {
        let bandit = &mut *self.shared.lock();
        match change {
            ArmChange::Add { arm, id, prior } => {
                let prior = prior.map(|(alpha, beta)| Prior::new(alpha, beta));
                bandit.add((self.read_arm)(arm)?, prior.transpose()?)?;
                let mut id = *id;
                while !self.ids.insert(id) {
                    id = (id + 1) % ARM_IDS;
                }
                bandit.table_mut().set_serial(self.ids.len() - 1, id);
            }
            ArmChange::Remove { arm: text } => {
                let arm = (self.read_arm)(text)?;
                let position = bandit.table().position(&arm)?;
                bandit.remove(&arm)?;
                self.ledger.note_removed(self.ids[position], text);
                self.ids.swap_remove_index(position);
            }
            ArmChange::SetAttributes { arm, attributes } => {
                let position = bandit.table().position(&(self.read_arm)(arm)?)?;
                bandit.describe(position, &from_bytes(attributes)?)?;
            }
        }
        Ok(())
    }
}

/// Reads a log from its checkpoint, which is on the `first` page, to the end that it then had.
///
/// `start` is given each checkpoint, and is called again if the log is trimmed meanwhile. It returns
/// the reader, and the last entry about deferred plays that the checkpoint let it skip.
pub(super) fn load<B: Replicable>(
    store: &(impl Store + ?Sized),
    name: &str,
    first: LogPage,
    mut start: impl FnMut(Checkpoint, &LogCheckpoint) -> Result<Reader<B>, Error>,
) -> Result<(Reader<B>, Option<Mark>), Error> {
    let (end, mut stored) = (first.end, first.checkpoint.ok_or(Error::StoreReset)?);
    'restart: loop {
        let mut reader = start(decode(&stored.state)?, &stored)?;
        let skipped = reader.ledger.last_deferral;
        while reader.at.entries < end {
            let page = read_on(store, name, reader.at)?;
            match page.checkpoint {
                Some(newer) => {
                    stored = newer;
                    continue 'restart;
                }
                None => reader.apply(page)?,
            }
        }
        return Ok((reader, skipped));
    }
}

/// The page after `at`. It is refused if it leads nowhere, so that no store can make a reader spin.
pub(super) fn read_on(
    store: &(impl Store + ?Sized),
    name: &str,
    at: Position,
) -> Result<LogPage, Error> {
    let page = store.read_log(name, at, 0)?;
    let has_more = page.checkpoint.is_some() || !page.entries.is_empty();
    match has_more || page.end == at.entries {
        true => Ok(page),
        false => Err(Error::StoreReset),
    }
}
