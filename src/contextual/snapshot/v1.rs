//! Format 1. A released format never changes: add the next one, and a migration to it.
//!
//! Its meaning also rests on how keys are computed, and on the inputs that `baseline` gives to each
//! row. The fixture's test fails if either changes.

use serde::{Deserialize, Serialize};

use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V1<A> {
    pub arms: Vec<ArmV1<A>>,
    /// The worst amount and the best.
    pub scale: Option<(f64, f64)>,
    pub half_life: Option<u64>,
    pub floor: Option<f64>,
    /// The plays so far, and the count of them that the evidence has been faded to.
    pub time: u64,
    pub faded_to: u64,
    pub results: u64,
    pub choosing: bool,
    /// The mean and the variance.
    pub intercept: (f64, f64),
    pub dispersion: DispersionV1,
    /// Own and shared variances: of constants, segments, categories, lines and curves.
    pub pooled_variances: [[f64; 2]; 5],
    pub results_to_refit: u64,
    pub spread: f64,
    pub constant: GroupV1,
    pub segments: ValuesV1,
    pub features: Vec<FeatureV1>,
    /// Where the search for a feature to evict starts.
    pub hand: u64,
    /// The current run of successes and the longest: its length, and the plays in flight after it.
    pub runs: [(u64, u64); 2],
    /// The successes that have yet to be learned, oldest first.
    pub waiting: Vec<SuccessV1>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SuccessV1 {
    /// The arm's position.
    pub arm: u64,
    pub amount: f64,
    /// Each feature's name as it is shown, the key of its whole name, and its value.
    pub context: Vec<(String, KeyV1, ValueV1)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ValueV1 {
    Category(KeyV1),
    Number(f64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmV1<A> {
    pub arm: A,
    pub plays: u64,
    pub in_flight: u64,
    /// The count of results when it was added.
    pub added_at: u64,
    pub optimism: f64,
    pub dispersion: DispersionV1,
}

/// A count, and the means of r, (r − p)² and r(1 − r).
pub(super) type DispersionV1 = [f64; 4];

/// The high and the low half of a key. Formats such as TOML, and JSON as JavaScript reads it,
/// cannot hold every 64-bit number.
pub(super) type KeyV1 = (u32, u32);

pub(super) fn word((high, low): KeyV1) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeatureV1 {
    pub name: String,
    pub key: KeyV1,
    pub uses: u64,
    pub offered: bool,
    pub encoding: EncodingV1,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum EncodingV1 {
    Category(ValuesV1),
    Number(Box<NumberV1>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ValuesV1 {
    /// Each row's key and uses.
    pub keys: Vec<(KeyV1, u64)>,
    /// Where the search for a value to evict starts.
    pub hand: u64,
    pub weights: GroupV1,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NumberV1 {
    pub sample: Vec<f64>,
    pub seen: u64,
    pub review_at: u64,
    pub basis: Option<BasisV1>,
    pub line: GroupV1,
    pub curve: GroupV1,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BasisV1 {
    pub knots: [f64; 9],
    pub shares: [f64; 9],
    pub mean: f64,
    pub deviation: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GroupV1 {
    /// The prior precisions of own and of shared weights.
    pub priors: [f64; 2],
    /// In each row, the shared weight and then each arm's: its likelihood's precision, and that
    /// times its mean.
    pub rows: Vec<Vec<(f64, f64)>>,
}

impl<A> V1<A> {
    /// The same with each arm converted, in the order of their positions.
    pub fn map_arms<B>(
        self,
        mut convert: impl FnMut(A) -> Result<B, Error>,
    ) -> Result<V1<B>, Error> {
        let arms = self.arms.into_iter().map(|old| {
            Ok(ArmV1 {
                arm: convert(old.arm)?,
                plays: old.plays,
                in_flight: old.in_flight,
                added_at: old.added_at,
                optimism: old.optimism,
                dispersion: old.dispersion,
            })
        });
        Ok(V1 {
            arms: arms.collect::<Result<_, Error>>()?,
            scale: self.scale,
            half_life: self.half_life,
            floor: self.floor,
            time: self.time,
            faded_to: self.faded_to,
            results: self.results,
            choosing: self.choosing,
            intercept: self.intercept,
            dispersion: self.dispersion,
            pooled_variances: self.pooled_variances,
            results_to_refit: self.results_to_refit,
            spread: self.spread,
            constant: self.constant,
            segments: self.segments,
            features: self.features,
            hand: self.hand,
            runs: self.runs,
            waiting: self.waiting,
        })
    }
}
