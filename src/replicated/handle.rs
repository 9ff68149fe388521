//! The public handle to a replica, and the calls that both kinds of bandit have.

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use super::arm::{ARM_IDS, StoredArm};
use super::format::ArmChange;
use super::kinds::Replicable;
use super::local::Taken;
use super::syncing::Replica;
use crate::error::require;
use crate::store::replica::{Background, Syncing, check_name, system_random};
use crate::store::{Health, Store};
use crate::{ArmRef, Error, IntoArm, Play, Prior, Reward};

/// A result waits for one sync to be stored and for another to be read. So this keeps replicas within
/// 2 s of one another, with time to spare for the syncs themselves.
const DEFAULT_INTERVAL: Duration = Duration::from_millis(800);

/// One replica of a bandit that many processes play and learn together. Its clones are handles to
/// the same replica. Start with [the guide](crate::guides::replicas).
///
/// It learns its own results at once, and the others' at each sync: every 0.8 s, on threads that
/// all replicas and experiments in the process share. Dropping the last clone syncs once more.
///
/// Choosing, finishing, `defer`, `reward`, `lock` and `health` never wait for the store, so they are
/// safe to call in async code. `open`, `sync`, `close` and changes of arms do wait.
///
/// ```
/// use multiarm::Bandit;
/// use multiarm::replicated::Replicated;
/// use multiarm::store::MemoryStore;
///
/// let store = MemoryStore::new();
/// let open = || Replicated::open("router", Bandit::new([1, 2])?, store.clone());
/// let (here, there) = (open()?, open()?);
///
/// let play = here.play();
/// let arm = *play.arm();
/// play.finish(true)?;
/// here.sync()?;
/// there.sync()?;
/// assert_eq!(there.lock().posterior(arm).unwrap().plays(), 1);
/// # Ok::<(), multiarm::Error>(())
/// ```
pub struct Replicated<B: Replicable> {
    pub(super) replica: Arc<Replica<B>>,
    background: Option<Arc<Background>>,
}

/// Opens a [`Replicated`] bandit with options. They are each replica's own, and are not stored.
#[derive(Debug)]
#[must_use]
pub struct ReplicatedBuilder<B> {
    name: String,
    bandit: B,
    interval: Duration,
    manual_sync: bool,
}

/// A replica's bandit, locked for reading.
#[derive(Debug)]
pub struct ReadGuard<'a, B>(MutexGuard<'a, B>);

impl<B: Replicable> ReplicatedBuilder<B> {
    /// The time between syncs, from 10 ms to an hour. The default is 0.8 s.
    pub fn sync_every(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// Leaves syncing to you: it does not sync in the background, and dropping does not flush.
    pub fn manual_sync(mut self) -> Self {
        self.manual_sync = true;
        self
    }

    /// Creates the bandit in `store`, or joins it.
    ///
    /// # Errors
    /// As for [`Replicated::open`], and [`Error::OutOfRange`] for the time between syncs.
    pub fn open(self, store: impl Store) -> Result<Replicated<B>, Error> {
        check_name(&self.name)?;
        let seconds = self.interval.as_secs_f64();
        let is_allowed = (0.01..=3_600.0).contains(&seconds);
        require(
            is_allowed,
            "the seconds between syncs",
            seconds,
            "from 0.01 to 3600",
        )?;
        let replica = Replica::open(self.name, self.bandit, Box::new(store), self.interval)?;
        let replica = Arc::new(replica);
        let background = (!self.manual_sync).then(|| Background::start(&replica));
        Ok(Replicated {
            background: background.transpose()?.map(Arc::new),
            replica,
        })
    }
}

impl<B: Replicable> Replicated<B> {
    /// Creates the bandit in `store`, or joins it if it is there. It waits for the store, for a time
    /// that does not grow with the bandit's age.
    ///
    /// The first replica's `bandit` is stored with all that it has learned. On joining, the stored
    /// arms and results stand, whichever arms `bandit` lists, and a setting that it leaves at the
    /// default takes the stored value. Each replica must bring a policy of your own, if there is one.
    ///
    /// # Errors
    /// - [`Error::SettingsDiffer`] for a setting that is not the stored one, an arm that the stored
    ///   bandit has never had, or another kind of bandit or type of arm.
    /// - [`Error::InvalidArm`] if an arm does not come back from serde as it was.
    /// - [`Error::OutOfRange`] for the length of the name, and any error of the [`Store`].
    pub fn open(name: impl AsRef<str>, bandit: B, store: impl Store) -> Result<Self, Error> {
        Self::builder(name, bandit).open(store)
    }

