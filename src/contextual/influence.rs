//! Which features change the best arm.
//!
//! Each feature is taken through the values that it has had, with the others held at their average
//! effect. That is its partial dependence (Friedman, 2001).

use super::features::{CONSTANT, Encoding, Features, SEGMENT, Values, encode_number, group_of};
use super::model::{Model, Term, logistic};

/// How much one feature matters to the choice, as far as the bandit has learned.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Influence {
    /// The feature's name, cut at 120 bytes. What categories do together, beyond what each does
    /// alone, is listed under their names joined by ` × `.
    pub feature: String,
    /// The share of its plays in which it makes another arm the best than the usual one.
    pub changes_best: f64,
    /// The reward or amount that following it gains, for each play that has it.
    pub gain: f64,
}

/// The values of one feature: how often each comes, and its terms.
type Cases = Vec<(f64, Vec<Term>)>;

/// The influences, greatest gain first. `range` turns rewards into the user's units.
pub(super) fn influences(features: &Features, model: &Model, range: f64) -> Vec<Influence> {
    // An arm's score when every feature has its average effect.
    let mut usual = effects(model, &[Term::new(CONSTANT, 0, 1.0)]);
    for score in &mut usual {
        *score += model.intercept.mean;
    }
    for (_, presence, cases) in all_cases(features, model) {
        for (score, effect) in usual.iter_mut().zip(average_effects(model, &cases)) {
            *score += presence * effect;
        }
    }
    let usual_best = best(&usual);

    let mut influences = Vec::new();
    for (feature, _, cases) in all_cases(features, model) {
        let Some(feature) = feature else { continue };
        let average = average_effects(model, &cases);
        let (mut changes_best, mut gain) = (0.0, 0.0);
        for (share, terms) in &cases {
            let mut scores = effects(model, terms);
            for (arm, score) in scores.iter_mut().enumerate() {
                *score += usual[arm] - average[arm];
            }
            let lead = logistic(scores[best(&scores)]) - logistic(scores[usual_best]);
            changes_best += share * f64::from(lead > 0.0);
            gain += share * lead * range;
        }
        influences.push(Influence {
            feature,
            changes_best: changes_best.min(1.0),
            gain,
        });
    }
    influences.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    influences
}

/// For each feature and the segment: its name if it tells arms apart, the share of the results that
/// had it, and its cases.
fn all_cases<'a>(
    features: &'a Features,
    model: &'a Model,
) -> impl Iterator<Item = (Option<String>, f64, Cases)> + 'a {
    let presence = |uses: f64| (uses / model.results.max(1) as f64).min(1.0);
    let single = features
        .list
        .iter()
        .enumerate()
        .map(move |(position, feature)| {
            let group = group_of(position);
            let cases = match &feature.encoding {
                Encoding::Category(values) => value_cases(values, group),
                Encoding::Number(spline) => {
                    let case = |&value: &f64| {
                        let mut terms = Vec::new();
                        encode_number(spline, group, value, &mut terms);
                        (1.0 / spline.sample.len() as f64, terms)
                    };
                    spline.sample.iter().map(case).collect()
                }
            };
            let name = model.groups[group].by_arm.then(|| feature.name.clone());
            (name, presence(features.slots.uses[position] as f64), cases)
        });

    let members = features.list.iter().filter(|feature| feature.in_segment);
    let mut names: Vec<_> = members.map(|feature| feature.name.as_str()).collect();
    names.sort_unstable();
    let segment = (
        (names.len() >= 2).then(|| names.join(" × ")),
        presence(total_uses(&features.segments)),
        value_cases(&features.segments, SEGMENT),
    );
    single.chain([segment])
}

fn total_uses(values: &Values) -> f64 {
    values.uses.values().map(|&uses| uses as f64).sum()
}

fn value_cases(values: &Values, group: usize) -> Cases {
    let total = total_uses(values).max(1.0);
    let case = |(row, &uses): (usize, &u64)| {
        // A value's first play could not follow it. So an id that never returns has no influence.
        let mut term = Term::of_value(group, (row, uses));
        term.input *= 1.0 - 1.0 / uses.max(1) as f64;
        (uses as f64 / total, vec![term])
    };
    values.uses.values().enumerate().map(case).collect()
}

/// What these terms add to each arm's mean score.
fn effects(model: &Model, terms: &[Term]) -> Vec<f64> {
    let shared = |term: &Term| term.input * model.shared(term).mean;
    let shared: f64 = terms.iter().map(shared).sum();
    let effect = |arm| shared + model.advantage(terms, arm).means[0];
    (0..model.arms()).map(effect).collect()
}

fn average_effects(model: &Model, cases: &Cases) -> Vec<f64> {
    let mut average = vec![0.0; model.arms()];
    for (share, terms) in cases {
        for (sum, effect) in average.iter_mut().zip(effects(model, terms)) {
            *sum += share * effect;
        }
    }
    average
}

fn best(scores: &[f64]) -> usize {
    let higher = |best: usize, arm: usize| {
        if scores[arm] > scores[best] {
            arm
        } else {
            best
        }
    };
    (0..scores.len()).fold(0, higher)
}
