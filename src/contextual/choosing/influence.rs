//! Which features and attributes change the best arm.
//!
//! Each is taken through a sample of the contexts seen, with the others held at their average effect.
//! That is its partial dependence (Friedman, 2001).

use std::collections::BTreeMap;

use crate::contextual::features::{CONSTANT, Encoded, Group, Kind, Names, Term};
use crate::contextual::model::{Cells, Item, Model, logistic};

/// The most weights that are read, in all the contexts of the sample.
const MAX_WEIGHTS: usize = 4_000_000;

/// How much one feature, attribute or pair matters to the choice, as far as the bandit has learned.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Influence {
    /// The name of the feature or attribute, cut at 120 bytes. What several do together, beyond what
    /// each does alone, is listed under their names joined by ` × `, with an attribute's last.
    pub feature: String,
    /// The share of its plays in which it makes another arm the best than the usual one.
    pub changes_best: f64,
    /// The reward or amount that following it gains, for each play that has it.
    pub gain: f64,
}

/// What one feature, attribute or pair adds to each arm's score.
#[derive(Clone, Default)]
struct Effect {
    /// `None` if it tells no arms apart, or is their own level.
    name: Option<String>,
    /// Whether it is of an attribute alone, and so the same in every context.
    is_constant: bool,
    /// In the context at hand, or empty if that lacks it.
    scores: Vec<f64>,
    /// Over the contexts that have it: their weight, and the weighted sums of the rest.
    weight: f64,
    total_scores: Vec<f64>,
    changes_best: f64,
    gain: f64,
}

struct Effects<'a> {
    model: &'a Model,
    items: &'a [Item],
    names: [&'a Names; 2],
    list: Vec<Effect>,
    /// By the groups of a row and a column, the place of their effect.
    places: Vec<Vec<Option<usize>>>,
    by_names: BTreeMap<(u64, u64), usize>,
}

impl Effects<'_> {
    /// The place of the effect that a pair of groups belongs to.
    fn place(&mut self, groups: (usize, usize)) -> usize {
        let model = self.model;
        let known = &mut self.places[groups.0];
        known.resize(model.columns.groups.len(), None);
        *known[groups.1].get_or_insert_with(|| {
            let (row, column) = model.matched_groups(groups.0).unwrap_or(groups);
            let (row, column) = (&model.rows.groups[row], &model.columns.groups[column]);
            let key = (row.name + u64::from(row.kind == Kind::Segment), column.name);
            *self.by_names.entry(key).or_insert_with(|| {
                self.list.push(Effect {
                    name: name(model, self.names, row, column),
                    is_constant: row.kind == Kind::Constant,
                    total_scores: vec![0.0; self.items.len()],
                    ..Effect::default()
                });
                self.list.len() - 1
            })
        })
    }

    /// Sets each effect's scores to those in a context.
    fn visit(&mut self, context: &Encoded) {
        self.list
            .iter_mut()
            .for_each(|effect| effect.scores.clear());
        let (model, arms) = (self.model, self.items.len());
        for (arm, item) in self.items.iter().enumerate() {
            let mut add = |Term {
                               index: row,
                               mut input,
                           }| {
                let group = model.rows.group_of(row);
                if group != CONSTANT && model.rows.groups[group].kind.has_values() {
                    // A value's first play could not follow it. So an id that never returns has none.
                    input *= 1.0 - 1.0 / model.summary(row).plays.max(1.0);
                }
                for span in item
                    .spans()
                    .filter(|span| model.prior(row, span.band) > 0.0)
                {
                    let place =
                        self.place((group, model.columns.group_of_band(span.band as usize)));
                    let scores = &mut self.list[place].scores;
                    scores.resize(arms, 0.0);
                    if let Some(block) = model.block(row, span.band) {
                        span.each(|lane, factor| {
                            scores[arm] += f64::from(input * factor * block.means[lane])
                        });
                    }
                }
            };
            model.each_term(context, &mut add);
            model.matches(context, item).for_each(add);
        }
    }
}