    /// [`open`](Self::open), with a say in when it syncs.
    pub fn builder(name: impl AsRef<str>, bandit: B) -> ReplicatedBuilder<B> {
        ReplicatedBuilder {
            name: name.as_ref().to_owned(),
            bandit,
            interval: DEFAULT_INTERVAL,
            manual_sync: false,
        }
    }

    /// The bandit, for reports and snapshots. It holds all replicas' results as of the last sync, and
    /// this one's since.
    ///
    /// Every other call but `reward` and `health` waits until the guard is dropped, so make none of
    /// them while you hold it.
    pub fn lock(&self) -> ReadGuard<'_, B> {
        ReadGuard(self.replica.local.shared.lock())
    }

    /// Leaves a play open for a reward that may come to any replica, and gives the ticket to
    /// [`reward`](Self::reward) it with: 55 characters that are safe in a URL or a cookie.
    ///
    /// The play is learned about 2 s after its `window` ends, with its first reward or else with
    /// `otherwise`. Until then it waits in this replica's memory, and is no load on its arm.
    ///
    /// ```
    /// # use multiarm::{Bandit, replicated::Replicated, store::MemoryStore};
    /// # use std::time::Duration;
    /// # let store = MemoryStore::new();
    /// # let open = || Replicated::open("banner", Bandit::new([1, 2])?, store.clone());
    /// # let (here, there) = (open()?, open()?);
    /// let ticket = here.defer(here.play(), Duration::from_secs(600), false)?;
    /// there.reward(&ticket, true)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// The play is cancelled after any of these, and teaches nothing.
    /// - [`Error::TooManyDeferred`] past [`MAX_DEFERRED`](super::MAX_DEFERRED) plays or
    ///   [`MAX_DEFERRED_BYTES`](super::MAX_DEFERRED_BYTES).
    /// - [`Error::OutOfRange`] for a window under 1 ms or over [`MAX_WINDOW`](super::MAX_WINDOW), and
    ///   the errors of `finish` for `otherwise`.
    /// - [`Error::InvalidTicket`] if the play is not this replica's.
    /// - [`Error::Deleted`], [`Error::Forked`], [`Error::StoreFormat`] or [`Error::SettingsDiffer`] if
    ///   this replica can store nothing any more. An outage is no error here.
    pub fn defer(
        &self,
        play: Play<B::Arm, B>,
        window: Duration,
        otherwise: impl Reward,
    ) -> Result<String, Error> {
        self.replica.local.defer(play, window, otherwise)
    }

    /// Gives a deferred play its reward, and returns whether that came within the window. A play
    /// counts once, for the first reward that reaches it.
    ///
    /// A reward for another replica's play brings the next sync forward, so that a crash of this
    /// replica does not turn a second's hits into misses.
    ///
    /// # Errors
    /// Nothing is counted after any of these.
    /// - [`Error::InvalidTicket`] if this bandit did not sign the ticket.
    /// - The errors of `finish` for the reward.
    /// - [`Error::BufferFull`] if a million rewards already wait for the store.
    /// - Those of [`defer`](Self::defer) for a replica that can store nothing any more.
    pub fn reward(&self, ticket: impl AsRef<str>, reward: impl Reward) -> Result<bool, Error> {
        let local = &self.replica.local;
        let taken = local.reward(ticket.as_ref(), reward)?;
        if let (Taken::ToSend, Some(background)) = (&taken, &self.background)
            && !local.is_hurried.swap(true, Relaxed)
        {
            background.hurry(self.replica.reward_delay());
        }
        Ok(taken != Taken::Late)
    }

