//! Joining a log, and joining it again after falling behind or after the store has lost data.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwap;

use super::checkpoints::patience;
use super::{REWARD_DELAY, Replica, State};
use crate::Error;
use crate::bandit::Shared;
use crate::mutex::lock;
use crate::replicated::arm::StoredArm;
use crate::replicated::deferred::{Deferred, Grace};
use crate::replicated::format::{Batch, Item, decode};
use crate::replicated::kinds::Replicable;
use crate::replicated::ledger::{Ledger, Origin};
use crate::replicated::local::{Clock, Local};
use crate::replicated::outbox::Outbox;
use crate::replicated::reader::{Reader, first_checkpoint, load};
use crate::replicated::settings::{Settings, refuse};
use crate::replicated::writer::Writer;
use crate::store::replica::{Monitor, Standing, system_random};
use crate::store::{LogCheckpoint, LogPage, Position, Store};

/// After a loss, the other replicas have this many syncs to send again what they still hold.
const SYNCS_TO_RESEND: u32 = 3;

/// The most arms that an error names.
const NAMED_ARMS: usize = 10;

/// What the other replicas' batches added up to before the store lost data.
pub(super) struct Audit {
    origins: BTreeMap<u64, Origin>,
    syncs_left: u32,
}

impl<B: Replicable> Replica<B> {
    /// Creates the log with `bandit`, or joins it if it is there.
    pub fn open(
        name: String,
        mut bandit: B,
        store: Box<dyn Store>,
        interval: Duration,
    ) -> Result<Self, Error> {
        let page = read_or_create(&*store, &name, || first_checkpoint(&bandit))?;
        let (clock, given) = (Clock::new(page.now), bandit.settings());
        let (mut reader, _) = load::<B>(&*store, &name, page, |checkpoint, stored| {
            refuse(given.differences(&checkpoint.ledger.settings))?;
            Reader::new(checkpoint, stored, StoredArm::read)
        })?;
        check_arms(&bandit, &reader)?;

        let (settings, writer) = (reader.ledger.settings.clone(), Writer::new());
        reader.shared.lock().take_over(&mut bandit, &settings)?;
        mem::swap(&mut bandit, &mut *reader.shared.lock());
        let outbox = Arc::new(Outbox::new(&settings));
        outbox.note_read(reader.at.entries);
        reader.shared = Shared::with_recorder(bandit, Some(Arc::clone(&outbox) as _));
        reader.own = Some(writer.origin);
        reader.events = Vec::new();
        Ok(Self {
            local: Local {
                shared: reader.shared.clone(),
                settings,
                key: ArcSwap::from_pointee(reader.ledger.key),
                outbox,
                deferred: Mutex::new(Deferred::new(writer.origin)),
                clock,
                standing: Standing::new(),
                monitor: Monitor::new(format!("bandit {name:?}")),
                unsent: AtomicU64::new(0),
                is_hurried: AtomicBool::new(false),
            },
            name,
            store,
            interval,
            reward_delay: AtomicU64::new(REWARD_DELAY),
            state: Mutex::new(State {
                reader,
                writer,
                is_reset: false,
                audit: None,
                grace: Grace::default(),
                claims: BTreeMap::new(),
                has_closed: false,
                changed: None,
                patience: patience(),
            }),
        })
    }

    /// Rejoins a store that has lost data. If it has lost the whole log, the first replica to notice
    /// puts back what it has learned.
    pub(super) fn recover(&self, state: &mut State<B>) -> Result<(), Error> {
        let page = read_or_create(&*self.store, &self.name, || {
            if state.writer.is_full() {
                return Err(Error::store("it has lost the bandit, and takes no writes"));
            }
            Ok(LogCheckpoint {
                at: Position::start(state.reader.at.id, system_random()),
                state: self.capture(state, self.local.clock.now(), Ledger::restart)?,
            })
        })?;
        self.rejoin(state, page)?;
        self.local.monitor.post(Error::StoreReset);
        (state.is_reset, state.grace.is_disrupted) = (false, true);
        Ok(())
    }

