//! What replication needs of a bandit, and each kind's answer.

mod contextual;
mod plain;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::Tally;
use super::settings::Settings;
use crate::bandit::{ArmTable, Learner};
use crate::{Error, Prior};

/// A kind of bandit that can be [replicated](super::Replicated): a [`Bandit`](crate::Bandit) or a
/// [`ContextualBandit`](crate::contextual::ContextualBandit) whose arms serde can save and load.
// It knows arms by their positions.
pub trait Replicable:
    Learner<Arm: Serialize + DeserializeOwned + Send, Context: Serialize + DeserializeOwned + Send>
    + Send
    + Sized
    + 'static
{
    /// A snapshot, which is quick to take and is encoded once the bandit is unlocked.
    #[doc(hidden)]
    type Snapshot;

    #[doc(hidden)]
    fn settings(&self) -> Settings;

    #[doc(hidden)]
    fn take_snapshot(&self) -> Self::Snapshot;

    /// Encodes a snapshot without its arms, which `take` is given in order.
    #[doc(hidden)]
    fn encode(
        snapshot: Self::Snapshot,
        take: impl FnMut(Self::Arm) -> Result<(), Error>,
    ) -> Result<Vec<u8>, Error>;

    /// Restores that with the arms that `give` returns. The bandit learns, but cannot choose until it
    /// has [taken over](Self::take_over).
    #[doc(hidden)]
    fn decode(
        bytes: &[u8],
        settings: &Settings,
        give: impl FnMut(()) -> Result<Self::Arm, Error>,
    ) -> Result<Self, Error>;

    /// Takes from the `old` bandit what a snapshot lacks: the generator, and a user's policy.
    #[doc(hidden)]
    fn take_over(&mut self, old: &mut Self, settings: &Settings) -> Result<(), Error>;

    #[doc(hidden)]
    fn table_mut(&mut self) -> &mut ArmTable<Self::Arm>;

    /// Puts a play of `arm` in flight, which was not chosen just now.
    #[doc(hidden)]
    fn resume_play(&mut self, arm: usize);

    /// Takes up to `plays` plays of `arm` out of flight.
    #[doc(hidden)]
    fn cancel_plays(&mut self, arm: usize, plays: u64);

    /// A number that rises whenever a change is detected in any arm.
    #[doc(hidden)]
    fn all_changes(&self) -> u64;

    /// Learns the results of plays that are not in flight here.
    #[doc(hidden)]
    fn learn(&mut self, arm: usize, context: &Self::Context, tally: Tally) -> Result<(), Error>;

    /// Counts such plays, and learns nothing from their results.
    #[doc(hidden)]
    fn count(&mut self, arm: usize, plays: u64) -> Result<(), Error>;

    /// How many changes have been detected in `arm`.
    #[doc(hidden)]
    fn changes(&self, arm: usize) -> u64;

    #[doc(hidden)]
    fn add(&mut self, arm: Self::Arm, prior: Option<Prior>) -> Result<(), Error>;

    #[doc(hidden)]
    fn remove(&mut self, arm: &Self::Arm) -> Result<(), Error>;

    #[doc(hidden)]
    fn describe(&mut self, arm: usize, attributes: &Self::Context) -> Result<(), Error>;
}
