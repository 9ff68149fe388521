//! The lock around a shared bandit, and its plays.

use std::fmt;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::learner::{Ending, Learner, Recorder};
use crate::bandit::load::Start;
use crate::bandit::state::Bandit;
use crate::error::Error;
use crate::mutex::{lock, try_lock};
use crate::reward::Reward;

/// How long a thread spins before each new try at the lock. If the last fails, it sleeps.
const BACKOFF: [u32; 4] = [32, 64, 128, 256];

/// A bandit that threads and async tasks use at once. Its clones are handles to the same one.
///
/// Each call holds a lock for about as long as the same call on the bandit takes, and none is held
/// while a play is in flight. So it can be called from async code on any runtime.
///
/// It learns how each arm's results depend on its plays in flight, and chooses by that. An arm whose
/// plays hang loses its traffic until it answers. See [the guide](crate::guides::routing).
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
pub struct Shared<B: Learner>(Arc<Inner<B>>);

struct Inner<B: Learner> {
    bandit: Mutex<B>,
    /// Plays that were dropped or cancelled while the bandit was locked, perhaps by the same thread.
    /// They are settled by the next holder of the lock, before it sees anything.
    unsettled: Mutex<Vec<Unsettled<B>>>,
    any_unsettled: AtomicBool,
    recorder: Option<Arc<dyn Recorder<B::Context>>>,
}

type Unsettled<B> = (<B as Learner>::Arm, Open<B>, Ending);

/// One play of a [`Shared`] bandit of type `B`, from its choice to its result.
///
/// If it is dropped unfinished, as by a time-out or a panic, it counts as a failure: on a scale, as
/// the worst end that you stated. If its arm has been removed, it ends with no effect.
#[must_use = "a play that is dropped counts as the worst reward"]
pub struct Play<A: Clone + Eq + Hash, B: Learner<Arm = A> = Bandit<A>> {
    shared: Shared<B>,
    arm: A,
    /// `None` once it has ended.
    open: Option<Open<B>>,
}

/// What is needed to end a play.
struct Open<B: Learner> {
    /// Where the arm was when it was chosen, and which arm of that name it was.
    position: usize,
    serial: u64,
    start: Start,
    context: B::Context,
}

impl<B: Learner> Open<B> {
    /// Where its arm is now, unless that has been removed.
    #[inline]
    fn find(&self, bandit: &B, arm: &B::Arm) -> Option<usize> {
        let table = bandit.table();
        let position = match table.get(self.position) {
            Some(there) if there == arm => Some(self.position),
            _ => table.find(&arm),
        };
        position.filter(|&position| table.serial(position) == self.serial)
    }
}

impl<B: Learner> Shared<B> {
    pub(crate) fn new(bandit: B) -> Self {
        Self::with_recorder(bandit, None)
    }

    pub(crate) fn with_recorder(
        bandit: B,
        recorder: Option<Arc<dyn Recorder<B::Context>>>,
    ) -> Self {
        Self(Arc::new(Inner {
            bandit: Mutex::new(bandit),
            unsettled: Mutex::default(),
            any_unsettled: AtomicBool::new(false),
            recorder,
        }))
    }