    /// Replaces the bandit with the one that the log adds up to, from the checkpoint on this `page`,
    /// plus this replica's results that are not in the log. Choices go on meanwhile.
    pub(super) fn rejoin(&self, state: &mut State<B>, page: LogPage) -> Result<(), Error> {
        let local = &self.local;
        let (mut reader, skipped) =
            load::<B>(&*self.store, &self.name, page, |checkpoint, stored| {
                check_same(&local.settings, &checkpoint.ledger.settings)?;
                Reader::new(checkpoint, stored, StoredArm::read)
            })?;
        let (origin, writer) = (state.writer.origin, &mut state.writer);
        let stored = reader.ledger.origins.get(&origin).copied();
        // A replica that the log has forgotten cannot tell which of its batches are there.
        let stored = stored.or((reader.ledger.forgotten == 0).then(Origin::default));
        let mut lost = 0;
        if state.is_reset {
            lost += writer.rejoin(stored.map(|stored| stored.read));
        }
        let mut own = stored.unwrap_or_else(|| writer.acknowledged());

        // Most of its own results are learned before the lock is taken, and the rest under it.
        self.seal(state, local.outbox.take());
        learn_own(&mut reader, &state.writer, &mut own)?;
        let mut bandit = local.shared.lock();
        let (segments, dropped) = local.outbox.merge(local.outbox.take());
        state.writer.seal(segments.into_iter().map(Item::Results));
        learn_own(&mut reader, &state.writer, &mut own)?;
        if state.is_reset {
            lost +=
                mem::replace(&mut state.writer.results, own.results).saturating_sub(own.results);
        }
        let skipped_rewards = skipped.is_some_and(|last| last.entries > state.reader.at.entries);
        if state.is_reset || skipped_rewards {
            lost += self.give_up_plays(state, &mut bandit);
        }

        reader
            .shared
            .lock()
            .take_over(&mut bandit, &local.settings)?;
        mem::swap(&mut *bandit, &mut *reader.shared.lock());
        let replaced = mem::replace(&mut reader.shared, local.shared.clone());
        reader.own = Some(origin);
        let old = mem::replace(&mut state.reader, reader);
        for play in lock(&local.deferred).plays() {
            state.start_awaiting(&mut bandit, play);
        }
        drop(bandit);
        drop(replaced);

        local.key.store(Arc::new(state.reader.ledger.key));
        if state.is_reset {
            lost += state.void_parcels();
            state.start_audit(old.ledger.origins);
        }
        local.note_lost(lost + dropped);
        Ok(())
    }

    /// Reports the results that this replica had read and the log no longer has, once their
    /// replicas have had the time to send them again.
    pub(super) fn continue_audit(&self, state: &mut State<B>) {
        let Some(audit) = state.audit.take_if(|audit| {
            audit.syncs_left -= 1;
            audit.syncs_left == 0
        }) else {
            return;
        };
        let ledger = &state.reader.ledger;
        let missing = |(id, had): (u64, Origin)| match ledger.origins.get(&id) {
            Some(has) => had.results.saturating_sub(has.results),
            None if had.last.entries < ledger.forgotten => 0,
            None => had.results,
        };
        self.local
            .note_lost(audit.origins.into_iter().map(missing).sum());
    }
}

impl<B: Replicable> State<B> {
    fn start_audit(&mut self, mut origins: BTreeMap<u64, Origin>) {
        origins.remove(&self.writer.origin);
        for (id, earlier) in self
            .audit
            .take()
            .into_iter()
            .flat_map(|audit| audit.origins)
        {
            let origin = origins.entry(id).or_default();
            origin.results = origin.results.max(earlier.results);
        }
        self.audit = Some(Audit {
            origins,
            syncs_left: SYNCS_TO_RESEND,
        });
    }

    /// Claims the parcels of a log that has lost data, with no mind to take their plays. Those may
    /// have lost their rewards, or have been learned already. It returns how many plays they have.
    fn void_parcels(&mut self) -> u64 {
        let parcels = &self.reader.ledger.parcels;
        self.writer
            .seal(parcels.iter().map(|parcel| Item::Claim(parcel.id)));
        parcels.iter().map(|parcel| parcel.plays.len() as u64).sum()
    }
}

/// The log's first page. If there is no log, it is created with the checkpoint that `first` gives.
fn read_or_create(
    store: &dyn Store,
    name: &str,
    first: impl FnOnce() -> Result<LogCheckpoint, Error>,
) -> Result<LogPage, Error> {
    let page = store.read_log(name, Position::default(), 0)?;
    if page.checkpoint.is_some() {
        return Ok(page);
    }
    store.create_log(name, &first()?)?;
    store.read_log(name, Position::default(), 0)
}

/// Fails if the `given` bandit has an arm that the stored one has never had.
fn check_arms<B: Replicable>(given: &B, reader: &Reader<B>) -> Result<(), Error> {
    let (stored, mut differences) = (reader.shared.lock(), Vec::new());
    for arm in (given.table().iter()).filter(|arm| stored.table().find(arm).is_none()) {
        let arm = StoredArm::of(arm)?;
        if reader.ledger.has_had(&arm) {
            continue;
        } else if differences.len() == NAMED_ARMS {
            differences.push("and more".to_owned());
            break;
        }
        differences.push(format!("it has no arm {arm}, which `add_arm` would add"));
    }
    refuse(differences)
}

/// Fails if a log has been created anew with other settings than a running replica has.
fn check_same(running: &Settings, stored: &Settings) -> Result<(), Error> {
    refuse(running.differences(stored))?;
    let unset = (running != stored).then(|| "it has a setting that this replica lacks".to_owned());
    refuse(unset.into_iter().collect())
}

/// Teaches a reader's bandit the `writer`'s results that come after those of `own`.
fn learn_own<B: Replicable>(
    reader: &mut Reader<B>,
    writer: &Writer,
    own: &mut Origin,
) -> Result<(), Error> {
    for sealed in writer.batches() {
        if sealed.number <= own.learned {
            continue;
        }
        for item in decode::<Batch>(&sealed.record)?.items {
            if let Item::Results(segment) = item {
                reader.learn(
                    &segment.read()?,
                    writer.origin,
                    segment.seen,
                    reader.at.entries,
                );
            }
        }
        (own.learned, own.results) = (sealed.number, own.results + sealed.results);
    }
    Ok(())
}
