//! From the latest format to a bandit. Every number is checked, so that none can cause a panic or a
//! NaN later.

use std::hash::Hash;
use std::ops::RangeInclusive;

use super::v1::{
    DispersionV1, EncodingV1, GroupV1, KeyV1, NumberV1, SuccessV1, V1, ValueV1, ValuesV1,
};
use crate::bandit::InFlight;
use crate::contextual::bandit::ContextualBandit;
use crate::contextual::context::{Context, Value};
use crate::contextual::dispersion::Dispersion;
use crate::contextual::early::Run;
use crate::contextual::features::{CONSTANT, Encoding, Feature, SEGMENT, Values, group_of};
use crate::contextual::key::Key;
use crate::contextual::model::{INTERCEPT_VARIANCE, Model};
use crate::contextual::observation::Observation;
use crate::contextual::priors::{GREATEST_VARIANCE, LEAST_VARIANCE};
use crate::contextual::slots::Slots;
use crate::contextual::spline::{Basis, KNOTS, LARGEST, SAMPLE, Spline};
use crate::contextual::weights::{Kind, Likelihood, Normal};
use crate::error::{Error, require};
use crate::scale::RewardScale;

/// Far beyond any count or evidence that learning leads to, and far below any overflow.
const MAX_COUNT: f64 = 1e18;
const MAX_EVIDENCE: f64 = 1e45;
const MAX_DEVIATIONS: f64 = 1e6;

pub(super) fn restore<A: Clone + Eq + Hash>(saved: V1<A>) -> Result<ContextualBandit<A>, Error> {
    let arms = saved.arms.iter().map(|stored| stored.arm.clone());
    let mut builder = ContextualBandit::builder(arms);
    if let Some(share) = saved.floor {
        builder = builder.floor(share);
    }
    if let Some((worst, best)) = saved.scale {
        builder = builder.scale(RewardScale::new(worst, best)?);
    }
    if let Some(plays) = saved.half_life {
        builder = builder.half_life(plays);
    }
    let mut bandit = builder.build()?;

    let mut in_flight = Vec::new();
    for (position, arm) in saved.arms.iter().enumerate() {
        bandit.plays[position] = count("an arm's plays", arm.plays)?;
        in_flight.push(count("an arm's plays in flight", arm.in_flight)?);
        bandit.model.dispersions[position] = dispersion(arm.dispersion)?;
        let exploration = &mut bandit.model.exploration;
        exploration.optimism[position] = within("an optimism", arm.optimism, 0.0..=MAX_DEVIATIONS)?;
        let (added_at, results) = (arm.added_at, saved.results);
        require(
            added_at <= results,
            "the results before an arm",
            added_at as f64,
            format_args!("at most {results}"),
        )?;
        exploration.added_at[position] = added_at;
    }
    count(
        "the plays in flight",
        in_flight
            .iter()
            .fold(0, |sum, &each| each.saturating_add(sum)),
    )?;
    // Every play counts as a selection, so that cancelling one still takes its time back.
    let time = count("the time", saved.time)?;
    let results = bandit.plays.iter().map(|&plays| i128::from(plays)).sum();
    bandit.in_flight = InFlight::resume(in_flight, results, time, time);
    bandit.faded_to = count("the time of fading", saved.faded_to)?;
    let run = |(successes, in_flight)| Run {
        successes,
        in_flight,
    };
    count("a run of successes", saved.runs[0].0)?;
    [bandit.early.current, bandit.early.longest] = saved.runs.map(run);
    for stored in &saved.waiting {
        bandit.early.push(success(stored, &bandit)?);
    }

    let (model, features) = (&mut bandit.model, &mut bandit.features);
    let (mean, variance) = saved.intercept;
    model.intercept = Normal {
        mean: within("the intercept", mean, -MAX_EVIDENCE..=MAX_EVIDENCE)?,
        variance: within(
            "the intercept's variance",
            variance,
            f64::MIN_POSITIVE..=INTERCEPT_VARIANCE,
        )?,
    };
    model.results = saved.results;
    model.shared_dispersion = dispersion(saved.dispersion)?;
    for &variance in saved.pooled_variances.as_flattened() {
        within(
            "a prior variance",
            variance,
            LEAST_VARIANCE..=GREATEST_VARIANCE,
        )?;
    }
    model.priors.pooled = saved.pooled_variances;
    model.exploration.spread = within("the spread", saved.spread, 0.0..=MAX_DEVIATIONS)?;
    model.priors.wait = saved.results_to_refit;
    group(&saved.constant, model, CONSTANT, Kind::Constant, 1)?;
    features.segments = values(&saved.segments, model, SEGMENT, Kind::Segment)?;

    let keys = saved
        .features
        .iter()
        .map(|stored| (stored.key, stored.uses));
    features.slots = slots(keys, saved.hand)?;
    for (position, stored) in saved.features.into_iter().enumerate() {
        let first = group_of(position);
        let encoding = match stored.encoding {
            EncodingV1::Category(stored) => {
                let values = values(&stored, model, first, Kind::Category)?;
                model.reset_group(first + 1, Kind::Curve, 0);
                Encoding::Category(values.into())
            }
            EncodingV1::Number(stored) => Encoding::Number(number(*stored, model, first)?.into()),
        };
        features.list.push(Feature {
            name: stored.name,
            offered: stored.offered,
            in_segment: false,
            encoding,
        });
    }
    features.choosing = saved.choosing;
    features.assign_roles(model);
    Ok(bandit)
}

