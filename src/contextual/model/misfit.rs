//! How far the true scores are from any that the model's form can give.
//!
//! A curve has few knots, and effects may not quite add up. With precise rewards or many results,
//! that error is larger than the weights' own. It shows as residuals that go together: noise is
//! independent between results, while like results share the error of the form.
//!
//! Let a cell have the curvature h = np(1 − p) and the error e in its score. Its residual Σ(r − p) is
//! he plus noise, so two like cells' residuals have a product whose mean is hh′τ², where τ² is the
//! variance of e. Cells count as alike if they have one arm, an input in common, and
//! numbers of nearly the same effect (compare Tukey's test of additivity, 1949). So do the results
//! within one cell.
//!
//! The whole score would not do as the measure of nearness. A rare value's weight follows its own few
//! results, so it would put cells side by side for having had the same luck.

use super::cells::{Cell, Cells};
use super::item::Item;
use super::logistic::chances;
use super::weights::{Model, reaching};
use crate::contextual::features::{Encoded, Table};
use crate::sums::Sums;

/// The cells are sampled down to about this many words.
const MAX_WORDS: usize = 1 << 15;

/// A pair of like cells counts less by this factor for each other one that is sorted between them.
const DECAY: f64 = 0.9;

/// Sums over pairs of like results.
#[derive(Clone, Copy, Default)]
struct Pairs {
    residuals: f64,
    curvatures: f64,
    /// The variance of `residuals` if the form is right.
    noise: f64,
}

impl Pairs {
    fn add(&mut self, residuals: f64, curvatures: f64) {
        self.residuals += residuals;
        self.curvatures += curvatures;
        self.noise += residuals * residuals;
    }

    /// The estimate of τ², or 0 if it is within two standard errors of that.
    fn variance(&self) -> f64 {
        let is_shown = self.residuals > 2.0 * self.noise.sqrt();
        if is_shown {
            self.residuals / self.curvatures
        } else {
            0.0
        }
    }
}

/// One cell, as the model sees it.
struct Seen {
    column: usize,
    /// What its numbers add to its score.
    effect: f64,
    hash: u64,
    residual: f64,
    curvature: f64,
    rows: Vec<u32>,
}

/// The variance τ² that the cells show. `sums_of` gives a cell's present sums on the model's scale.
pub(super) fn variance(model: &Model, cells: &Cells, sums_of: impl Fn(&Cell) -> Sums) -> f64 {
    let greatest_hash = u64::MAX / ((cells.len() + cells.words()) / MAX_WORDS + 1) as u64;
    let (mut context, mut item) = (Encoded::default(), Item::default());
    let (mut seen, mut within_cells) = (Vec::new(), Pairs::default());
    for cell in cells.list.iter().filter(|cell| cell.hash <= greatest_hash) {
        let (profile, words) = (&cells.profiles[cell.profile as usize], cells.context(cell));
        model.describe(profile, &mut item, &mut context);
        model.rows.encode(words, &mut context);
        let score = model.offset(words, profile.serial) + model.score(&context, &item);
        let (sums, (p, q)) = (sums_of(cell), chances(score));
        let (count, residual) = (sums.count(), sums.successes * q - sums.failures * p);
        if cell.sampled == 0.0 && count >= 2.0 {
            let squares = sums.successes * q * q + sums.failures * p * p - sums.products;
            within_cells.add(
                residual * residual - squares,
                count * (count - 1.0) * (p * q).powi(2),
            );
        }
        let rows = context.terms.iter().map(|term| term.index).collect();
        let has_values = |row| {
            model.rows.groups[model.rows.group_of(row)]
                .kind
                .has_values()
        };
        context.terms.retain(|term| !has_values(term.index));
        context.vectors.clear();
        seen.push(Seen {
            column: item.column(),
            effect: model.score(&context, &item),
            hash: cell.hash,
            residual,
            curvature: count * p * q,
            rows,
        });
    }
    seen.sort_unstable_by(|a, b| {
        let by_effect = a.effect.total_cmp(&b.effect).then(a.hash.cmp(&b.hash));
        a.column.cmp(&b.column).then(by_effect)
    });

    let mut by_group = vec![within_cells];
    for of_arm in seen.chunk_by(|a, b| a.column == b.column) {
        // By row, the decaying sums of the residuals and the curvatures so far.
        let mut earlier = Table::<(f64, f64)>::default();
        for cell in of_arm {
            for &row in &cell.rows {
                let (residual, curvature) = earlier.entry(row.into()).or_default();
                reaching(&mut by_group, 1 + model.rows.group_of(row))
                    .add(cell.residual * *residual, cell.curvature * *curvature);
                *residual = DECAY * *residual + cell.residual;
                *curvature = DECAY * *curvature + cell.curvature;
            }
        }
    }
    by_group.iter().map(Pairs::variance).fold(0.0, f64::max)
}
