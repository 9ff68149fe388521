//! From the stored form to a bandit, checking every number on the way.

use std::hash::Hash;

use super::changes::SavedChanges;
use super::checks::{MAX_TIME, at_most, one_for_each_arm, read_sums};
use super::v2::{ArmV2, FadeV2, PolicyV2, PriorLearningV2, V2};
use super::v3::{PriorKindV3, StatedV3, V3};
use super::version::invalid;
use crate::bandit::agent::{Agent, CommonPrior, Fade, PriorKind, Scales};
use crate::bandit::in_flight::InFlight;
use crate::bandit::state::Bandit;
use crate::bandit::table::ArmTable;
use crate::error::{Error, require};
use crate::policy::{Memory, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::scale::RewardScale;
use crate::sums::{Sums, rounding_slack};

pub(super) fn restore<A: Clone + Eq + Hash>(
    saved: V3<A>,
    policy: Box<dyn Policy>,
) -> Result<Bandit<A>, Error> {
    let names = saved.bandit.arms.iter().map(|stored| stored.arm.clone());
    let arms = ArmTable::new(names.collect()).map_err(invalid)?;
    let same_policy = saved.bandit.policy.was_saved_by(&*policy);
    let mut agent = read_agent(&saved, policy, same_policy).map_err(invalid)?;
    if same_policy {
        saved.bandit.policy.give_back(&mut agent)?;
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

fn read_agent<A>(all: &V3<A>, policy: Box<dyn Policy>, same_policy: bool) -> Result<Agent, String> {
    let saved = &all.bandit;
    let prior_products = |place: usize| all.prior_products.get(place).copied().unwrap_or(0.0);
    let forgets = saved.fade.is_some() || saved.changes.is_some();
    let posteriors = each_arm(saved, |position, arm| {
        read_posterior(arm, prior_products(position + 1), forgets)
    })?;
    let counts = each_arm(saved, |_, arm| {
        at_most("the number in flight", arm.in_flight, MAX_TIME)
    })?;
    let read_rest = || {
        let time = at_most("the time", saved.time, MAX_TIME)?;
        let selections = at_most("the number of selections", saved.policy.selections, time)?;
        // Another policy starts its schedule afresh.
        let selections = if same_policy { selections } else { 0 };
        let results = posteriors.iter().map(|arm| i128::from(arm.plays())).sum();
        let prior = read_prior(saved.prior, prior_products(0), all.prior_kind)?;
        let mut agent = Agent::new(posteriors, prior, policy, None);
        agent.in_flight = InFlight::resume(counts, results, selections, time);
        for (position, arm) in saved.arms.iter().enumerate().filter(|_| same_policy) {
            let added_at = at_most("the time an arm was added", arm.added_at, MAX_TIME)?;
            agent.in_flight.set_added_at(position, added_at);
        }
        if let Some(support) = saved.scale {
            agent.options_mut().scales = Some(read_scales(support, all.stated)?);
        }
        if let Some(fade) = saved.fade {
            agent.set_fade(read_fade(fade, &saved.arms)?);
        }
        agent.follow_results();
        if let Some(learning) = &saved.prior_learning {
            read_prior_learning(learning, &mut agent)?;
        }
        if let Some(changes) = &saved.changes {
            let changes = SavedChanges(changes.clone(), all.detectors.clone());
            let plays = agent.posteriors.iter().map(Posterior::plays);
            agent.options_mut().changes = Some(changes.restore(plays, &mut agent.in_flight)?);
        }
        Ok(agent)
    };
    read_rest().map_err(|error: Error| error.to_string())
}

/// Reads something of each arm. An error names the arm's position.
fn each_arm<A, T>(
    saved: &V2<A>,
    read: impl Fn(usize, &ArmV2<A>) -> Result<T, Error>,
) -> Result<Vec<T>, String> {
    let arms = saved.arms.iter().enumerate();
    arms.map(|(position, arm)| {
        read(position, arm).map_err(|error| format!("at position {position}, {error}"))
    })
    .collect()
}

fn read_prior(
    (alpha, beta): (f64, f64),
    products: f64,
    kind: PriorKindV3,
) -> Result<CommonPrior, Error> {
    Ok(CommonPrior {
        results: Prior::check_results(Sums {
            products,
            ..Sums::yes_no(alpha, beta)
        })?,
        kind: match kind {
            PriorKindV3::Given => PriorKind::Given,
            PriorKindV3::Flat => PriorKind::Flat,
            PriorKindV3::FlatSoFar => PriorKind::FlatSoFar,
            PriorKindV3::Fitted => PriorKind::Fitted,
        },
    })
}

fn read_scales((worst, best): (f64, f64), saved: Option<StatedV3>) -> Result<Scales, Error> {
    let support = RewardScale::new(worst, best)?;
    let StatedV3 { scale, best_two } = saved.ok_or_else(|| invalid("it has no stated scale"))?;
    let mut last = 0.0;
    for amount in [scale.0, scale.1, best_two[1], best_two[0]] {
        let reward = support.reward(amount)?;
        require(
            reward >= last,
            "a stated end or a best amount",
            amount,
            "no worse than the one before",
        )?;
        last = reward;
    }
    let stated = RewardScale::new(scale.0, scale.1)?;
    Ok(Scales {
        stated,
        support,
        best_two,
    })
}

fn read_posterior<A>(
    arm: &ArmV2<A>,
    prior_products: f64,
    forgets: bool,
) -> Result<Posterior, Error> {
    let posterior = arm.posterior.read(prior_products)?;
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

fn read_prior_learning(saved: &PriorLearningV2, agent: &mut Agent) -> Result<(), Error> {
    if *saved == PriorLearningV2::default() {
        return Ok(());
    }
    let arms = agent.posteriors.len();
    let mut unfaded = None;
    if agent.options().fade.is_some() {
        one_for_each_arm("the number of unfaded sums", saved.unfaded.len(), arms)?;
        let read = |(&sums, arm): (_, &Posterior)| read_sums(sums, arm.plays());
        let pairs = saved.unfaded.iter().zip(&agent.posteriors);
        unfaded = Some(pairs.map(read).collect::<Result<_, _>>()?);
    }
    let (last, learning) = (arms as u64 - 1, agent.prior_learning());
    (learning.results, learning.next_fit) = (saved.results, saved.next_fit);
    learning.unfaded = unfaded;
    for &arm in &saved.exempt {
        let arm = at_most("the position of an arm with its own prior", arm, last)?;
        learning.exempt.insert(arm as usize);
    }
    Ok(())
}
