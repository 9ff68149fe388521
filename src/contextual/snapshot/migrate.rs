//! From format 1 to format 2.
//!
//! The old model becomes the baseline, so the rates are as they were. Imagined results that agree
//! with it stand for its confidence. They are few, so that real ones can overcome them.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;

use super::baseline::{Inherited, name};
use super::checks::within;
use super::save::{key, sums, words};
use super::v1::{EncodingV1, FeatureV1, SuccessV1, V1, ValueV1, word};
use super::v2::{ArmV2, NameV2, V2};
use crate::contextual::features::{Form, Key, is_well_formed, name_of};
use crate::error::Error;
use crate::rng::{Generator, generator};
use crate::scale::RewardScale;
use crate::sums::Sums;

/// The most imagined results of one arm, and the most contexts that they are spread over.
const RESULTS: f64 = 1000.0;
const CONTEXTS: usize = 256;

/// The most contexts of all the arms together, unless the arms are more.
const ALL_CONTEXTS: usize = 16_384;

/// A success that was waiting to be learned: its arm's position, its packed context and its sums.
pub(super) type Waiting = (usize, Vec<u64>, Sums);

pub(super) fn migrate<A>(old: V1<A>) -> Result<(V2<A>, Vec<Waiting>), Error> {
    let mut arms = Vec::new();
    let old = old.map_arms(|arm| {
        arms.push(arm);
        Ok(arms.len() as u64 - 1)
    })?;
    let inherited = Inherited::new(old)?;
    let old = &inherited.saved;

    let (mut rng, mut cells) = (generator(Some(old.time)), Vec::new());
    let mut features: Vec<_> = old.features.iter().map(Sampler::new).collect();
    features.sort_unstable_by_key(|feature| feature.name);
    for arm in &old.arms {
        let [remembered, _, error, interior] = arm.dispersion;
        let results = within("a count of rewards", remembered, 0.0..=1e18)?.min(RESULTS);
        let contexts = (ALL_CONTEXTS / old.arms.len())
            .clamp(1, CONTEXTS)
            .min(results as usize);
        let dispersion = if interior > 0.0 {
            error / (error + interior)
        } else {
            1.0
        };
        within("a dispersion", dispersion, 0.0..=1.0)?;
        for _ in 0..contexts {
            let context: Vec<_> = features
                .iter()
                .filter_map(|each| each.draw(old.results, &mut rng))
                .flatten()
                .collect();
            let mut one = Sums::of(inherited.reward(&context, arm.arm));
            one.products *= 1.0 - dispersion;
            cells.push((
                arm.arm as u32,
                words(&context),
                sums(one * (results / contexts as f64)),
                old.time,
                0.0,
            ));
        }
    }

    let waiting = old
        .waiting
        .iter()
        .map(|success| waiting(success, old))
        .collect::<Result<_, _>>()?;
    let arms = arms.into_iter().zip(&old.arms).map(|(arm, stored)| ArmV2 {
        arm,
        serial: stored.arm,
        attributes: Vec::new(),
        plays: stored.plays,
        in_flight: stored.in_flight,
    });
    let names = old.features.iter().map(|feature| NameV2 {
        key: key(name(feature)),
        label: feature.name.clone(),
        length: 0,
        offered: feature.offered,
    });
    let new = V2 {
        arms: arms.collect(),
        scales: old.scale.map(|ends| [ends; 2]),
        half_life: old.half_life,
        floor: old.floor,
        time: old.time,
        choosing: old.choosing,
        features: names.collect(),
        attributes: Vec::new(),
        profiles: old
            .arms
            .iter()
            .map(|stored| (stored.arm, Vec::new()))
            .collect(),
        cells,
        delays: [0.0; 6],
        changes: None,
        baseline: Some(Box::new(old.clone())),
        vector_prior: 0.0,
    };
    Ok((new, waiting))
}

/// Draws a feature as often as it came, with values as often as they did.
struct Sampler<'a> {
    name: u64,
    feature: &'a FeatureV1,
    values: Option<WeightedIndex<f64>>,
}

impl<'a> Sampler<'a> {
    fn new(feature: &'a FeatureV1) -> Self {
        let values = match &feature.encoding {
            EncodingV1::Category(values) => {
                WeightedIndex::new(values.keys.iter().map(|&(_, uses)| uses as f64)).ok()
            }
            EncodingV1::Number(_) => None,
        };
        Self {
            name: name(feature),
            feature,
            values,
        }
    }

    fn draw(&self, results: u64, rng: &mut Generator) -> Option<[u64; 2]> {
        if rng.random_range(0..results.max(1)) >= self.feature.uses {
            return None;
        }
        let value = match &self.feature.encoding {
            EncodingV1::Category(values) => word(values.keys[rng.sample(self.values.as_ref()?)].0),
            EncodingV1::Number(number) => number
                .sample
                .choose(rng)
                .filter(|value| value.is_finite())?
                .to_bits(),
        };
        Some([self.name, value])
    }
}

fn waiting(success: &SuccessV1, old: &V1<u64>) -> Result<Waiting, Error> {
    within(
        "a waiting success's arm",
        success.arm as f64,
        0.0..=old.arms.len() as f64 - 1.0,
    )?;
    let scale = (old.scale).map_or(Ok(RewardScale::UNIT), |(worst, best)| {
        RewardScale::new(worst, best)
    })?;
    let field = |&(_, name, value): &(String, _, _)| match value {
        ValueV1::Category(value) => [name_of(Key(word(name)), Form::Category), word(value)],
        ValueV1::Number(value) => [name_of(Key(word(name)), Form::Number), value.to_bits()],
    };
    let context: Vec<_> = success.context.iter().flat_map(field).collect();
    if !is_well_formed(&context) {
        let reason = "a waiting success's context is damaged".to_owned();
        return Err(Error::InvalidContext { reason });
    }
    Ok((
        success.arm as usize,
        context,
        Sums::of(scale.reward(success.amount)?),
    ))
}
