//! Format 2: the results, and nothing that a fit derives from them. A released format never changes:
//! add the next one, and a migration to it.
//!
//! Its meaning also rests on how keys are computed and contexts are packed. The fixture's test fails
//! if either changes.

use serde::{Deserialize, Serialize};

use super::v1::{KeyV1, V1};
use crate::bandit::snapshot::changes::SavedChanges;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V2<A> {
    pub arms: Vec<ArmV2<A>>,
    /// The worst amount and the best, as they were stated and as far as they have widened.
    pub scales: Option<[(f64, f64); 2]>,
    pub half_life: Option<u64>,
    pub floor: Option<f64>,
    /// The plays so far.
    pub time: u64,
    /// Whether a choice has been made.
    pub choosing: bool,
    pub features: Vec<NameV2>,
    pub attributes: Vec<NameV2>,
    /// Each is an arm's serial number, which may be of a removed arm, and attributes that it had.
    pub profiles: Vec<(u64, WordsV2)>,
    pub cells: Vec<CellV2>,
    /// The sums that tell how rewards depend on delays.
    pub delays: [f64; 6],
    /// With change detection: its state, and each arm's evidence.
    pub changes: Option<(SavedChanges, Vec<EvidenceV2>)>,
    /// A snapshot of format 1 that the bandit still starts from, with serial numbers for arms.
    pub baseline: Option<Box<V1<u64>>>,
    /// The least prior variance of arms' weights on vectors, or 0. No fit can derive it.
    pub vector_prior: f32,
}

/// A packed context, with each word as its high half and then its low one.
pub(super) type WordsV2 = Vec<u32>;

/// Σ r, Σ (1 − r) and Σ r(1 − r).
pub(super) type SumsV2 = [f64; 3];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmV2<A> {
    pub arm: A,
    pub serial: u64,
    pub attributes: WordsV2,
    pub plays: u64,
    pub in_flight: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NameV2 {
    pub key: KeyV1,
    pub label: String,
    /// A vector's length, or 0.
    pub length: u32,
    pub offered: bool,
}

/// The place of its profile, its context, its sums on the stated scale, the time to which they have
/// faded, and one less its chance of having been kept. It has no field names, since cells are many.
pub(super) type CellV2 = (u32, WordsV2, SumsV2, u64, f32);

/// The sums since the last change on the widened scale, the results in all, and the time to which
/// the sums have faded.
pub(super) type EvidenceV2 = (SumsV2, u64, u64);

#[cfg(feature = "replicated")]
impl<A> V2<A> {
    /// The same with each arm converted, in the order of their positions.
    pub fn map_arms<B>(
        self,
        mut convert: impl FnMut(A) -> Result<B, crate::Error>,
    ) -> Result<V2<B>, crate::Error> {
        let arms = self.arms.into_iter().map(|old| {
            Ok(ArmV2 {
                arm: convert(old.arm)?,
                serial: old.serial,
                attributes: old.attributes,
                plays: old.plays,
                in_flight: old.in_flight,
            })
        });
        Ok(V2 {
            arms: arms.collect::<Result<_, crate::Error>>()?,
            scales: self.scales,
            half_life: self.half_life,
            floor: self.floor,
            time: self.time,
            choosing: self.choosing,
            features: self.features,
            attributes: self.attributes,
            profiles: self.profiles,
            cells: self.cells,
            delays: self.delays,
            changes: self.changes,
            baseline: self.baseline,
            vector_prior: self.vector_prior,
        })
    }
}
