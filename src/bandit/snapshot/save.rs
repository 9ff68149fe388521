//! From a bandit to its stored form.

use super::v2::{ArmV2, ChangesV2, DetectorV2, FadeV2, FallV2, PolicyV2, PriorLearningV2, V2};
use crate::bandit::agent::Agent;
use crate::bandit::changes::{Changes, Checkpoint};
use crate::bandit::state::Bandit;
use crate::policy::Memory;

pub(super) fn save<A: Clone>(bandit: &Bandit<A>) -> V2<A> {
    let (agent, options) = (&bandit.agent, bandit.agent.options());
    let (policy, fade) = (&agent.notifier.policy, options.fade.as_ref());
    let arms = bandit.into_iter().enumerate();
    let arms = arms.map(|(position, (arm, &posterior))| ArmV2 {
        arm: arm.clone(),
        posterior: posterior.into(),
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
        prior: (agent.prior.alpha(), agent.prior.beta()),
        scale: options.scale.map(|scale| (scale.worst(), scale.best())),
        fade: fade.map(|fade| FadeV2 {
            half_life: fade.half_life,
            stepped_at: fade.stepped_at,
        }),
        prior_learning: agent.learns_prior.then(|| save_prior_learning(agent)),
        changes: (options.changes.as_ref())
            .map(|changes| save_changes(changes, agent.in_flight.totals.changes_detected)),
        arms: arms.collect(),
    }
}

fn save_prior_learning(agent: &Agent) -> PriorLearningV2 {
    let Some(learning) = &agent.options().prior_learning else {
        return PriorLearningV2::default();
    };
    PriorLearningV2 {
        results: learning.results,
        next_fit: learning.next_fit,
        exempt: learning.exempt.iter().map(|&arm| arm as u64).collect(),
        unfaded: (learning.unfaded.iter().flatten())
            .map(|sums| [sums.successes, sums.failures, sums.products])
            .collect(),
    }
}

fn save_changes(changes: &Changes, detected: u64) -> ChangesV2 {
    let checkpoint =
        |Checkpoint { sums, in_flight }| [sums.successes, sums.failures, sums.products, in_flight];
    let detectors = changes.detectors.iter().enumerate();
    let detectors = detectors.map(|(arm, detector)| DetectorV2 {
        results: detector.results,
        now: checkpoint(detector.now),
        levels: (detector.levels.iter().map(|pair| pair.map(checkpoint))).collect(),
        changes: detector.changes,
        mean_before: detector.mean_before,
        fall: changes.probes.fall(arm).map(|fall| FallV2 {
            mean_before: fall.mean_before,
            at: fall.at,
            due: fall.due,
            surplus: fall.surplus,
            awaited: fall.awaited,
        }),
    });
    ChangesV2 {
        detected,
        no_probe_before: changes.probes.not_before,
        detectors: detectors.collect(),
    }
}
