//! From a bandit to its stored form.

use super::changes::SavedChanges;
use super::v2::{ArmV2, ChangesV2, FadeV2, PolicyV2, PriorLearningV2, V2};
use super::v3::{PriorKindV3, StatedV3, V3};
use crate::bandit::agent::{Agent, PriorKind};
use crate::bandit::state::Bandit;
use crate::policy::Memory;
use crate::posterior::Stored;

pub(super) fn save<A: Clone>(bandit: &Bandit<A>) -> V3<A> {
    let agent = &bandit.agent;
    let saved = agent
        .options()
        .changes
        .as_ref()
        .map(|changes| SavedChanges::new(changes, &agent.in_flight));
    let (changes, detectors) = saved
        .map(|SavedChanges(changes, added)| (changes, added))
        .unzip();
    let priors = [agent.prior.results]
        .into_iter()
        .chain(agent.posteriors.iter().map(|arm| arm.prior));
    let products = priors.map(|prior| prior.products);
    let any_products = products.clone().any(|sum| sum != 0.0);
    V3 {
        bandit: save_format_2(bandit, changes),
        prior_kind: match agent.prior.kind {
            PriorKind::Given => PriorKindV3::Given,
            PriorKind::Flat => PriorKindV3::Flat,
            PriorKind::FlatSoFar => PriorKindV3::FlatSoFar,
            PriorKind::Fitted => PriorKindV3::Fitted,
        },
        stated: agent.options().scales.map(|scales| StatedV3 {
            scale: (scales.stated.worst(), scales.stated.best()),
            best_two: scales.best_two,
        }),
        prior_products: products.filter(|_| any_products).collect(),
        detectors: detectors.unwrap_or_default(),
    }
}

fn save_format_2<A: Clone>(bandit: &Bandit<A>, changes: Option<ChangesV2>) -> V2<A> {
    let (agent, options) = (&bandit.agent, bandit.agent.options());
    let (policy, fade) = (&agent.notifier.policy, options.fade.as_ref());
    let arms = bandit.into_iter().enumerate();
    let arms = arms.map(|(position, (arm, &posterior))| ArmV2 {
        arm: arm.clone(),
        posterior: Stored {
            products: posterior.sums.products,
            ..posterior.into()
        },
        in_flight: agent.in_flight.counts()[position],
        added_at: agent.in_flight.totals.added_at(position),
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
        prior: (agent.prior.results.successes, agent.prior.results.failures),
        scale: options
            .scales
            .map(|scales| (scales.support.worst(), scales.support.best())),
        fade: fade.map(|fade| FadeV2 {
            half_life: fade.half_life,
            stepped_at: fade.stepped_at,
        }),
        prior_learning: save_prior_learning(agent),
        changes,
        arms: arms.collect(),
    }
}

fn save_prior_learning(agent: &Agent) -> Option<PriorLearningV2> {
    let Some(learning) = &agent.options().prior_learning else {
        return agent.prior.kind.is_learned().then(PriorLearningV2::default);
    };
    Some(PriorLearningV2 {
        results: learning.results,
        next_fit: learning.next_fit,
        exempt: learning.exempt.iter().map(|&arm| arm as u64).collect(),
        unfaded: (learning.unfaded.iter().flatten())
            .map(|sums| [sums.successes, sums.failures, sums.products])
            .collect(),
    })
}
