//! How sure the model is of one score.
//!
//! The model keeps each weight's variance as if the others were known. That is too small where weights
//! stand in for each other, so this allows for the three ways in which they do: an arm's own weight
//! with the shared one of its row, with the arm's level, and with the weights of its attributes.

use super::item::{Item, Span};
use super::weights::{Block, Model};
use crate::contextual::features::{ARM, CONSTANT, Encoded, LANES, Term, dot};

/// What is known of one score. Its variance is the sum of the two.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Estimate {
    pub mean: f64,
    pub own_variance: f64,
    pub shared_variance: f64,
}

impl Model {
    /// The mean of an [`estimate`](Self::estimate), at less cost.
    pub(super) fn score(&self, context: &Encoded, item: &Item) -> f64 {
        let mut score = 0.0;
        for span in item.spans() {
            let band = self.band(span.band);
            let mut add = |term: Term| {
                if let Some(block) = band.block(term.index) {
                    span.each(|lane, input| {
                        score += f64::from(term.input * input * block.means[lane]);
                    });
                }
            };
            self.each_term(context, &mut add);
            self.matches(context, item).for_each(add);
        }
        score
    }

    /// An item's score in a context, without the [offset](Self::offset).
    pub fn estimate(&self, context: &Encoded, item: &Item) -> Estimate {
        let (band, lane) = ((item.column() / LANES) as u32, item.column() % LANES);
        let own_variance = |row, prior: f32| {
            f64::from(
                self.block(row, band)
                    .map_or(prior, |block| block.variances[lane]),
            )
        };
        let level = own_variance(0, 0.0);
        let mut confounding =
            (self.confounding.get(item.column())).map_or(0.0, |&each| f64::from(each));
        let mut estimate = Estimate::default();
        let mut add = |Term { index: row, input }| {
            let (group, square) = (self.rows.group_of(row), f64::from(input * input));
            // A minor arm has no weights for the context, but they are as uncertain as any arm's.
            let prior = self.priors.variance(group, ARM);
            let (own, prior) = (own_variance(row, prior), f64::from(prior));
            estimate.own_variance += square * own;
            if row > 0 && own < prior && self.rows.groups[group].kind.has_values() {
                // With the share f of the level resting on this value, the weight's error counts
                // (x − f)² times for an input x, and not f² times as it does in other contexts.
                let information = own.recip() - prior.recip();
                let share = (information * level).min(1.0);
                let variance = (information * (1.0 - share) + prior.recip()).recip();
                confounding += (square - 2.0 * f64::from(input) * share) * variance - square * own;
            }

            // The share of another weight's error that the arm's own does not make up for.
            let exposed = (own / prior).min(1.0);
            // A weight far larger than its results' standard error would have shown itself.
            let (doubt, information) = (
                f64::from(self.priors.doubt(group, ARM)),
                (1.0 - exposed) / own.max(1e-30),
            );
            estimate.own_variance +=
                square * exposed * exposed * doubt / (1.0 + doubt * information);
            let shared =
                (self.summary(row).shared_variance).unwrap_or(self.prior(row, CONSTANT as u32));
            estimate.shared_variance += square * exposed * exposed * f64::from(shared);
            let spread = |span: Span| self.prior(row, span.band) * dot(&span.inputs, &span.inputs);
            let between_arms = prior as f32 + item.spans().skip(2).map(spread).sum::<f32>();
            for (place, span) in item.spans().enumerate() {
                let span_prior = self.prior(row, span.band);
                let block = (self.block(row, span.band).copied()).unwrap_or(Block::new(span_prior));
                // An attribute's weight is seen only through the arms that have it, which differ in
                // other ways too.
                let column_group = self.columns.group_of_band(span.band as usize);
                let width = self.columns.groups[column_group].width;
                let through_arms = (between_arms - spread(span)).max(0.0)
                    / (self.effective_arms / width.max(1) as f32).max(1.0);
                span.each(|lane, factor| {
                    estimate.mean += f64::from(input * factor) * f64::from(block.means[lane]);
                    if place > 1 && span_prior > 0.0 {
                        let variance =
                            block.variances[lane] + (exposed * exposed) as f32 * through_arms;
                        let open = (variance / span_prior).min(1.0);
                        let variance =
                            open * (span_prior + open * self.priors.doubt(group, column_group));
                        estimate.own_variance += square * f64::from(factor * factor * variance);
                    }
                });
            }
        };
        self.each_term(context, &mut add);
        self.matches(context, item).for_each(add);
        estimate.own_variance += confounding.max(0.0);
        estimate
    }
}
