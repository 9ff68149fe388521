//! Format 2, which is released and never changes. Format 3 holds it.
//!
//! The arms are a sequence, because JSON maps take only string keys. Numbers are kept as they were
//! read, and checked when the bandit is restored, since postcard drops a deserializer's messages.

use serde::{Deserialize, Serialize};

use crate::policy::PolicyConfig;
use crate::posterior::Stored;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V2<A> {
    pub policy: PolicyV2,
    /// The plays so far, by which the other times are told.
    pub time: u64,
    /// α and β for an arm that is added without a prior.
    pub prior: (f64, f64),
    /// The worst amount and the best.
    pub scale: Option<(f64, f64)>,
    pub fade: Option<FadeV2>,
    /// `None` if the prior is fixed.
    pub prior_learning: Option<PriorLearningV2>,
    /// `None` unless changes are detected.
    pub changes: Option<ChangesV2>,
    pub arms: Vec<ArmV2<A>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PolicyV2 {
    /// `None` for a user's own.
    pub config: Option<PolicyConfig>,
    /// The share of plays that a `Floor` around it spreads evenly, or 0.
    pub floor: f64,
    /// `None` only after a migration from format 1, which kept no name.
    pub name: Option<String>,
    /// The policy's `save` says what these two hold.
    pub counts: Vec<u64>,
    pub amounts: Vec<f64>,
    pub selections: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmV2<A> {
    pub arm: A,
    pub posterior: Stored,
    pub in_flight: u64,
    /// The policy's selections before the arm was added.
    pub added_at: u64,
    /// How long before the latest step of the half-life the arm was last faded.
    pub fading_lag: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FadeV2 {
    pub half_life: u64,
    pub stepped_at: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PriorLearningV2 {
    pub results: u64,
    pub next_fit: u64,
    /// The positions of the arms that have a prior of their own.
    pub exempt: Vec<u64>,
    /// Under a half-life, each arm's Σ r, Σ (1 − r) and Σ r(1 − r) without it. Otherwise empty.
    pub unfaded: Vec<[f64; 3]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChangesV2 {
    /// All that have been detected, in removed arms too.
    pub detected: u64,
    pub no_probe_before: u64,
    /// One for each arm.
    pub detectors: Vec<DetectorV2>,
}

/// Σ r, Σ (1 − r), Σ r(1 − r), and the plays in flight.
pub(super) type CheckpointV2 = [f64; 4];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DetectorV2 {
    pub results: u64,
    pub now: CheckpointV2,
    pub levels: Vec<[CheckpointV2; 2]>,
    pub changes: u64,
    pub mean_before: f64,
    pub fall: Option<FallV2>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FallV2 {
    pub mean_before: f64,
    pub at: u64,
    pub due: u64,
    pub surplus: f64,
    pub awaited: bool,
}
