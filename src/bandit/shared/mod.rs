//! One bandit for many threads and tasks.

use std::fmt;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use crate::bandit::arm_ref::ArmRef;
use crate::bandit::select::Decision;
use crate::bandit::state::Bandit;
use crate::error::Error;
use crate::reward::Reward;

/// A [`Bandit`] that threads and async tasks use at once. Its clones are handles to the same one.
///
/// Each call holds a lock for about as long as the same call on a `Bandit` takes, and none is held
/// while a play is in flight. So it can be called from async code on any runtime.
///
/// ```
/// let shared = multiarm::Bandit::new(["east", "west"])?.share();
///
/// let play = shared.play();
/// let worker = std::thread::spawn(move || {
///     let answered = *play.arm() == "west"; // call the provider here
///     play.finish(answered)
/// });
/// worker.join().unwrap()?;
/// println!("{}", shared.lock().report());
/// # Ok::<(), multiarm::Error>(())
/// ```
pub struct SharedBandit<A>(Arc<Inner<A>>);

struct Inner<A> {
    bandit: Mutex<Bandit<A>>,
    /// Plays that were dropped or cancelled while the bandit was locked, perhaps by the same thread.
    /// They are settled by the next holder of the lock, before it sees anything.
    unsettled: Mutex<Vec<(A, Place, Ending)>>,
    any_unsettled: AtomicBool,
}

/// One play of a [`SharedBandit`], from its selection to its result.
///
/// If it is dropped unfinished, as by a time-out or a panic, it counts as the worst reward: a
/// failure, or the worst end of the scale. If its arm has been removed, it ends with no effect.
#[must_use = "a play that is dropped counts as the worst reward"]
pub struct Play<A: Clone + Eq + Hash> {
    shared: SharedBandit<A>,
    arm: A,
    place: Place,
    /// What dropping the play does. `None` once it has been finished.
    ending: Option<Ending>,
}

/// Where an arm was when it was chosen.
#[derive(Clone, Copy)]
struct Place {
    position: usize,
    serial: u64,
}

#[derive(Clone, Copy)]
enum Ending {
    Failed,
    Cancelled,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Turns the bandit into one that threads and async tasks can use at once.
    pub fn share(self) -> SharedBandit<A> {
        SharedBandit(Arc::new(Inner {
            bandit: Mutex::new(self),
            unsettled: Mutex::default(),
            any_unsettled: AtomicBool::new(false),
        }))
    }

    /// The position of the arm that was chosen, unless it has been removed since.
    #[inline]
    fn locate(&self, arm: &A, place: Place) -> Option<usize> {
        let position = match self.arms.get(place.position) {
            Some(there) if there == arm => place.position,
            _ => self.arms.find(&arm)?,
        };
        (self.arms.serial(position) == place.serial).then_some(position)
    }

    fn end(&mut self, arm: &A, place: Place, ending: Ending) {
        let Some(position) = self.locate(arm, place) else {
            return;
        };
        match ending {
            Ending::Failed => self.agent.fail(position),
            Ending::Cancelled => self.agent.cancel(position),
        }
    }
}

impl<A: Clone + Eq + Hash> SharedBandit<A> {
    /// Chooses an arm, as [`Bandit::select`] does.
    #[inline]
    pub fn play(&self) -> Play<A> {
        let mut bandit = self.lock();
        let position = bandit.agent.select(None);
        self.start(&mut bandit, position)
    }

    /// Chooses among the `eligible` arms only, as [`Bandit::select_among`] does.
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn play_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Play<A>, Error> {
        let bandit = &mut *self.lock();
        let position = bandit.agent.select(Some(bandit.arms.eligible(eligible)?));
        Ok(self.start(bandit, position))
    }

