//! Setting a contextual bandit up.

use std::hash::Hash;

use super::bandit::{Arm, ContextualBandit};
use super::model::Learner;
use super::monitor::Monitor;
use super::select::Scratch;
use crate::bandit::changes::Changes;
use crate::bandit::{ArmTable, InFlight};
use crate::error::{Error, require};
use crate::policy::EvenShare;
use crate::rng::generator;
use crate::scale::RewardScale;

/// The settings of a [`ContextualBandit`] that is about to be built.
///
/// ```
/// use multiarm::{RewardScale, contextual::ContextualBandit};
///
/// let routes = ContextualBandit::builder(["east", "west"])
///     .scale(RewardScale::new(500, 0)?)
///     .half_life(50_000)
///     .seed(7)
///     .build()?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Builder<A> {
    arms: Vec<A>,
    scale: Option<RewardScale>,
    half_life: Option<u64>,
    floor: Option<f64>,
    detects_changes: bool,
    seed: Option<u64>,
}

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// A bandit for rewards from 0 to 1, with a random seed.
    ///
    /// # Errors
    /// If there are no arms, or one is repeated.
    pub fn new(arms: impl IntoIterator<Item = A>) -> Result<Self, Error> {
        Self::builder(arms).build()
    }

    /// Starts a bandit with other settings.
    pub fn builder(arms: impl IntoIterator<Item = A>) -> Builder<A> {
        Builder {
            arms: arms.into_iter().collect(),
            scale: None,
            half_life: None,
            floor: None,
            detects_changes: false,
            seed: None,
        }
    }
}

impl<A: Clone + Eq + Hash> Builder<A> {
    /// Takes rewards and reports them as amounts, as [`Bandit`'s scale](crate::Builder::scale)
    /// does. An amount beyond an end widens the scale, and nothing is clipped.
    pub fn scale(mut self, scale: RewardScale) -> Self {
        self.scale = Some(scale);
        self
    }

    /// Makes all evidence fade, halving every so many `plays`, for tastes that drift. Plays are
    /// counted as for [`Bandit`'s half-life](crate::Builder::half_life).
    pub fn half_life(mut self, plays: u64) -> Self {
        self.half_life = Some(plays);
        self
    }

    /// Notices when an arm's results change, as [`Bandit` does](crate::Builder::detect_changes). The
    /// arm is then learned anew in every context, and is probed if it has fallen.
    ///
    /// A change in who is given the arm does not count as one. A change that history shows takes
    /// effect at the next choice.
    pub fn detect_changes(mut self) -> Self {
        self.detects_changes = true;
        self
    }

    /// Spreads this `share` of the choices evenly over the eligible arms, as [`Floor`](crate::policy::Floor)
    /// does for a `Bandit`. Each then keeps a least chance, which makes a log of
    /// [decisions](ContextualBandit::decide) usable.
    pub fn floor(mut self, share: f64) -> Self {
        self.floor = Some(share);
        self
    }

    /// Makes the choices repeatable: the same seed and calls give the same choices.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Builds the bandit.
    ///
    /// # Errors
    /// If there are no arms, one is repeated, the half-life is zero, or the floor is not from 0
    /// to 1.
    pub fn build(self) -> Result<ContextualBandit<A>, Error> {
        let half_life = self.half_life;
        require(half_life != Some(0), "the half-life", 0.0, "at least 1")?;
        let floor = self.floor.map(EvenShare::new).transpose()?;
        let arms = ArmTable::new(self.arms)?;
        let serials = 0..arms.len() as u64;
        Ok(ContextualBandit {
            states: serials.clone().map(Arm::new).collect(),
            next_serial: serials.end,
            monitor: (self.detects_changes)
                .then(|| Monitor::new(arms.len(), Some(Changes::new(arms.len())))),
            in_flight: InFlight::new(arms.len()),
            arms,
            learner: Learner::new(self.scale.unwrap_or(RewardScale::UNIT), half_life),
            has_scale: self.scale.is_some(),
            floor,
            rng: generator(self.seed),
            scratch: Scratch::default(),
        })
    }
}
