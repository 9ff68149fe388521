//! Choosing, learning, and changing the arms.

use std::hash::Hash;

use indexmap::{Equivalent, IndexSet};

use super::arm_ref::{ArmRef, IntoArm, Lookup};
use super::fade::Fade;
use super::label::label;
use crate::error::Error;
use crate::policy::{Arms, Change, Outcome, Policy};
use crate::posterior::{Posterior, failures_among};
use crate::prior::Prior;
use crate::reward::Reward;
use crate::rng::{Generator, generator};

/// Chooses among arms of type `A`, and learns which pays best.
///
/// ```
/// use multiarm::Bandit;
///
/// let mut bandit = Bandit::new(["slow", "fast"])?;
/// for _ in 0..500 {
///     let route = bandit.select();
///     bandit.update(route, route == "fast")?;
/// }
/// assert!(bandit.posterior("fast").unwrap().plays() > 450);
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// Results may come late and in any order, but every play needs one: report the failures too.
///
/// A bandit is `Send` and `Sync` if its arms are. It is not `Clone`, since a copy would repeat the
/// same draws.
pub struct Bandit<A> {
    /// Looked up by hash, but only ever walked by position.
    pub(super) arms: IndexSet<A, foldhash::fast::RandomState>,
    pub(super) posteriors: Vec<Posterior>,
    pub(super) prior: Prior,
    pub(super) policy: Box<dyn Policy>,
    pub(super) fade: Option<Fade>,
    rng: Generator,
    /// The position last chosen, which the next update usually names: that saves a hash.
    last: usize,
    /// Scratch space for `select_among`.
    eligible: Vec<usize>,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    pub(super) fn assemble(
        list: Vec<A>,
        posteriors: Vec<Posterior>,
        prior: Prior,
        mut policy: Box<dyn Policy>,
        fade: Option<Fade>,
        seed: Option<u64>,
    ) -> Result<Self, Error> {
        if list.is_empty() {
            return Err(Error::NoArms);
        }
        let mut arms = IndexSet::with_capacity_and_hasher(list.len(), Default::default());
        for arm in list {
            insert(&mut arms, arm)?;
        }
        policy.changed(Change::Started, &posteriors);
        let rng = generator(seed);
        Ok(Self {
            arms,
            posteriors,
            prior,
            policy,
            fade,
            rng,
            last: 0,
            eligible: Vec::new(),
        })
    }

    /// Makes the choices repeatable from here on, as for a restored bandit in a test.
    pub fn reseed(&mut self, seed: u64) {
        self.rng = generator(Some(seed));
    }

    /// Chooses an arm. It allocates nothing beyond the clone of the arm.
    #[inline]
    pub fn select(&mut self) -> A {
        let position = self
            .policy
            .select(&Arms::all(&self.posteriors), &mut self.rng);
        self.hand_out(position)
    }

    /// Chooses among the `eligible` arms only, at a cost that depends on their number. Their order
    /// and any repeats make no difference.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["news", "sport", "travel"])?;
    /// assert_ne!(bandit.select_among(["news", "travel"])?, "sport");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the list is empty, or has an unknown arm.
    pub fn select_among(
        &mut self,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<A, Error> {
        self.eligible.clear();
        for arm in eligible {
            self.eligible.push(self.position(&arm)?);
        }
        if self.eligible.is_empty() {
            return Err(Error::NoEligibleArm);
        }
        self.eligible.sort_unstable();
        self.eligible.dedup();
        let arms = Arms::among(&self.posteriors, &self.eligible);
        let position = self.policy.select(&arms, &mut self.rng);
        assert!(arms.is_eligible(position), "{INELIGIBLE}");
        Ok(self.hand_out(position))
    }

    /// Chooses `count` distinct arms, best first, or all of them if there are fewer.
    ///
    /// Thompson sampling ranks one joint draw. The other policies select `count` times among the
    /// arms that are left, which takes up to `count` scans.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(0..100)?;
    /// assert_eq!(bandit.select_many(3).len(), 3);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn select_many(&mut self, count: usize) -> Vec<A> {
        if count == 0 {
            return Vec::new();
        }
        let arms = Arms::all(&self.posteriors);
        let positions = self
            .policy
            .select_many(&arms, count.min(arms.count()), &mut self.rng);
        positions
            .into_iter()
            .map(|position| self.hand_out(position))
            .collect()
    }

    /// Learns the result of one play of `arm`: a `bool`, or a number from 0 to 1.
    ///
    /// # Errors
    /// If the arm is unknown or has had 1e15 plays, or the reward is out of range.
    #[inline]
    pub fn update(&mut self, arm: impl ArmRef<A>, reward: impl Reward) -> Result<(), Error> {
        let value = reward.value();
        if !(0.0..=1.0).contains(&value) {
            return Err(Error::InvalidReward { value });
        }
        let position = self.position(&arm)?;
        self.posteriors[position].check_room(1)?;
        self.age(1);
        self.learn(position, value, 1.0 - value, 1);
        Ok(())
    }