    /// Starts a play and gives the probability that its arm had, as [`Bandit::decide`] does.
    ///
    /// ```
    /// use multiarm::{Bandit, Decision};
    ///
    /// let shared = Bandit::new(["east", "west"])?.share();
    /// let Decision { arm: play, probability, .. } = shared.decide()?;
    /// println!("{} had a chance of {probability}", play.arm());
    /// play.finish(true)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the policy is one of your own that gives no probabilities.
    pub fn decide(&self) -> Result<Decision<Play<A>>, Error> {
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.agent.decide(None)?;
        let arm = self.start(bandit, position);
        Ok(Decision { arm, probability })
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// As for `decide`, and if the list is empty or has an unknown arm.
    pub fn decide_among(
        &self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<Play<A>>, Error> {
        let bandit = &mut *self.lock();
        let (position, probability) = bandit.agent.decide(Some(bandit.arms.eligible(eligible)?))?;
        let arm = self.start(bandit, position);
        Ok(Decision { arm, probability })
    }

    /// The bandit itself, for reports, snapshots and changing the arms.
    ///
    /// Starting a play, finishing one and `lock` itself wait until the guard is dropped, so call none
    /// of them while you hold it, as two `lock()` calls in one statement would. A panic under the
    /// guard does not stop others from using the bandit.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Bandit<A>> {
        let mut bandit = lock(&self.0.bandit);
        if self.0.any_unsettled.load(Ordering::Acquire) {
            self.settle(&mut bandit);
        }
        bandit
    }

    #[inline]
    fn start(&self, bandit: &mut Bandit<A>, position: usize) -> Play<A> {
        let serial = bandit.arms.serial(position);
        Play {
            arm: bandit.arms.chosen(position),
            shared: self.clone(),
            place: Place { position, serial },
            ending: Some(Ending::Failed),
        }
    }

    /// Ends a play without waiting, since a drop can happen anywhere, even under the lock.
    #[cold]
    fn end(&self, arm: &A, place: Place, ending: Ending) {
        match self.0.bandit.try_lock() {
            Ok(mut bandit) => bandit.end(arm, place, ending),
            Err(TryLockError::Poisoned(guard)) => guard.into_inner().end(arm, place, ending),
            Err(TryLockError::WouldBlock) => {
                let mut unsettled = lock(&self.0.unsettled);
                unsettled.push((arm.clone(), place, ending));
                self.0.any_unsettled.store(true, Ordering::Release);
            }
        }
    }

    #[cold]
    fn settle(&self, bandit: &mut Bandit<A>) {
        let mut unsettled = lock(&self.0.unsettled);
        self.0.any_unsettled.store(false, Ordering::Release);
        for (arm, place, ending) in unsettled.drain(..) {
            bandit.end(&arm, place, ending);
        }
    }
}

impl<A: Clone + Eq + Hash> Play<A> {
    /// The arm to play.
    pub fn arm(&self) -> &A {
        &self.arm
    }

    /// Ends the play with its result, as [`Bandit::update`] does.
    ///
    /// # Errors
    /// If `update` would refuse the reward. The play is then cancelled, and teaches nothing.
    #[inline]
    pub fn finish<R: Reward>(mut self, reward: R) -> Result<(), Error> {
        let value = reward.value();
        self.ending = None;
        let mut bandit = self.shared.lock();
        let Some(position) = bandit.locate(&self.arm, self.place) else {
            return Ok(());
        };
        let updated = bandit.agent.update(position, value, R::IS_YES_NO);
        updated.inspect_err(|_| bandit.agent.cancel(position))
    }

    /// Ends the play with no result, as when the caller hung up. It teaches nothing.
    pub fn cancel(mut self) {
        self.ending = Some(Ending::Cancelled);
    }
}

impl<A: Clone + Eq + Hash> Drop for Play<A> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ending) = self.ending {
            self.shared.end(&self.arm, self.place, ending);
        }
    }
}

/// Only a user's code can panic under these locks, and one request's panic must not stop the rest.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<A> Clone for SharedBandit<A> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<A: fmt::Debug> fmt::Debug for SharedBandit<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedBandit").field(&self.0.bandit).finish()
    }
}

impl<A: Clone + Eq + Hash + fmt::Debug> fmt::Debug for Play<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Play")
            .field("arm", &self.arm)
            .finish_non_exhaustive()
    }
}