fn success<A: Clone + Eq + Hash>(
    saved: &SuccessV1,
    bandit: &ContextualBandit<A>,
) -> Result<Observation, Error> {
    let last = bandit.arm_count() as f64 - 1.0;
    within("a waiting success's arm", saved.arm as f64, 0.0..=last)?;
    bandit.units().reward(saved.amount)?;
    let mut context = Context::new();
    for (name, name_key, value) in &saved.context {
        let value = match *value {
            ValueV1::Category(value) => Value::Category(key(value)),
            ValueV1::Number(value) => {
                Value::Number(within("a number", value, f64::MIN..=f64::MAX)?)
            }
        };
        context.insert(name, key(*name_key), value);
    }
    context.check()?;
    Ok(Observation {
        context,
        arm: saved.arm as usize,
        amount: saved.amount,
    })
}

fn key((high, low): KeyV1) -> Key {
    Key(u64::from(high) << 32 | u64::from(low))
}

fn within(name: &'static str, value: f64, range: RangeInclusive<f64>) -> Result<f64, Error> {
    let (ok, (low, high)) = (range.contains(&value), range.into_inner());
    require(ok, name, value, format_args!("from {low:?} to {high:?}"))
}

fn count(name: &'static str, count: u64) -> Result<u64, Error> {
    within(name, count as f64, 0.0..=MAX_COUNT).map(|_| count)
}

fn length(name: &'static str, found: usize, expected: usize) -> Result<f64, Error> {
    require(found == expected, name, found as f64, expected)
}

fn dispersion([count, reward, error, interior]: DispersionV1) -> Result<Dispersion, Error> {
    // Rounding can take a running mean just outside the range of what it averages.
    let mean = |value| within("a mean of rewards", value, 0.0..=1.0 + 1e-9);
    let least = if interior > 0.0 { 1.0 } else { 0.0 };
    Ok(Dispersion {
        count: within("a count of rewards", count, least..=MAX_COUNT)?,
        reward: mean(reward)?,
        error: mean(error)?,
        interior: mean(interior)?,
    })
}

fn slots<const LIMIT: usize>(
    keys: impl ExactSizeIterator<Item = (KeyV1, u64)>,
    hand: u64,
) -> Result<Slots<LIMIT>, Error> {
    let (count, limit) = (keys.len(), LIMIT as f64);
    within("the number of keys", count as f64, 0.0..=limit)?;
    within("the eviction hand", hand as f64, 0.0..=limit - 1.0)?;
    let mut slots = Slots::default();
    slots.uses = keys.map(|(halves, uses)| (key(halves), uses)).collect();
    slots.hand = hand as usize;
    length("the number of distinct keys", slots.len(), count)?;
    Ok(slots)
}

fn values(saved: &ValuesV1, model: &mut Model, at: usize, kind: Kind) -> Result<Values, Error> {
    let values = slots(saved.keys.iter().copied(), saved.hand)?;
    group(&saved.weights, model, at, kind, values.len())?;
    Ok(values)
}

fn number(saved: NumberV1, model: &mut Model, at: usize) -> Result<Spline, Error> {
    group(&saved.line, model, at, Kind::Line, 1)?;
    group(&saved.curve, model, at + 1, Kind::Curve, KNOTS)?;
    let size = saved.seen.min(SAMPLE as u64) as usize;
    length("the size of a sample", saved.sample.len(), size)?;
    for &value in &saved.sample {
        within("a sampled number", value, -LARGEST..=LARGEST)?;
    }
    // Rounding can take a knot or a mean just past the values.
    let bound = 2.0 * LARGEST;
    let basis = saved.basis.map(|basis| {
        let mut least = -bound;
        for knot in basis.knots {
            least = within("a knot", knot, least..=bound)?;
        }
        Ok::<_, Error>(Basis {
            knots: basis.knots,
            shares: basis.shares,
            mean: within("a number's mean", basis.mean, -bound..=bound)?,
            deviation: within("a deviation", basis.deviation, f64::MIN_POSITIVE..=bound)?,
        })
    });
    Ok(Spline {
        sample: saved.sample,
        seen: saved.seen,
        review_at: saved.review_at,
        basis: basis.transpose()?,
    })
}

/// Puts a group of so many `rows` at its position in the model.
fn group(
    saved: &GroupV1,
    model: &mut Model,
    at: usize,
    kind: Kind,
    rows: usize,
) -> Result<(), Error> {
    length("the number of rows", saved.rows.len(), rows)?;
    for row in &saved.rows {
        length("the length of a row", row.len(), model.arms() + 1)?;
    }
    model.reset_group(at, kind, rows);
    let group = &mut model.groups[at];
    let precisions = GREATEST_VARIANCE.recip()..=LEAST_VARIANCE.recip();
    group.own_prior = within("a prior precision", saved.priors[0], precisions.clone())?;
    group.shared_prior = within("a prior precision", saved.priors[1], precisions)?;
    let likelihood = |(precision, shift)| {
        Ok::<_, Error>(Likelihood {
            precision: within("a weight's precision", precision, 0.0..=MAX_EVIDENCE)?,
            shift: within("a weight's evidence", shift, -MAX_EVIDENCE..=MAX_EVIDENCE)?,
        })
    };
    for (row, stored) in saved.rows.iter().enumerate() {
        group.shared[row] = likelihood(stored[0])?;
        for (arm, &own) in stored[1..].iter().enumerate() {
            group.set_own(row, arm, likelihood(own)?);
        }
    }
    Ok(())
}