    /// Adds an arm on this replica, and on the others at their next sync. It waits for the store.
    ///
    /// # Errors
    /// [`Error::DuplicateArm`] if the arm is there, as when another replica has just added it,
    /// [`Error::InvalidArm`], and any error of the store. If the store fails in the middle of the
    /// call, the change may still be made.
    pub fn add_arm(&self, arm: impl IntoArm<B::Arm>) -> Result<(), Error> {
        self.add(&arm.into_arm(), None)
    }

    pub(super) fn add(&self, arm: &B::Arm, prior: Option<Prior>) -> Result<(), Error> {
        self.replica.change(ArmChange::Add {
            arm: StoredArm::of_new(arm)?,
            id: system_random::<u64>() % ARM_IDS,
            prior: prior.map(|prior| (prior.alpha(), prior.beta())),
        })
    }

    /// Removes an arm on this replica, and on the others at their next sync. Its plays that are open
    /// or deferred end with no effect. It waits for the store.
    ///
    /// # Errors
    /// [`Error::UnknownArm`] or [`Error::LastArm`], and those of the store as for `add_arm`.
    pub fn remove_arm(&self, arm: impl ArmRef<B::Arm>) -> Result<(), Error> {
        let arm = self.stored_name(&arm)?;
        self.replica.change(ArmChange::Remove { arm })
    }

    /// The stored form of an arm, which another replica may have only just added.
    pub(super) fn stored_name(&self, arm: &impl ArmRef<B::Arm>) -> Result<StoredArm, Error> {
        self.replica.local.standing.check_process()?;
        let find = || {
            let bandit = self.lock();
            StoredArm::of(&bandit.table().get(bandit.table().position(arm)?))
        };
        find().or_else(|_| self.replica.sync().and_then(|()| find()))
    }

    /// Stores this replica's results and rewards, and learns those that the others have stored.
    ///
    /// After `Ok`, every earlier result of this replica is stored exactly once.
    ///
    /// # Errors
    /// - [`Error::Store`] if the store cannot be reached. The results wait for the next sync.
    /// - [`Error::ResultsLost`], once, if some were lost. The rest are stored.
    /// - [`Error::StoreFormat`] if a newer release has written to the store, and
    ///   [`Error::SettingsDiffer`] if it holds an arm or a setting that this replica cannot take.
    /// - [`Error::Deleted`] or [`Error::Forked`], for good.
    pub fn sync(&self) -> Result<(), Error> {
        self.replica.sync()?;
        self.replica.monitor().tell_caller()
    }

    /// Stores this replica's results, and hands its deferred plays to the replicas that run now or
    /// later. Dropping the last clone does the same, but cannot return an error.
    ///
    /// Other clones carry on. A play that ends after the last of them has gone is not stored.
    ///
    /// # Errors
    /// As for [`sync`](Self::sync). To be able to try again, close a clone.
    pub fn close(self) -> Result<(), Error> {
        if let Some(mut background) = self.background.and_then(Arc::into_inner) {
            background.stop();
        }
        self.replica.last_sync()?;
        self.replica.monitor().tell_caller()
    }

    /// Whether results are being stored, for a health check. Failures also go to the `log` crate.
    pub fn health(&self) -> Health {
        let mut health = self.replica.local.health();
        if let Some(background) = &self.background {
            background.check(&mut health);
        }
        health
    }
}

impl<B> Deref for ReadGuard<'_, B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.0
    }
}

impl<B: Replicable> Clone for Replicated<B> {
    fn clone(&self) -> Self {
        Self {
            replica: Arc::clone(&self.replica),
            background: self.background.clone(),
        }
    }
}

impl<B: Replicable> fmt::Debug for Replicated<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replicated")
            .field("name", &self.replica.name())
            .finish_non_exhaustive()
    }
}