    /// Learns many results at once, as successes and **failures**.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["a", "b"])?;
    /// bandit.record("a", 46, 338)?;
    /// bandit.record_plays("b", 46, 384)?;
    /// assert_eq!(bandit.posterior("a"), bandit.posterior("b"));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is unknown, or would pass 1e15 plays.
    pub fn record(
        &mut self,
        arm: impl ArmRef<A>,
        successes: u64,
        failures: u64,
    ) -> Result<(), Error> {
        let position = self.position(&arm)?;
        self.posteriors[position].check_room(u128::from(successes) + u128::from(failures))?;
        let plays = successes + failures;
        self.age(self.fade.map_or(0, |fade| fade.selections));
        self.learn(position, successes as f64, failures as f64, plays);
        Ok(())
    }

    /// [`record`](Self::record) for counts that come as successes and **plays**, such as clicks
    /// and impressions.
    ///
    /// # Errors
    /// As for `record`, and if there are more successes than plays.
    pub fn record_plays(
        &mut self,
        arm: impl ArmRef<A>,
        successes: u64,
        plays: u64,
    ) -> Result<(), Error> {
        self.record(arm, successes, failures_among(successes, plays)?)
    }

    /// Adds an arm with the bandit's prior. The other arms keep what they have learned.
    ///
    /// ```
    /// let mut bandit = multiarm::Bandit::new(["old"])?;
    /// bandit.add_arm("new")?;
    /// bandit.remove_arm("old")?;
    /// assert_eq!(bandit.select(), "new");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the arm is already there.
    pub fn add_arm(&mut self, arm: impl IntoArm<A>) -> Result<(), Error> {
        self.add_arm_with_prior(arm, self.prior)
    }

    /// Adds an arm with a prior of its own.
    ///
    /// # Errors
    /// If the arm is already there.
    pub fn add_arm_with_prior(&mut self, arm: impl IntoArm<A>, prior: Prior) -> Result<(), Error> {
        insert(&mut self.arms, arm.into_arm())?;
        self.posteriors.push(prior.into());
        self.policy.changed(Change::Added, &self.posteriors);
        Ok(())
    }

    /// Removes an arm, and returns what was known of it. The last arm takes its place in listings.
    ///
    /// # Errors
    /// If the arm is unknown, or the only one.
    pub fn remove_arm(&mut self, arm: impl ArmRef<A>) -> Result<Posterior, Error> {
        let position = self.position(&arm)?;
        if self.arms.len() == 1 {
            return Err(Error::LastArm {
                arm: label(arm.key()),
            });
        }
        self.arms.swap_remove_index(position);
        let posterior = self.posteriors.swap_remove(position);
        self.policy
            .changed(Change::Removed(position), &self.posteriors);
        Ok(posterior)
    }

    #[inline]
    pub(super) fn find<R: ArmRef<A>>(&self, arm: &R) -> Option<usize> {
        let lookup = Lookup::<A, R>(arm.key());
        match self.arms.get_index(self.last) {
            Some(last) if lookup.equivalent(last) => Some(self.last),
            _ => self.arms.get_index_of(&lookup),
        }
    }

    #[inline]
    fn position(&self, arm: &impl ArmRef<A>) -> Result<usize, Error> {
        self.find(arm).ok_or_else(|| Error::UnknownArm {
            arm: label(arm.key()),
        })
    }

    #[inline]
    fn hand_out(&mut self, position: usize) -> A {
        self.last = position;
        if let Some(fade) = &mut self.fade {
            fade.selections = fade.selections.saturating_add(1);
        }
        self.arms.get_index(position).expect(INELIGIBLE).clone()
    }

    #[inline]
    fn age(&mut self, plays: u64) {
        if let Some(kept) = self.fade.as_mut().and_then(|fade| fade.advance(plays)) {
            self.fade_all(kept);
        }
    }

    #[cold]
    fn fade_all(&mut self, kept: f64) {
        for posterior in &mut self.posteriors {
            posterior.fade(kept);
        }
        self.policy.changed(Change::Faded, &self.posteriors);
    }

    #[inline]
    fn learn(&mut self, position: usize, successes: f64, failures: f64, plays: u64) {
        let posterior = &mut self.posteriors[position];
        posterior.add(successes, failures, plays);
        self.policy.updated(
            position,
            Outcome {
                successes,
                failures,
            },
            posterior,
        );
    }
}

const INELIGIBLE: &str = "the policy must choose an eligible arm";

fn insert<A: Eq + Hash>(
    arms: &mut IndexSet<A, foldhash::fast::RandomState>,
    arm: A,
) -> Result<(), Error> {
    match arms.insert_full(arm) {
        (_, true) => Ok(()),
        (position, false) => Err(Error::DuplicateArm {
            arm: label(&arms[position]),
        }),
    }
}
