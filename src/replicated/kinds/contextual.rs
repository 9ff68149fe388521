//! Replicating a [`ContextualBandit`].

use std::hash::Hash;
use std::mem;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Replicable;
use crate::bandit::ArmTable;
use crate::contextual::{ContextualBandit, Packed, Snapshot};
use crate::replicated::format::{Tally, from_bytes, to_bytes};
use crate::replicated::settings::Settings;
use crate::{Error, Prior};

impl<A> Replicable for ContextualBandit<A>
where
    A: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + 'static,
{
    type Snapshot = Snapshot<A>;

    fn settings(&self) -> Settings {
        let (scale, half_life, floor, detects_changes) = Self::settings(self);
        Settings {
            is_contextual: true,
            scale,
            half_life,
            detects_changes,
            floor,
            ..Settings::default()
        }
    }

    fn take_snapshot(&self) -> Snapshot<A> {
        self.snapshot()
    }

    fn encode(
        snapshot: Snapshot<A>,
        take: impl FnMut(A) -> Result<(), Error>,
    ) -> Result<Vec<u8>, Error> {
        Ok(to_bytes(&snapshot.map_arms(take)?))
    }

    fn decode(
        bytes: &[u8],
        _: &Settings,
        give: impl FnMut(()) -> Result<A, Error>,
    ) -> Result<Self, Error> {
        from_bytes::<Snapshot<()>>(bytes)?.map_arms(give)?.restore()
    }

    fn take_over(&mut self, old: &mut Self, _: &Settings) -> Result<(), Error> {
        mem::swap(&mut self.rng, &mut old.rng);
        Ok(())
    }

    fn table_mut(&mut self) -> &mut ArmTable<A> {
        &mut self.arms
    }

    fn resume_play(&mut self, arm: usize) {
        self.in_flight.start(arm);
    }

    fn cancel_plays(&mut self, arm: usize, plays: u64) {
        self.in_flight.cancel_many(arm, plays);
    }

    fn all_changes(&self) -> u64 {
        self.in_flight.changes_detected()
    }

    #[inline]
    fn learn(&mut self, arm: usize, context: &Packed, tally: Tally) -> Result<(), Error> {
        self.learn_remote(arm, context, tally.plays(), tally.mean_and_variance())
    }

    fn count(&mut self, arm: usize, plays: u64) -> Result<(), Error> {
        self.count_plays(arm, plays)
    }

    fn changes(&self, arm: usize) -> u64 {
        Self::changes(self, arm)
    }

    fn add(&mut self, arm: A, _: Option<Prior>) -> Result<(), Error> {
        self.add_arm(arm)
    }

    fn remove(&mut self, arm: &A) -> Result<(), Error> {
        self.remove_arm(arm)
    }

    fn describe(&mut self, arm: usize, attributes: &Packed) -> Result<(), Error> {
        Self::describe(self, arm, attributes)
    }
}
