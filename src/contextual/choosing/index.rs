//! An arm's index: its mean score, raised by what is still uncertain about it.
//!
//! The optimism is for each weight. Its variance counts for more, the larger it is than it would be
//! had all arms been played evenly (compare MOSS; Audibert and Bubeck, 2009). So an arm that is
//! neglected in some context is tried there again, however often it is played elsewhere.
//!
//! The sums over the context are taken once for each band of columns. After that, a candidate costs
//! only its own attributes.

use std::array::from_fn;

use crate::contextual::features::{ARM, CONSTANT, Encoded, LANES, MINOR_ARM, Term, dot};
use crate::contextual::model::{Block, Item, Lanes, Model};

/// The square of the bonus counts this share of each weight's variance, and the second share more for
/// each factor of e by which its arm has been neglected.
const OPTIMISM: f32 = 0.5;
const NEGLECT: f32 = 1.5;

/// An arm that may be chosen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub arm: usize,
    pub index: f64,
    /// How far the index is above the mean.
    pub bonus: f32,
    /// Whether it is short of its quota for some value of the context.
    pub is_owed: bool,
}

/// One term of the context, with what the model knows of its row.
#[derive(Clone, Copy, Debug)]
struct Input {
    row: u32,
    input: f32,
    /// The square of the input, times the share of its uncertainty that is worth exploring.
    square: f32,
    fair_precision: f32,
    quota: f32,
}

/// For each column of a band, its weights summed over the context.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    means: Lanes<f32>,
    variances: Lanes<f32>,
    /// The greatest shortfall from a quota.
    owed: Lanes<f32>,
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, input: &Input, means: &Lanes<f32>, variances: &Lanes<f32>) {
        self.means = from_fn(|lane| self.means[lane] + input.input * means[lane]);
        self.variances = from_fn(|lane| self.variances[lane] + input.square * variances[lane]);
    }
}

/// The indexes in one context. It is reused, so that a round does not allocate.
#[derive(Debug, Default)]
pub(crate) struct Indexes {
    inputs: Vec<Input>,
    /// The bands that have been summed, and by band, one more than its place in that list.
    summed: Vec<(u32, Sums)>,
    places: Vec<u32>,
}

/// ln x to within 0.06, for x of at least 1, and otherwise 0. The bits of a float, read as an
/// integer, are a piecewise linear form of its logarithm.
#[inline(always)]
fn rough_log(x: f32) -> f32 {
    const PER_BIT: f32 = std::f32::consts::LN_2 / (1 << 23) as f32;
    let x = if x > 1.0 { x } else { 1.0 };
    (x.to_bits() - 1_f32.to_bits()) as i32 as f32 * PER_BIT
}

impl Indexes {
    /// Starts on a context.
    #[inline]
    pub fn begin(&mut self, model: &Model, context: &Encoded) {
        for (band, _) in self.summed.drain(..) {
            self.places[band as usize] = 0;
        }
        let bands = model.columns.len() / LANES;
        if self.places.len() < bands {
            self.places.resize(bands, 0);
        }

        let input = |term: Term| {
            let summary = model.summary(term.index);
            Input {
                row: term.index,
                input: term.input,
                square: term.input * term.input * summary.worth,
                fair_precision: summary.fair_precision,
                quota: summary.quota,
            }
        };
        self.inputs.clear();
        self.inputs.extend(context.terms.iter().copied().map(input));
        for vector in model.rows.vectors(context) {
            self.inputs.extend(model.rows.terms_of(vector).map(input));
        }
    }

    /// The candidate for an item. What all arms share is left out, since it changes no choice.
    #[inline(always)]
    pub fn candidate(
        &mut self,
        (model, context): (&Model, &Encoded),
        arm: usize,
        item: &Item,
    ) -> Candidate {
        let own = item.column();
        let (sums, lane) = (self.sums(model, own / LANES), own % LANES);
        let (mut mean, mut variance) = (sums.means[lane], sums.variances[lane]);
        let is_owed = sums.owed[lane] > 0.0;
        for term in &item.terms[2..] {
            let column = term.index as usize;
            let (sums, lane) = (self.sums(model, column / LANES), column % LANES);
            mean += term.input * sums.means[lane];
            variance += term.input * term.input * sums.variances[lane];
        }
        for piece in &item.pieces {
            let sums = self.sums(model, piece.band as usize);
            mean += dot(&piece.inputs, &sums.means);
            variance += dot(&piece.inputs.map(|input| input * input), &sums.variances);
        }
        if !context.vectors.is_empty() {
            for term in model.matches(context, item) {
                let band = CONSTANT as u32;
                let unseen = Block::new(model.prior(term.index, band));
                let block = model.block(term.index, band).unwrap_or(&unseen);
                mean += term.input * block.means[0];
                variance += term.input * term.input * block.variances[0] * OPTIMISM;
            }
        }
        let bonus = variance.sqrt();
        Candidate {
            arm,
            index: f64::from(mean) + f64::from(bonus),
            bonus,
            is_owed,
        }
    }

    #[inline(always)]
    fn sums(&mut self, model: &Model, band: usize) -> &Sums {
        let place = match self.places[band] {
            0 => self.sum(model, band as u32),
            place => place as usize - 1,
        };
        &self.summed[place].1
    }

    /// Sums a band over the context, and returns its place. Each step is over all the lanes, so that
    /// it compiles to vector instructions.
    #[inline(never)]
    fn sum(&mut self, model: &Model, number: u32) -> usize {
        let (band, group) = (
            model.band(number),
            model.columns.group_of_band(number as usize),
        );
        let mut sums = Sums::default();
        if matches!(group, ARM | MINOR_ARM) {
            // A minor arm has a weight only with the constant, which comes first.
            let count = if group == ARM { self.inputs.len() } else { 1 };
            // In a catalogue, attributes say which arms are worth trying, and most arms never will be.
            let is_catalogue = model.has_minor_arms && model.columns.groups.len() > MINOR_ARM + 1;
            let slope = if is_catalogue { 0.0 } else { NEGLECT };
            for input in &self.inputs[..count] {
                band.with_block(input.row, |block| {
                    let optimism = block.variances.map(|variance| {
                        variance * (OPTIMISM + slope * rough_log(variance * input.fair_precision))
                    });
                    let greater = |a: f32, b: f32| if a > b { a } else { b };
                    sums.add(input, &block.means, &optimism);
                    sums.owed =
                        from_fn(|lane| greater(input.quota - block.plays[lane], sums.owed[lane]));
                });
            }
        } else {
            for input in &self.inputs {
                band.with_block(input.row, |block| {
                    sums.add(input, &block.means, &block.variances)
                });
            }
            sums.variances = sums.variances.map(|variance| OPTIMISM * variance);
        }
        self.summed.push((number, sums));
        self.places[number as usize] = self.summed.len() as u32;
        self.summed.len() - 1
    }
}