    /// The bandit itself, for reports, snapshots and changing the arms.
    ///
    /// Starting a play, finishing one and `lock` itself wait until the guard is dropped, so call none
    /// of them while you hold it, as two `lock()` calls in one statement would. A panic under the
    /// guard does not stop others from using the bandit.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, B> {
        let mut bandit = try_lock(&self.0.bandit).unwrap_or_else(|| self.wait());
        if self.0.any_unsettled.load(Ordering::Acquire) {
            self.settle(&mut bandit);
        }
        bandit
    }

    /// The play of the arm at `position`, which the locked `bandit` has just chosen.
    #[inline]
    pub(crate) fn start(
        &self,
        bandit: &mut B,
        position: usize,
        context: B::Context,
    ) -> Play<B::Arm, B> {
        let (start, table) = (bandit.start_play(position), bandit.table());
        let serial = table.serial(position);
        Play {
            arm: table.get(position).expect("an arm was chosen").clone(),
            shared: self.clone(),
            open: Some(Open {
                position,
                serial,
                start,
                context,
            }),
        }
    }

    /// Ends a play of the locked `bandit`, unless its arm has been removed.
    #[inline]
    fn end(
        &self,
        bandit: &mut B,
        arm: &B::Arm,
        open: &Open<B>,
        ending: Ending,
    ) -> Result<(), Error> {
        let Some(position) = open.find(bandit, arm) else {
            return Ok(());
        };
        bandit.end_play(position, &open.context, open.start, ending)?;
        if let Some(recorder) = &self.0.recorder {
            recorder.record(open.serial, &open.context, ending);
        }
        Ok(())
    }

    /// Whether `play` is one of this bandit's.
    #[cfg(feature = "replicated")]
    pub(crate) fn made(&self, play: &Play<B::Arm, B>) -> bool {
        Arc::ptr_eq(&self.0, &play.shared.0)
    }

    /// Ends a play without waiting, since a drop can happen anywhere, even under the lock.
    ///
    /// An arm at its limit of plays refuses even a failure, and the play is then cancelled.
    #[cold]
    fn abandon(&self, arm: &B::Arm, open: Open<B>, ending: Ending) {
        match try_lock(&self.0.bandit) {
            Some(mut bandit) => _ = self.end(&mut bandit, arm, &open, ending),
            None => {
                let mut unsettled = lock(&self.0.unsettled);
                unsettled.push((arm.clone(), open, ending));
                self.0.any_unsettled.store(true, Ordering::Release);
            }
        }
    }

    /// Backs off before each try. The holder then goes on with the bandit in its own processor's cache,
    /// where taking turns would move it at every call.
    #[cold]
    fn wait(&self) -> MutexGuard<'_, B> {
        for spins in BACKOFF {
            (0..spins).for_each(|_| std::hint::spin_loop());
            if let Some(bandit) = try_lock(&self.0.bandit) {
                return bandit;
            }
        }
        lock(&self.0.bandit)
    }

    #[cold]
    fn settle(&self, bandit: &mut B) {
        let mut unsettled = lock(&self.0.unsettled);
        self.0.any_unsettled.store(false, Ordering::Release);
        for (arm, open, ending) in unsettled.drain(..) {
            _ = self.end(bandit, &arm, &open, ending);
        }
    }
}

impl<A: Clone + Eq + Hash, B: Learner<Arm = A>> Play<A, B> {
    /// The arm to play.
    pub fn arm(&self) -> &A {
        &self.arm
    }

    /// Ends the play with its result, as the bandit's `update` does.
    ///
    /// # Errors
    /// If `update` would refuse the reward. The play is then cancelled, and teaches nothing.
    #[inline]
    pub fn finish<R: Reward>(mut self, reward: R) -> Result<(), Error> {
        let (value, is_yes_no) = (reward.value(), R::IS_YES_NO);
        self.open.take().map_or(Ok(()), |open| {
            let (shared, ending) = (&self.shared, Ending::Result { value, is_yes_no });
            shared.end(&mut shared.lock(), &self.arm, &open, ending)
        })
    }

    /// Ends the play with no result, as when the caller hung up. It teaches nothing.
    pub fn cancel(mut self) {
        self.abandon(Ending::Cancelled);
    }

    /// Cancels the play in its locked `bandit`. It gives the arm's position and the context, unless
    /// the arm has been removed.
    #[cfg(feature = "replicated")]
    pub(crate) fn withdraw(&mut self, bandit: &mut B) -> Option<(usize, B::Context)> {
        let open = self.open.take()?;
        let position = open.find(bandit, &self.arm)?;
        _ = bandit.end_play(position, &open.context, open.start, Ending::Cancelled);
        Some((position, open.context))
    }

    #[inline]
    fn abandon(&mut self, ending: Ending) {
        if let Some(open) = self.open.take() {
            self.shared.abandon(&self.arm, open, ending);
        }
    }
}

impl<A: Clone + Eq + Hash, B: Learner<Arm = A>> Drop for Play<A, B> {
    #[inline]
    fn drop(&mut self) {
        self.abandon(Ending::Failed);
    }
}

impl<B: Learner> Clone for Shared<B> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<B: Learner + fmt::Debug> fmt::Debug for Shared<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shared").field(&self.0.bandit).finish()
    }
}

impl<A: Clone + Eq + Hash + fmt::Debug, B: Learner<Arm = A>> fmt::Debug for Play<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Play")
            .field("arm", &self.arm)
            .finish_non_exhaustive()
    }
}
