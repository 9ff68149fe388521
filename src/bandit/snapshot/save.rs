//! From a bandit to its stored form.

use super::v2::{ArmV2, FadeV2, PolicyV2, V2};
use crate::bandit::state::Bandit;
use crate::policy::Memory;

pub(super) fn save<A: Clone>(bandit: &Bandit<A>) -> V2<A> {
    let agent = &bandit.agent;
    let (policy, fade) = (&agent.notifier.policy, agent.fade.as_deref());
    let arms = bandit.into_iter().enumerate();
    let arms = arms.map(|(position, (arm, &posterior))| ArmV2 {
        arm: arm.clone(),
        posterior: posterior.into(),
        in_flight: agent.in_flight.counts()[position],
        added_at: *agent.in_flight.totals.added_at.get(position).unwrap_or(&0),
        fading_lag: fade.map_or(0, |fade| fade.stepped_at - fade.faded_to(position)),
    });
    let Memory { counts, amounts } = policy.save();
    V2 {
        policy: PolicyV2 {
            config: policy.config(),
            floor: policy.floor(),
            name: Some(policy.name()),
            counts,
            amounts,
            selections: agent.in_flight.selections(),
        },
        time: agent.in_flight.time(),
        prior: (agent.prior.alpha(), agent.prior.beta()),
        scale: agent.scale.map(|scale| (scale.worst(), scale.best())),
        fade: fade.map(|fade| FadeV2 {
            half_life: fade.half_life,
            stepped_at: fade.stepped_at,
        }),
        arms: arms.collect(),
    }
}
