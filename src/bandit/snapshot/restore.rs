//! From the stored form to a bandit, checking every number on the way.

use std::hash::Hash;

use super::v2::{ArmV2, FadeV2, PolicyV2, V2};
use super::version::invalid;
use crate::bandit::agent::{Agent, Fade};
use crate::bandit::in_flight::InFlight;
use crate::bandit::state::Bandit;
use crate::bandit::table::ArmTable;
use crate::error::{Error, require};
use crate::policy::{Memory, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::scale::RewardScale;
use crate::sums::rounding_slack;

/// Far more plays than any bandit makes, and far from overflow.
const MAX_TIME: u64 = 1 << 60;

pub(super) fn restore<A: Clone + Eq + Hash>(
    saved: V2<A>,
    policy: Box<dyn Policy>,
) -> Result<Bandit<A>, Error> {
    let names = saved.arms.iter().map(|stored| stored.arm.clone());
    let arms = ArmTable::new(names.collect()).map_err(invalid)?;
    let same_policy = saved.policy.was_saved_by(&*policy);
    let mut agent = read_agent(&saved, policy, same_policy).map_err(invalid)?;
    if same_policy {
        saved.policy.give_back(&mut agent)?;
    }
    Ok(Bandit { arms, agent })
}

impl PolicyV2 {
    fn was_saved_by(&self, policy: &dyn Policy) -> bool {
        match (&self.name, self.config.zip(policy.config())) {
            (Some(name), None) => *name == policy.name(),
            _ => self.config == policy.config(),
        }
    }

    fn give_back(self, agent: &mut Agent) -> Result<(), Error> {
        let (policy, nothing) = (&mut agent.notifier.policy, Memory::default());
        let (counts, amounts) = (self.counts, self.amounts);
        let memory = Memory { counts, amounts };
        // Format 1 does not say which of a user's policies saved it, so it may be another one.
        let anonymous = self.config.is_none() && self.name.is_none();
        if anonymous && memory == nothing {
            return Ok(());
        }
        match policy.load(&memory, &agent.posteriors) {
            Err(_) if anonymous && policy.save() == nothing => Ok(()),
            loaded => loaded,
        }
    }
}

fn read_agent<A>(
    saved: &V2<A>,
    policy: Box<dyn Policy>,
    same_policy: bool,
) -> Result<Agent, String> {
    let posteriors = each_arm(saved, |arm| read_posterior(arm, saved.fade.is_some()))?;
    let counts = each_arm(saved, |arm| {
        at_most("the number in flight", arm.in_flight, MAX_TIME)
    })?;
    let read_rest = || {
        let time = at_most("the time", saved.time, MAX_TIME)?;
        let selections = at_most("the number of selections", saved.policy.selections, time)?;
        // Another policy starts its schedule afresh.
        let selections = if same_policy { selections } else { 0 };
        let results = posteriors.iter().map(|arm| i128::from(arm.plays())).sum();
        let prior = Prior::new(saved.prior.0, saved.prior.1)?;
        let mut agent = Agent::new(posteriors, prior, policy, None);
        agent.in_flight = InFlight::resume(counts, results, selections, time);
        for (position, arm) in saved.arms.iter().enumerate().filter(|_| same_policy) {
            let added_at = at_most("the time an arm was added", arm.added_at, MAX_TIME)?;
            agent.in_flight.set_added_at(position, added_at);
        }
        if let Some((worst, best)) = saved.scale {
            agent.scale = Some(RewardScale::new(worst, best)?);
        }
        if let Some(fade) = saved.fade {
            agent.set_fade(read_fade(fade, &saved.arms)?);
        }
        Ok(agent)
    };
    read_rest().map_err(|error: Error| error.to_string())
}

/// Reads something of each arm. An error names the arm's position.
fn each_arm<A, T>(
    saved: &V2<A>,
    read: impl Fn(&ArmV2<A>) -> Result<T, Error>,
) -> Result<Vec<T>, String> {
    let arms = saved.arms.iter().enumerate();
    arms.map(|(position, arm)| {
        read(arm).map_err(|error| format!("at position {position}, {error}"))
    })
    .collect()
}

fn read_posterior<A>(arm: &ArmV2<A>, forgets: bool) -> Result<Posterior, Error> {
    let posterior = Posterior::try_from(arm.posterior)?;
    let (count, plays) = (posterior.sums.count(), posterior.plays() as f64);
    require(
        forgets || (count - plays).abs() <= rounding_slack(plays),
        "the sum of successes and failures",
        count,
        format_args!("equal to the {plays} plays"),
    )?;
    Ok(posterior)
}

fn read_fade<A>(saved: FadeV2, arms: &[ArmV2<A>]) -> Result<Fade, Error> {
    let mut fade = Fade::new(saved.half_life, arms.len())?;
    fade.stepped_at = at_most("the time of a fading step", saved.stepped_at, MAX_TIME)?;
    for (position, arm) in arms.iter().enumerate() {
        let lag = at_most("an arm's fading lag", arm.fading_lag, fade.stepped_at)?;
        if arm.posterior.successes + arm.posterior.failures > 0.0 {
            fade.hold(position, fade.stepped_at - lag);
        }
    }
    Ok(fade)
}

fn at_most(name: &'static str, count: u64, most: u64) -> Result<u64, Error> {
    let allowed = format_args!("at most {most}");
    require(count <= most, name, count as f64, allowed).map(|_| count)
}
