//! Follows one result at once, until the next fit learns it properly.
//!
//! The step takes the weights to be independent. Let their variances give the score a variance V,
//! and let n results have the residual Σ(r − p), the curvature h = np(1 − p) and the dispersion φ.
//! The best linear estimate moves a weight of variance v and input x by vx·Σ(r − p) / (φ + hV), and
//! adds x²h / φ to its precision.

use super::item::Item;
use super::logistic::chances;
use super::profile::Profile;
use super::weights::{Model, reaching};
use crate::contextual::features::{ARM, Encoded, Kind, LANES, Term};
use crate::sums::Sums;

/// A step moves the score by at most this, since the linear estimate overshoots on a surprise.
const LONGEST_MOVE: f64 = 2.0;

/// Memory that steps reuse.
#[derive(Default)]
pub(super) struct Scratch {
    context: Encoded,
    attributes: Encoded,
    item: Item,
    /// The block, the lane and the input of each weight in the score.
    weights: Vec<(u32, u32, f32)>,
    /// If `context` is as a choice left it, the model's generation and the packed context.
    last_choice: (u64, Vec<u64>),
}

impl Scratch {
    /// Encodes the context of a choice.
    #[inline]
    pub fn encode(&mut self, model: &Model, words: &[u64]) -> &Encoded {
        model.rows.encode(words, &mut self.context);
        self.last_choice.0 = model.generation;
        words.clone_into(&mut self.last_choice.1);
        &self.context
    }
}

/// How far some results were from what the model expected.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surprise {
    /// Σ (r − p) / φ, and its variance.
    pub residual: f64,
    pub variance: f64,
}

impl Model {
    /// The mean reward that the model expects, on its scale.
    pub(super) fn predict(&self, profile: &Profile, words: &[u64], scratch: &mut Scratch) -> f64 {
        let Scratch {
            context,
            attributes,
            item,
            ..
        } = scratch;
        self.rows.encode(words, context);
        scratch.last_choice.0 = 0;
        self.describe(profile, item, attributes);
        let mut score = self.offset(words, profile.serial);
        let mut add = |term: Term| {
            for span in &item.spans {
                if let Some(block) = self.block(term.index, span.band) {
                    span.each(|lane, input| {
                        score += f64::from(term.input * input * block.means[lane])
                    });
                }
            }
        };
        self.each_term(context, &mut add);
        self.matches(context, item).for_each(add);
        chances(score).0
    }

    /// Takes a step for `sums` of rewards on the model's scale.
    #[inline]
    pub(super) fn step(
        &mut self,
        profile: &Profile,
        words: &[u64],
        sums: Sums,
        scratch: &mut Scratch,
    ) -> Surprise {
        let Scratch {
            context,
            attributes,
            item,
            weights,
            last_choice,
        } = scratch;
        // A result often follows its choice, which has encoded the same context.
        if !(last_choice.0 == self.generation && last_choice.1 == words && context.is_complete()) {
            self.rows.encode(words, context);
            self.rows.admit(context);
        }
        last_choice.0 = 0;
        self.admit(profile, item, attributes);
        if !(context.is_complete() && attributes.is_complete()) {
            context
                .terms
                .retain(|term| !self.rows.is_unseen(term.index));
            let first = |band, lane: Option<u8>| band * LANES as u32 + u32::from(lane.unwrap_or(0));
            (item.spans).retain(|span| !self.columns.is_unseen(first(span.band, span.lane)));
        }
        if !context.vectors.is_empty() {
            let mut terms = Vec::with_capacity(context.terms.len() + context.coordinates.len() + 1);
            self.each_term(context, |term| terms.push(term));
            terms.extend(self.matches(context, item));
            context.terms = terms;
        }

        let (mut score, mut variance) = (self.offset(words, profile.serial), 0.0);
        weights.clear();
        let mut from_vectors = 0.0;
        for span in &item.spans {
            let column_group = self.columns.group_of_band(span.band as usize);
            for &Term { index: row, input } in &context.terms {
                let prior = self.priors.variance(self.rows.group_of(row), column_group);
                if prior > 0.0 {
                    let number = self.find_or_add(row, span.band, prior);
                    let block = &self.blocks[number];
                    span.each(|lane, factor| {
                        let input = input * factor;
                        score += f64::from(input * block.means[lane]);
                        variance += input * input * block.variances[lane];
                        weights.push((number as u32, lane as u32, input));
                    });
                }
            }
        }

        if !context.vectors.is_empty() {
            for &(number, lane, input) in &*weights {
                let (row_group, column_group) = self.groups_of(number as usize);
                if column_group == ARM && self.rows.groups[row_group].kind == Kind::Vector {
                    from_vectors +=
                        f64::from(input * self.blocks[number as usize].means[lane as usize]);
                }
            }
        }

        let ((p, q), variance) = (chances(score), f64::from(variance));
        let noise = reaching(&mut self.noises, item.column as usize);
        noise.error += sums.successes * q * q + sums.failures * p * p - sums.products;
        noise.interior += sums.products;
        let dispersion = noise.dispersion(self.reach);
        let (residual, curvature) = (sums.successes * q - sums.failures * p, sums.count() * p * q);
        let calibration = &mut self.priors.calibration;
        calibration.gradient += from_vectors * residual / dispersion;
        calibration.curvature += from_vectors * from_vectors * curvature / dispersion;
        let limit = (LONGEST_MOVE / variance).min(1e30);
        let gain = (residual / (dispersion + curvature * variance)).clamp(-limit, limit) as f32;
        let (information, count) = ((curvature / dispersion) as f32, sums.count() as f32);
        for &(number, lane, input) in &*weights {
            let (block, lane) = (&mut self.blocks[number as usize], lane as usize % LANES);
            let variance = block.variances[lane];
            block.means[lane] += variance * input * gain;
            block.variances[lane] = variance / (1.0 + variance * input * input * information);
            block.plays[lane] += count;
        }
        Surprise {
            residual: residual / dispersion,
            variance: curvature / dispersion,
        }
    }
}