fn name(
    model: &Model,
    [features, attributes]: [&Names; 2],
    row: &Group,
    column: &Group,
) -> Option<String> {
    let label = |names: &Names, name| Some(names.get(name)?.label.to_string());
    let mut labels: Vec<_> = match row.kind {
        Kind::Segment => (model.rows.segment.iter())
            .filter_map(|&name| label(features, name))
            .collect(),
        _ => label(features, row.name).into_iter().collect(),
    };
    labels.sort_unstable();
    labels.extend(label(attributes, column.name));
    (row.offered && !labels.is_empty()).then(|| labels.join(" × "))
}

/// The influences on the choice among `items`, greatest gain first. `names` are of the features and
/// of the attributes.
pub(crate) fn influences(
    model: &Model,
    cells: &Cells,
    items: &[Item],
    names: [&Names; 2],
) -> Vec<Influence> {
    let mut effects = Effects {
        model,
        items,
        names,
        list: Vec::new(),
        places: vec![Vec::new(); model.rows.groups.len()],
        by_names: BTreeMap::new(),
    };
    let spans: usize = items.iter().map(|item| item.spans().count()).sum();
    let stride = ((cells.len() + 2 * cells.words()).saturating_mul(spans) / MAX_WEIGHTS)
        .min(cells.len() / 64) as u64
        + 1;
    let sample = || {
        cells
            .list
            .iter()
            .filter(|cell| (cell.hash >> 8).is_multiple_of(stride))
    };
    let mut context = Encoded::default();

    // An arm's usual score is that when every feature has its average effect.
    let (mut usual, total) = (
        vec![0.0; items.len()],
        sample().map(|cell| cell.sums.count()).sum::<f64>(),
    );
    for cell in sample() {
        model.rows.encode(cells.context(cell), &mut context);
        effects.visit(&context);
        for effect in effects
            .list
            .iter_mut()
            .filter(|effect| !effect.scores.is_empty())
        {
            effect.weight += cell.sums.count();
            for (arm, score) in effect.scores.iter().enumerate() {
                effect.total_scores[arm] += cell.sums.count() * score;
                usual[arm] += cell.sums.count() / total * score;
            }
        }
    }
    let usual_best = best(usual.iter().copied());
    for cell in sample() {
        model.rows.encode(cells.context(cell), &mut context);
        effects.visit(&context);
        let present = || (effects.list.iter()).filter(|effect| !effect.scores.is_empty());
        let here: Vec<f64> = (0..items.len())
            .map(|arm| present().map(|effect| effect.scores[arm]).sum())
            .collect();
        for effect in (effects.list.iter_mut()).filter(|effect| !effect.scores.is_empty()) {
            let without = |arm: usize| usual[arm] - effect.total_scores[arm] / effect.weight;
            let with = |arm: usize| without(arm) + effect.scores[arm];
            let (changes_best, lead) = if effect.is_constant {
                // Strong pairs cancel out in an average context, where a slight effect would then look
                // decisive. So this one is judged in the real contexts.
                let otherwise = best((0..items.len()).map(without));
                let lead = logistic(here[usual_best]) - logistic(here[otherwise]);
                (otherwise != usual_best, lead)
            } else {
                let lead =
                    logistic(with(best((0..items.len()).map(with)))) - logistic(with(usual_best));
                (lead > 0.0, lead)
            };
            effect.changes_best += cell.sums.count() * f64::from(changes_best);
            effect.gain += cell.sums.count() * lead;
        }
    }

    let influence = |effect: Effect| {
        Some(Influence {
            feature: effect.name?,
            changes_best: (effect.changes_best / effect.weight).min(1.0),
            gain: effect.gain.max(0.0) / effect.weight * model.scale.range(),
        })
    };
    let present = effects
        .list
        .into_iter()
        .filter(|effect| effect.weight > 0.0);
    let mut influences: Vec<_> = present.filter_map(influence).collect();
    influences.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    influences
}

/// The place of the first of the highest scores.
fn best(scores: impl Iterator<Item = f64>) -> usize {
    let higher = |best: (f64, usize), next: (f64, usize)| if next.0 > best.0 { next } else { best };
    scores.zip(0..).fold((f64::NEG_INFINITY, 0), higher).1
}
