//! The bandit itself, and changes to its arms.

use std::hash::Hash;

use super::agent::Agent;
use super::arm_ref::{ArmRef, IntoArm};
use super::table::ArmTable;
use crate::error::Error;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::rng::generator;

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
/// A bandit is `Send` and `Sync` if its arms are, and [`share`](Self::share) lets many threads use
/// it at once. It is not `Clone`, since a copy would repeat the same draws.
pub struct Bandit<A> {
    pub(super) arms: ArmTable<A>,
    pub(super) agent: Agent,
}

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Makes the choices repeatable from here on, as for a restored bandit in a test.
    pub fn reseed(&mut self, seed: u64) {
        self.agent.rng = generator(Some(seed));
    }

    /// Adds an arm with the bandit's prior, in constant time on average. The other arms keep what
    /// they have learned.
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
        self.arms.add(arm.into_arm())?;
        self.agent.add_arm(None);
        Ok(())
    }

    /// Adds an arm with a prior of its own, which a learned prior never replaces.
    ///
    /// # Errors
    /// If the arm is already there.
    pub fn add_arm_with_prior(&mut self, arm: impl IntoArm<A>, prior: Prior) -> Result<(), Error> {
        self.arms.add(arm.into_arm())?;
        self.agent.add_arm(Some(prior));
        Ok(())
    }

    /// Removes an arm, and returns what was known of it. The last arm takes its place in listings.
    ///
    /// # Errors
    /// If the arm is unknown, or the only one.
    pub fn remove_arm(&mut self, arm: impl ArmRef<A>) -> Result<Posterior, Error> {
        let position = self.arms.remove(&arm)?;
        Ok(self.agent.remove_arm(position))
    }
}
