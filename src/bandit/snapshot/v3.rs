//! Format 3, which is format 2 and a few more numbers, and the migration to it.
//!
//! A released version never changes: add the next one, and a migration to it.

use serde::{Deserialize, Serialize};

use super::v2::{PriorLearningV2, V2};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V3<A> {
    /// Its `scale` is the one that the posteriors are about. Its `prior_learning` is `None` if the
    /// prior does not follow the results.
    pub bandit: V2<A>,
    pub prior_kind: PriorKindV3,
    /// `None` without a scale.
    pub stated: Option<StatedV3>,
    /// Σ r(1 − r) over the results that a prior counts as: the bandit's, and then each arm's. It is
    /// empty if all are 0.
    pub prior_products: Vec<f64>,
    /// One for each arm. It is empty if changes are not detected, or after a migration.
    pub detectors: Vec<DetectorV3>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DetectorV3 {
    pub in_flight_at_change: f64,
    /// The fewest plays in flight for each result, in the last two doublings of the results.
    pub least_in_flight: [f64; 2],
    /// The arm's results at its last extreme amount.
    pub last_extreme: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PriorKindV3 {
    Given,
    Flat,
    FlatSoFar,
    Fitted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StatedV3 {
    /// The worst amount and the best, as the user gave them.
    pub scale: (f64, f64),
    /// The two best amounts so far.
    pub best_two: [f64; 2],
}

impl<A> From<V2<A>> for V3<A> {
    /// Format 2 kept only the widened scale, which so counts as the stated one.
    fn from(mut bandit: V2<A>) -> Self {
        let prior_kind = match (bandit.prior_learning.is_some(), bandit.prior == (1.0, 1.0)) {
            (false, false) => PriorKindV3::Given,
            (false, true) => PriorKindV3::Flat,
            (true, true) => PriorKindV3::FlatSoFar,
            (true, false) => PriorKindV3::Fitted,
        };
        // A flat prior on a scale follows the results, and must leave arms' own priors alone.
        if prior_kind == PriorKindV3::Flat && bandit.scale.is_some() {
            let arms = (0..).zip(bandit.arms.iter().map(|arm| arm.posterior));
            let exempt = arms.clone().filter(|(_, arm)| arm.prior != bandit.prior);
            let faded = arms.filter(|_| bandit.fade.is_some());
            bandit.prior_learning = Some(PriorLearningV2 {
                exempt: exempt.map(|(position, _)| position).collect(),
                unfaded: faded
                    .map(|(_, arm)| [arm.successes, arm.failures, arm.products])
                    .collect(),
                ..PriorLearningV2::default()
            });
        }
        Self {
            stated: bandit.scale.map(|scale| StatedV3 {
                scale,
                best_two: [scale.1; 2],
            }),
            bandit,
            prior_kind,
            prior_products: Vec::new(),
            detectors: Vec::new(),
        }
    }
}
