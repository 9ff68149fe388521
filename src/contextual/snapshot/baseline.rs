//! The rates that a snapshot of format 1 reported, as the baseline of a new model.
//!
//! That format has weights and no results. An arm's score was an intercept plus, for each row of the
//! context, its input times the sum of a shared weight and the arm's own.

use std::f64::consts::FRAC_PI_8;

use super::checks::{count, length, within};
use super::v1::{BasisV1, EncodingV1, FeatureV1, GroupV1, V1, ValuesV1, word};
use crate::contextual::features::{Form, Key, Table, Value, fields, name_of};
use crate::contextual::model::{Baseline, logistic};
use crate::error::Error;
use crate::scale::RewardScale;

/// The constants of that format's model: the input of a segment or a curve, the most combinations in
/// a segment, and the factor on the variances of arms' own weights for features.
const REFINEMENT_INPUT: f64 = 0.7;
const MAX_SEGMENTS: usize = 256;
const VARIANCE_INFLATION: f64 = 2.5;

/// The baseline lasts for as many plays as it was learned from, and at least this many.
const LEAST_LIFE: u64 = 10_000;

/// The five-point Gauss–Hermite rule for a standard normal: nodes and their weights.
const NORMAL_RULE: [(f64, f64); 5] = [
    (0.0, 8.0 / 15.0),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (-2.856_970_013_872_806, 0.011_257_411_327_720_69),
    (2.856_970_013_872_806, 0.011_257_411_327_720_69),
];

#[derive(Debug)]
pub(super) struct Inherited {
    pub saved: V1<u64>,
    scale: RewardScale,
    /// By a packed name, the feature's place.
    places: Table<usize>,
    /// By a feature's place: the rows of its values, and whether it is in the segment.
    values: Vec<(Table<usize>, bool)>,
    segments: Table<usize>,
}

/// A feature's name as a packed context has it.
pub(super) fn name(feature: &FeatureV1) -> u64 {
    let key = Key(word(feature.key));
    match feature.encoding {
        EncodingV1::Category(_) => name_of(key, Form::Category),
        // A number's key was that of its name, joined to the empty key.
        EncodingV1::Number(_) => name_of(key.before_joining(Key::EMPTY), Form::Number),
    }
}

fn check(group: &GroupV1, rows: usize, arms: usize) -> Result<(), Error> {
    length("the number of rows", group.rows.len(), rows)?;
    for prior in group.priors {
        within("a prior precision", prior, 0.01..=1e6)?;
    }
    for row in &group.rows {
        length("the length of a row", row.len(), arms + 1)?;
        for &(precision, shift) in row {
            within("a weight's precision", precision, 0.0..=1e45)?;
            within("a weight's evidence", shift, -1e45..=1e45)?;
        }
    }
    Ok(())
}

fn rows(values: &ValuesV1, arms: usize) -> Result<Table<usize>, Error> {
    check(&values.weights, values.keys.len(), arms)?;
    Ok(values
        .keys
        .iter()
        .map(|&(key, _)| word(key))
        .zip(0..)
        .collect())
}

fn check_basis(basis: &BasisV1) -> Result<(), Error> {
    let (mut least, bound) = (-2e300, 2e300);
    for knot in basis.knots {
        least = within("a knot", knot, least..=bound)?;
    }
    within("a number's mean", basis.mean, -bound..=bound)?;
    within("a deviation", basis.deviation, f64::MIN_POSITIVE..=bound).map(drop)
}

impl Inherited {
    /// Checks every number that it will use.
    pub fn new(saved: V1<u64>) -> Result<Self, Error> {
        let arms = saved.arms.len();
        count("the time", saved.time)?;
        count("the number of results", saved.results)?;
        within("the intercept", saved.intercept.0, -1e45..=1e45)?;
        within("the intercept's variance", saved.intercept.1, 0.0..=9.0)?;
        check(&saved.constant, 1, arms)?;
        let (mut values, mut small) = (Vec::new(), Vec::new());
        for (place, feature) in saved.features.iter().enumerate() {
            values.push((Table::default(), false));
            match &feature.encoding {
                EncodingV1::Category(stored) => {
                    values[place].0 = rows(stored, arms)?;
                    if stored.keys.len() > 1 && (feature.offered || !saved.choosing) {
                        small.push((stored.keys.len(), place));
                    }
                }
                EncodingV1::Number(number) => {
                    check(&number.line, 1, arms)?;
                    check(&number.curve, 9, arms)?;
                    number.basis.iter().try_for_each(check_basis)?;
                }
            }
        }
        small.sort_unstable();
        let mut combinations = 1_usize;
        for (count, place) in small {
            combinations = combinations.saturating_mul(count);
            values[place].1 = combinations <= MAX_SEGMENTS;
        }
        Ok(Self {
            scale: (saved.scale).map_or(Ok(RewardScale::UNIT), |(worst, best)| {
                RewardScale::new(worst, best)
            })?,
            places: saved.features.iter().map(name).zip(0..).collect(),
            values,
            segments: rows(&saved.segments, arms)?,
            saved,
        })
    }

