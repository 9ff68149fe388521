//! From a bandit to the latest format.

use std::hash::Hash;

use super::v1::{
    ArmV1, BasisV1, DispersionV1, EncodingV1, FeatureV1, GroupV1, KeyV1, NumberV1, SuccessV1, V1,
    ValueV1, ValuesV1,
};
use crate::contextual::bandit::ContextualBandit;
use crate::contextual::context::{Feature, Value};
use crate::contextual::dispersion::Dispersion;
use crate::contextual::features::{CONSTANT, Encoding, SEGMENT, Values, group_of};
use crate::contextual::key::Key;
use crate::contextual::model::Model;
use crate::contextual::observation::Observation;
use crate::contextual::spline::Spline;

pub(super) fn save<A: Clone + Eq + Hash>(bandit: &ContextualBandit<A>) -> V1<A> {
    let ((features, model), settings) = (bandit.learned(), bandit.settings);
    let mut model = model.clone();
    model.apply_discounts();

    let arms = bandit.arms.iter().enumerate().map(|(position, arm)| ArmV1 {
        arm: arm.clone(),
        plays: bandit.plays[position],
        in_flight: bandit.in_flight.counts()[position],
        added_at: model.exploration.added_at[position],
        optimism: model.exploration.optimism[position],
        dispersion: dispersion(model.dispersions[position]),
    });
    let list = features.list.iter().zip(&features.slots.uses).enumerate();
    let list = list.map(|(position, (feature, (&name_key, &uses)))| FeatureV1 {
        name: feature.name.clone(),
        key: key(name_key),
        uses,
        offered: feature.offered,
        encoding: match &feature.encoding {
            Encoding::Category(slots) => {
                EncodingV1::Category(values(slots, &model, group_of(position)))
            }
            Encoding::Number(spline) => {
                EncodingV1::Number(Box::new(number(spline, &model, group_of(position))))
            }
        },
    });
    V1 {
        arms: arms.collect(),
        scale: settings.scale.map(|scale| (scale.worst(), scale.best())),
        half_life: settings.half_life,
        floor: settings.floor.map(|share| share.get()),
        time: bandit.in_flight.time(),
        faded_to: bandit.faded_to,
        results: model.results,
        choosing: features.choosing,
        intercept: (model.intercept.mean, model.intercept.variance),
        dispersion: dispersion(model.shared_dispersion),
        pooled_variances: model.priors.pooled,
        results_to_refit: model.priors.wait,
        spread: model.exploration.spread,
        constant: group(&model, CONSTANT),
        segments: values(&features.segments, &model, SEGMENT),
        features: list.collect(),
        hand: features.slots.hand as u64,
        runs: [bandit.early.current, bandit.early.longest]
            .map(|run| (run.successes, run.in_flight)),
        waiting: bandit.early.waiting().map(success).collect(),
    }
}

fn success(
    Observation {
        context,
        arm,
        amount,
    }: &Observation,
) -> SuccessV1 {
    let feature = |feature: &Feature| {
        let value = match feature.value {
            Value::Category(value) => ValueV1::Category(key(value)),
            Value::Number(value) => ValueV1::Number(value),
        };
        (
            context.name(feature).to_owned(),
            key(feature.name_key),
            value,
        )
    };
    SuccessV1 {
        arm: *arm as u64,
        amount: *amount,
        context: context.features().iter().map(feature).collect(),
    }
}

fn key(Key(key): Key) -> KeyV1 {
    ((key >> 32) as u32, key as u32)
}

fn dispersion(means: Dispersion) -> DispersionV1 {
    [means.count, means.reward, means.error, means.interior]
}

fn values(values: &Values, model: &Model, position: usize) -> ValuesV1 {
    let keys = values.uses.iter().map(|(&value, &uses)| (key(value), uses));
    ValuesV1 {
        keys: keys.collect(),
        hand: values.hand as u64,
        weights: group(model, position),
    }
}

fn number(spline: &Spline, model: &Model, position: usize) -> NumberV1 {
    NumberV1 {
        sample: spline.sample.clone(),
        seen: spline.seen,
        review_at: spline.review_at,
        basis: spline.basis.as_ref().map(|basis| BasisV1 {
            knots: basis.knots,
            shares: basis.shares,
            mean: basis.mean,
            deviation: basis.deviation,
        }),
        line: group(model, position),
        curve: group(model, position + 1),
    }
}

fn group(model: &Model, position: usize) -> GroupV1 {
    let group = &model.groups[position];
    let row = |row| {
        let own = (0..model.arms()).map(|arm| group.own(row, arm));
        let weights = [group.shared[row]].into_iter().chain(own);
        weights.map(|each| (each.precision, each.shift)).collect()
    };
    GroupV1 {
        priors: [group.own_prior, group.shared_prior],
        rows: (0..group.rows()).map(row).collect(),
    }
}
