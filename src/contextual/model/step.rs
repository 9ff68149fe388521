//! Follows one result at once, until the next fit learns it properly.
//!
//! The step takes the weights to be independent. Let their variances give the score a variance V,
//! and let n results have the residual Σ(r − p), the curvature h = np(1 − p) and the dispersion φ.
//! The best linear estimate moves a weight of variance v and input x by vx·Σ(r − p) / (φ + hV), and
//! adds x²h / φ to its precision.

use std::sync::Arc;

use super::item::{Item, Span};
use super::logistic::{SAFE_MOVE, chances};
use super::profile::Profile;
use super::residual::Residual;
use super::weights::{Model, reaching};
use crate::contextual::features::{Encoded, Kind, LANES, Term};
use crate::sums::Sums;

/// Memory that steps reuse.
#[derive(Default)]
pub(super) struct Scratch {
    context: Encoded,
    attributes: Encoded,
    /// For each of the arm's spans, and each term of the context, the number of their block or 0.
    blocks: Vec<u32>,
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

/// The arm that a result is of. The item is a cache of the profile, and may be out of date.
pub(crate) struct Subject<'a> {
    pub profile: &'a Arc<Profile>,
    pub item: &'a mut Item,
}

impl Model {
    /// The mean reward that the model expects, on its scale.
    pub(super) fn predict(&self, arm: Subject, words: &[u64], scratch: &mut Scratch) -> f64 {
        let Subject { profile, item } = arm;
        let context = &mut scratch.context;
        self.rows.encode(words, context);
        scratch.last_choice.0 = 0;
        if !self.is_current(item, true) {
            self.describe(profile, item, &mut scratch.attributes);
        }
        chances(self.offset(words, profile.serial) + self.score(context, item)).0
    }

    /// Takes a step for `sums` of rewards on the model's scale.
    pub(super) fn step(
        &mut self,
        Subject { profile, item }: Subject,
        words: &[u64],
        sums: Sums,
        scratch: &mut Scratch,
    ) -> Residual {
        let Scratch {
            context,
            attributes,
            blocks,
            last_choice,
        } = scratch;
        // A result often follows its choice, which has encoded the same context.
        if !(last_choice.0 == self.generation && last_choice.1 == words && context.is_complete()) {
            self.rows.encode(words, context);
            self.rows.admit(context);
        }
        last_choice.0 = 0;
        if !self.is_admitted(item) {
            self.admit(profile, item, attributes);
        }
        if !context.vectors.is_empty() {
            let mut terms = Vec::with_capacity(context.terms.len() + context.coordinates.len() + 1);
            self.each_term(context, |term| terms.push(term));
            terms.extend(self.matches(context, item));
            context.terms = terms;
        }
        let terms = &context.terms[..];

        blocks.resize(terms.len() * (item.terms.len() + item.pieces.len()), 0);
        let (mut score, mut variance) = (self.offset(words, profile.serial), 0.0);
        let mut lists = blocks.chunks_exact_mut(terms.len());
        item.spans().for_each(|span| {
            let numbers = lists.next().expect("each span has a list");
            self.find_or_add_all(terms, &span, numbers);
            span.each(|lane, factor| {
                let (mut mean, mut spread) = (0.0, 0.0);
                for (term, &number) in terms.iter().zip(&*numbers) {
                    let block = &self.blocks[number as usize];
                    mean += term.input * block.means[lane];
                    spread += term.input * term.input * block.variances[lane];
                }
                score += f64::from(factor * mean);
                variance += f64::from(factor * factor * spread);
            });
        });

        let (own, mut from_vectors) = (&blocks[terms.len()..][..terms.len()], 0.0);
        if !context.vectors.is_empty() {
            let lane = item.column() % LANES;
            for (term, &number) in terms.iter().zip(own) {
                if self.rows.groups[self.rows.group_of(term.index)].kind == Kind::Vector {
                    from_vectors +=
                        f64::from(term.input * self.blocks[number as usize].means[lane]);
                }
            }
        }

        let (p, q) = chances(score);
        let noise = reaching(&mut self.noises, item.column());
        noise.error += sums.successes * q * q + sums.failures * p * p - sums.products;
        noise.interior += sums.products;
        let dispersion = noise.dispersion(self.reach);
        let found = Residual::new(sums, (p, q), dispersion, variance);
        let (residual, curvature) = (found.sum, found.curvature);
        let calibration = &mut self.priors.calibration;
        calibration.gradient += from_vectors * residual / dispersion;
        calibration.curvature += from_vectors * from_vectors * curvature / dispersion;
        // The linear estimate overshoots on a surprise.
        let limit = (SAFE_MOVE / variance).min(1e30);
        let gain = (residual / (dispersion + curvature * variance)).clamp(-limit, limit) as f32;
        let information = (curvature / dispersion) as f32;
        let (mut lists, all) = (blocks.chunks_exact(terms.len()), &mut self.blocks[..]);
        item.spans().for_each(|span| {
            let numbers = lists.next().expect("each span has a list");
            span.each(|lane, factor| {
                let (gain, information) = (factor * gain, factor * factor * information);
                // The placeholder's variances are 0, so its means stay 0.
                for (term, &number) in terms.iter().zip(numbers) {
                    let block = &mut all[number as usize];
                    let (variance, input) = (block.variances[lane], term.input);
                    block.means[lane] += variance * input * gain;
                    block.variances[lane] =
                        variance / (1.0 + variance * input * input * information);
                }
            });
        });
        let lane = item.column() % LANES;
        for &number in own.iter().filter(|&&number| number > 0) {
            let block = &mut self.blocks[number as usize];
            block.plays[lane] += sums.count() as f32;
            block.successes[lane] += sums.successes as f32;
            self.review_quota(number as usize, lane);
        }
        found
    }

    /// Sets `numbers` to the blocks of these terms with a span, or to 0 where a pair has no weight.
    #[inline(always)]
    fn find_or_add_all(&mut self, terms: &[Term], span: &Span, numbers: &mut [u32]) {
        if self.columns.is_unseen(span.first()) {
            return numbers.fill(0);
        }
        let (band, mut is_any_missing) = (self.band(span.band), false);
        for (term, number) in terms.iter().zip(&mut *numbers) {
            *number = band.find(term.index) as u32;
            is_any_missing |= *number == 0;
        }
        if is_any_missing {
            for (term, number) in terms.iter().zip(numbers).filter(|(_, found)| **found == 0) {
                let prior = self.prior(term.index, span.band);
                if prior > 0.0 && !self.rows.is_unseen(term.index) {
                    *number = self.find_or_add(term.index, span.band, prior) as u32;
                }
            }
        }
    }
}
