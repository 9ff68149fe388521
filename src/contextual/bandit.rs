//! The contextual bandit's state, and its arms.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use super::features::{Context, Packed};
use super::model::{Item, Learner, Profile, Situation, Subject};
use super::monitor::Monitor;
use super::select::Scratch;
use crate::bandit::{ArmRef, ArmTable, InFlight, IntoArm};
use crate::error::Error;
use crate::policy::EvenShare;
use crate::rng::{Generator, generator};
use crate::scale::RewardScale;

/// Chooses among arms of type `A`, and learns which pays best in which [`Context`].
///
/// ```
/// use multiarm::contextual::{Context, ContextualBandit};
///
/// let mut bandit = ContextualBandit::new(["short", "long"])?;
/// for visit in 0..1_000 {
///     let on_phone = visit % 2 == 0;
///     let context = Context::new().category("phone", on_phone);
///     let article = bandit.select(&context)?;
///     bandit.update(&context, article, (article == "short") == on_phone)?;
/// }
/// let report = bandit.report(&Context::new().category("phone", true))?;
/// assert_eq!(report.leader().unwrap().arm, "short");
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// Every play needs a result: report the failures too. Results may come late, and in any order.
///
/// It is `Send` and `Sync` if its arms are. It is not `Clone`, since a copy would repeat the same
/// draws.
pub struct ContextualBandit<A> {
    pub(crate) arms: ArmTable<A>,
    /// By position.
    pub(super) states: Vec<Arm>,
    pub(super) next_serial: u64,
    pub(crate) in_flight: InFlight,
    pub(super) learner: Learner,
    /// It is there if the bandit detects changes or has been shared.
    pub(super) monitor: Option<Box<Monitor>>,
    pub(super) has_scale: bool,
    pub(super) floor: Option<EvenShare>,
    pub(crate) rng: Generator,
    /// Kept between calls, so that a round does not allocate.
    pub(super) scratch: Scratch,
}

/// What is kept for one arm, beside its results.
pub(super) struct Arm {
    pub profile: Arc<Profile>,
    /// The profile as some model encoded it.
    pub item: Item,
    /// Its number of results.
    pub plays: u64,
}

impl Arm {
    pub fn new(serial: u64) -> Self {
        Self {
            profile: Profile::new(serial, &[]),
            item: Item::default(),
            plays: 0,
        }
    }

    #[inline]
    pub fn subject(&mut self) -> Subject<'_> {
        Subject {
            profile: &self.profile,
            item: &mut self.item,
        }
    }
}

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Makes the choices repeatable from here on, as for a restored bandit in a test.
    pub fn reseed(&mut self, seed: u64) {
        self.rng = generator(Some(seed));
    }

    /// Adds an arm, which starts from what the others have in common. It visits no other arm.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["old"])?;
    /// bandit.add_arm("new")?;
    /// bandit.remove_arm("old")?;
    /// assert_eq!(bandit.select(&Context::new())?, "new");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is already there.
    pub fn add_arm(&mut self, arm: impl IntoArm<A>) -> Result<(), Error> {
        self.arms.add(arm.into_arm())?;
        self.states.push(Arm::new(self.next_serial));
        self.next_serial += 1;
        self.in_flight.add_arm();
        self.monitor
            .iter_mut()
            .for_each(|monitor| monitor.add_arm());
        Ok(())
    }

    /// Removes an arm. The last arm takes its place in listings, and no other is visited. Its results
    /// still count toward what arms and attributes have in common.
    ///
    /// # Errors
    /// If the arm is unknown, or the only one.
    pub fn remove_arm(&mut self, arm: impl ArmRef<A>) -> Result<(), Error> {
        let arm = self.arms.remove(&arm)?;
        let state = self.states.swap_remove(arm);
        state.profile.retire();
        self.in_flight.remove_arm(arm, state.plays);
        self.monitor
            .iter_mut()
            .for_each(|monitor| monitor.remove_arm(arm));
        Ok(())
    }

    /// Says what an arm is, with any kind of feature. It replaces the arm's earlier attributes, and
    /// visits no other arm.
    ///
    /// An arm is then ranked by how arms like it have done, with visitors like the one at hand, and
    /// by its own results as they come. A result keeps the attributes that its arm had when it was
    /// reported. Those from before an arm had any get its first.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut shop = ContextualBandit::new([16, 17])?;
    /// shop.set_attributes(17, &Context::new().category("brand", "acme").number("price", 59.0))?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is unknown, or the attributes are not a valid context.
    pub fn set_attributes(
        &mut self,
        arm: impl ArmRef<A>,
        attributes: &Context,
    ) -> Result<(), Error> {
        let attributes = attributes.packed()?;
        self.describe(self.arms.position(&arm)?, attributes)
    }

    /// Sets the attributes of the arm at a position.
    pub(crate) fn describe(&mut self, arm: usize, attributes: &Packed) -> Result<(), Error> {
        if self.learner.attributes.check(attributes, true)? {
            self.learner.note_attributes(attributes);
        }
        let state = &mut self.states[arm];
        if state.profile.attributes() != attributes.words {
            self.learner
                .describe(&mut state.profile, &attributes.words, state.plays);
            state.item = Item::default();
        }
        Ok(())
    }

    /// The scale as it was stated, if there is one.
    #[inline]
    pub(crate) fn stated_scale(&self) -> Option<RewardScale> {
        self.has_scale.then_some(self.learner.stated)
    }

    #[inline]
    pub(super) fn situation(&self) -> Situation {
        Situation {
            arms: self.states.len(),
            now: self.in_flight.time(),
            in_flight: self.in_flight.total(),
        }
    }
}

impl<A: fmt::Debug> fmt::Debug for ContextualBandit<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plays: Vec<_> = self.states.iter().map(|state| state.plays).collect();
        f.debug_struct("ContextualBandit")
            .field("arms", &self.arms.iter())
            .field("plays", &plays)
            .field("scale", &self.has_scale.then_some(self.learner.scale))
            .field("half_life", &self.learner.half_life)
            .field("floor", &self.floor)
            .finish_non_exhaustive()
    }
}
