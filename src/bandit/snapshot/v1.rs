//! Format 1, which is released and never changes, and its migration to format 2.

use std::iter::repeat;

use serde::{Deserialize, Serialize};

use super::v2::{ArmV2, FadeV2, PolicyV2, V2};
use super::version::invalid;
use crate::error::{Error, require};
use crate::policy::PolicyConfig;
use crate::posterior::Stored;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V1<A> {
    /// `None` for a user's own.
    policy: Option<PolicyConfig>,
    policy_counts: Vec<u64>,
    policy_amounts: Vec<f64>,
    prior: PriorV1,
    fade: Option<FadeV1>,
    arms: Vec<ArmV1<A>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ArmV1<A> {
    arm: A,
    prior: PriorV1,
    plays: u64,
    successes: f64,
    failures: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PriorV1 {
    alpha: f64,
    beta: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FadeV1 {
    half_life: u64,
    /// Plays since the last step.
    elapsed: u64,
    /// Selections since the last result.
    selections: u64,
}

impl<A> V1<A> {
    /// The same bandit in format 2. It keeps its posteriors, since rewards that were stored without
    /// their squares count as yes/no results, and its prior stays fixed.
    pub fn migrate(self) -> Result<V2<A>, Error> {
        let in_flight = self.unanswered_plays();
        let selections = self.selections(&in_flight);
        let added_at = self.additions(selections);
        // The last step of the half-life is put at the time `selections`.
        let since_step = self.fade.map_or(Ok(0), FadeV1::time).map_err(invalid)?;
        let arms = self.arms.into_iter().enumerate();
        let arms = arms.map(|(position, arm)| ArmV2 {
            posterior: Stored {
                prior: (arm.prior.alpha, arm.prior.beta),
                plays: arm.plays,
                successes: arm.successes,
                failures: arm.failures,
                products: 0.0,
            },
            arm: arm.arm,
            in_flight: in_flight.get(position).copied().unwrap_or(0),
            added_at: added_at[position],
            fading_lag: 0,
        });
        Ok(V2 {
            policy: PolicyV2 {
                config: self.policy,
                floor: 0.0,
                name: None,
                counts: self.policy_counts,
                amounts: self.policy_amounts,
                selections,
            },
            time: selections.saturating_add(since_step),
            prior: (self.prior.alpha, self.prior.beta),
            scale: None,
            prior_learning: None,
            changes: None,
            fade: self.fade.map(|fade| FadeV2 {
                half_life: fade.half_life,
                stepped_at: selections,
            }),
            arms: arms.collect(),
        })
    }

    /// The selections made: as the policy counted them, or else the plays.
    fn selections(&self, in_flight: &[u64]) -> u64 {
        use PolicyConfig::{EpsilonDecreasing, Gittins, KlUcb, Ucb1};

        match (self.policy, self.policy_counts.first()) {
            (Some(EpsilonDecreasing { .. } | Ucb1 | KlUcb | Gittins { .. }), Some(&count)) => count,
            _ => {
                let plays = self.arms.iter().zip(in_flight.iter().chain(repeat(&0)));
                let plays = plays.flat_map(|(arm, &in_flight)| [arm.plays, in_flight]);
                plays.fold(0, u64::saturating_add)
            }
        }
    }

    /// When each arm counts as added. Only ε-decreasing kept a trace of that: the position of each
    /// late arm and the plays that it was still owed, which stand for that part of a warm-up.
    fn additions(&self, selections: u64) -> Vec<u64> {
        let mut added_at = vec![0; self.arms.len()];
        if let Some(PolicyConfig::EpsilonDecreasing { warm_up, .. }) = self.policy {
            for pair in self.policy_counts.get(1..).unwrap_or(&[]).chunks_exact(2) {
                let age = warm_up.saturating_sub(pair[1].saturating_mul(self.arms.len() as u64));
                if let Some(time) = added_at.get_mut(pair[0] as usize) {
                    *time = selections.saturating_sub(age);
                }
            }
        }
        added_at
    }

    /// Each arm's plays in flight, for the policies that counted them in their own memory.
    fn unanswered_plays(&self) -> Vec<u64> {
        match self.policy {
            Some(PolicyConfig::Ucb1 | PolicyConfig::KlUcb | PolicyConfig::Gittins { .. }) => {
                let amounts = self.policy_amounts.iter();
                amounts.map(|plays| plays.round() as u64).collect()
            }
            Some(PolicyConfig::FixedExploration { .. }) => self.policy_counts.clone(),
            _ => Vec::new(),
        }
    }
}

impl FadeV1 {
    /// The plays since the last step, answered or not.
    fn time(self) -> Result<u64, Error> {
        let step = (self.half_life / 16).max(1);
        require(
            self.half_life == 0 || self.elapsed < step,
            "the part of a fading step that has passed",
            self.elapsed as f64,
            format_args!("below {step}"),
        )?;
        Ok(self.elapsed.saturating_add(self.selections))
    }
}