    /// The mean reward of an arm in a packed context.
    pub fn reward(&self, context: &[u64], serial: u64) -> f64 {
        // The means and variances of the shared part of the score, and of the arm's own.
        let (mut shared, mut own) = (self.saved.intercept, (0.0, 0.0));
        let mut add = |group: &GroupV1, row: Option<usize>, input: f64, inflation: Option<f64>| {
            let add_to = |sum: &mut (f64, f64), column: u64, prior: f64, inflation: f64| {
                let stored = row.and_then(|row| group.rows[row].get(usize::try_from(column).ok()?));
                let (precision, shift) = stored.copied().unwrap_or_default();
                let (input, inflation) = if row.is_some() {
                    (input, inflation)
                } else {
                    (1.0, 1.0)
                };
                sum.0 += input * shift / (prior + precision);
                sum.1 += input * input * inflation / (prior + precision);
            };
            add_to(&mut shared, 0, group.priors[1], 1.0);
            if let Some(inflation) = inflation {
                add_to(&mut own, serial + 1, group.priors[0], inflation);
            }
        };
        add(&self.saved.constant, Some(0), 1.0, Some(1.0));
        let (mut segment, mut members) = (Key(0), 0);
        for field in fields(context) {
            let Some(&place) = self.places.get(&field.name) else {
                continue;
            };
            let (feature, (rows, in_segment)) = (&self.saved.features[place], &self.values[place]);
            let inflation = (feature.offered || !self.saved.choosing).then_some(VARIANCE_INFLATION);
            match (&feature.encoding, field.value()) {
                (EncodingV1::Category(stored), Value::Category(value)) => {
                    add(&stored.weights, rows.get(&value).copied(), 1.0, inflation);
                    if *in_segment {
                        segment = segment.join(Key(word(feature.key))).join(Key(value));
                        members += 1;
                    }
                }
                (EncodingV1::Number(number), Value::Number(value)) => {
                    let Some(BasisV1 {
                        knots,
                        mean,
                        deviation,
                        ..
                    }) = &number.basis
                    else {
                        continue;
                    };
                    let value = value.clamp(knots[0], knots[8]);
                    let knot = knots[1..8].iter().filter(|&&knot| knot <= value).count();
                    let fraction = (value - knots[knot])
                        / (knots[knot + 1] - knots[knot]).max(f64::MIN_POSITIVE);
                    add(
                        &number.line,
                        Some(0),
                        ((value - mean) / deviation).clamp(-3.0, 3.0),
                        inflation,
                    );
                    add(
                        &number.curve,
                        Some(knot),
                        REFINEMENT_INPUT * (1.0 - fraction),
                        inflation,
                    );
                    add(
                        &number.curve,
                        Some(knot + 1),
                        REFINEMENT_INPUT * fraction,
                        inflation,
                    );
                }
                _ => {}
            }
        }
        if members >= 2 {
            let row = self.segments.get(&segment.0).copied();
            add(
                &self.saved.segments.weights,
                row,
                REFINEMENT_INPUT,
                Some(VARIANCE_INFLATION),
            );
        }
        let (moderation, deviation) = (
            (1.0 + FRAC_PI_8 * shared.1).sqrt().recip(),
            f64::sqrt(own.1),
        );
        let at = |&(node, weight): &(f64, f64)| {
            weight * logistic(moderation * (shared.0 + own.0 + node * deviation))
        };
        NORMAL_RULE.iter().map(at).sum::<f64>().min(1.0)
    }
}

impl Baseline for Inherited {
    fn amount(&self, context: &[u64], serial: u64) -> f64 {
        self.scale.amount(self.reward(context, serial))
    }

    fn expiry(&self) -> u64 {
        self.saved.time + self.saved.results.max(LEAST_LIFE)
    }
}
