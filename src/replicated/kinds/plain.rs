//! Replicating a [`Bandit`].

use std::hash::Hash;
use std::mem;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Replicable;
use crate::bandit::ArmTable;
use crate::policy::{Arms, Floor, Memory, Policy, PolicyConfig};
use crate::replicated::format::{Tally, from_bytes, to_bytes};
use crate::replicated::settings::{PolicyName, Settings};
use crate::{Bandit, Error, Generator, Posterior, Prior, Snapshot};

impl<A> Replicable for Bandit<A>
where
    A: Clone + Eq + Hash + Serialize + DeserializeOwned + Send + 'static,
{
    type Snapshot = Snapshot<A>;

    fn settings(&self) -> Settings {
        let policy = self.current_policy();
        Settings {
            is_contextual: false,
            scale: self.stated_scale(),
            half_life: self.half_life(),
            detects_changes: self.changes_in(0).is_some(),
            floor: Some(policy.floor()).filter(|&floor| floor > 0.0),
            policy: match policy.config() {
                Some(config) if config == PolicyConfig::default() => None,
                Some(config) => Some(PolicyName::BuiltIn(config)),
                None => Some(PolicyName::Custom(policy.name())),
            },
            prior: self.given_prior(),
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
        settings: &Settings,
        give: impl FnMut(()) -> Result<A, Error>,
    ) -> Result<Self, Error> {
        let snapshot = from_bytes::<Snapshot<()>>(bytes)?.map_arms(give)?;
        match &settings.policy {
            Some(PolicyName::Custom(name)) => snapshot.restore_with(StandIn::named(name)),
            _ => snapshot.restore(),
        }
    }

    fn take_over(&mut self, old: &mut Self, settings: &Settings) -> Result<(), Error> {
        self.swap_generators(old);
        if let Some(PolicyName::Custom(name)) = &settings.policy {
            let mut policy = mem::replace(old.policy_mut(), StandIn::named(name).into());
            if let Some(floor) = settings.floor.filter(|_| policy.floor() == 0.0) {
                policy = Floor::new(policy, floor)?.into();
            }
            self.replace_policy(policy);
        }
        Ok(())
    }

    fn table_mut(&mut self) -> &mut ArmTable<A> {
        self.arms_mut()
    }

    fn resume_play(&mut self, arm: usize) {
        self.change_in_flight(arm, |in_flight| in_flight.start_many(arm, 1));
    }

    fn cancel_plays(&mut self, arm: usize, plays: u64) {
        if self.plays_in_flight().counts()[arm] > 0 {
            self.change_in_flight(arm, |in_flight| in_flight.cancel_many(arm, plays));
        }
    }

    fn all_changes(&self) -> u64 {
        self.plays_in_flight().changes_detected()
    }

    #[inline]
    fn learn(&mut self, arm: usize, (): &(), tally: Tally) -> Result<(), Error> {
        let ones = match tally {
            Tally::YesNo { ones, .. } => Some(ones.into()),
            _ => None,
        };
        self.learn_remote(arm, tally.plays(), tally.mean_and_variance(), ones)
    }

    fn count(&mut self, arm: usize, plays: u64) -> Result<(), Error> {
        self.count_remote(arm, plays)
    }

    fn changes(&self, arm: usize) -> u64 {
        self.changes_in(arm).unwrap_or(0)
    }

    fn add(&mut self, arm: A, prior: Option<Prior>) -> Result<(), Error> {
        match prior {
            Some(prior) => self.add_arm_with_prior(arm, prior),
            None => self.add_arm(arm),
        }
    }

    fn remove(&mut self, arm: &A) -> Result<(), Error> {
        self.remove_arm(arm).map(drop)
    }

    fn describe(&mut self, _: usize, (): &()) -> Result<(), Error> {
        Ok(())
    }
}

/// Keeps the memory of a user's policy while a bandit is read from the store.
struct StandIn {
    name: String,
    memory: Memory,
}

impl StandIn {
    fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            memory: Memory::default(),
        }
    }
}

impl Policy for StandIn {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        arms.random(rng)
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn save(&self) -> Memory {
        self.memory.clone()
    }

    fn load(&mut self, memory: &Memory, _: &[Posterior]) -> Result<(), Error> {
        self.memory = memory.clone();
        Ok(())
    }
}
