//! The model: a sparse table of weights, each with a mean and a variance.
//!
//! A row is an input of the context, and a column is an input of the arm. The score of an arm is the
//! sum of the weights, each times its row's input and its column's, and the mean reward is the
//! logistic function of that. Both sides have a constant, and each arm has a column of its own. So
//! the table has what arms share, what each does alone, and what their attributes do.

use std::sync::{Arc, OnceLock};

use super::baseline::Baseline;
use super::logistic::logit;
use super::priors::Priors;
use crate::contextual::features::{Encoded, Encoder, LANES, Table, Term};
use crate::scale::RewardScale;

pub(crate) type Lanes<T> = [T; LANES];

/// Rows below this number, not counting those of vectors, are found without hashing.
pub(super) const NEAR_ROWS: usize = 1024;

/// Keeps the weight of a result finite when rewards are exact.
const LEAST_DISPERSION: f64 = 1e-12;

/// The weights of one row in one band of columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub means: Lanes<f32>,
    /// Each is the variance if all the other weights were known.
    pub variances: Lanes<f32>,
    /// The plays that count toward the row's quota, and their Σ r.
    pub plays: Lanes<f32>,
    pub(super) successes: Lanes<f32>,
}

impl Block {
    /// The weights before any result.
    #[inline]
    pub fn new(prior: f32) -> Self {
        Self {
            means: [0.0; LANES],
            variances: [prior; LANES],
            plays: [0.0; LANES],
            successes: [0.0; LANES],
        }
    }
}

/// What the last fit found of one row, over all arms.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row {
    /// If it stands for a value, how many results had that.
    pub plays: f32,
    /// The share of its uncertainty that is worth exploring.
    pub worth: f32,
    /// The precision that each arm's weight would have, had all been played evenly.
    pub fair_precision: f32,
    /// The plays that each arm is owed.
    pub quota: f32,
    /// The plays that the quota rests on, and their mean reward.
    pub(super) at_stake: f32,
    pub(super) mean: f64,
    /// The variance of the shared weight, when the arms' own are not known.
    pub shared_variance: Option<f32>,
}

/// How noisy an arm's rewards are, compared with yes/no rewards of the same mean.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Noise {
    /// Σ (r − p)², where p is the model's mean, and Σ r(1 − r).
    pub error: f64,
    pub interior: f64,
    /// The variance that comes of keeping only a sample of the results, over that of the results.
    pub sampling: f64,
}

impl Noise {
    /// A reward r with mean p has E(r − p)² + E r(1 − r) = p(1 − p), the variance of a yes/no reward.
    /// So the first term's share is the dispersion, which is exactly 1 if all rewards are 0 or 1.
    ///
    /// One imagined result at the best end adds `reach` to the error. It keeps an arm uncertain when
    /// its few results are all alike.
    #[inline]
    pub fn dispersion(&self, reach: f64) -> f64 {
        let error = self.error.max(0.0) + reach;
        (error / (error + self.interior.max(0.0))).max(LEAST_DISPERSION) * (1.0 + self.sampling)
    }
}

/// A vector of the context and one of the arms that have the same length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matched {
    pub row_group: usize,
    pub column_group: usize,
    /// The row of their dot product.
    pub row: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub rows: Encoder,
    pub columns: Encoder,
    pub priors: Priors,
    /// The scale on which its rewards run from 0 to 1.
    pub scale: RewardScale,
    /// The first is a placeholder, so that the number 0 can mean none.
    pub(super) blocks: Vec<Block>,
    /// By block, its row and band.
    pub(super) places: Vec<(u32, u32)>,
    /// By band and then by row, the blocks of the first `near_rows` rows. The others are hashed.
    near: Vec<Vec<u32>>,
    pub(super) near_rows: usize,
    pub(super) far: Table<u32>,
    pub(super) summaries: Vec<Row>,
    /// By an arm's own column.
    pub(super) noises: Vec<Noise>,
    /// By an arm's own column, what its weights for values add to the variance of its level.
    pub(super) confounding: Vec<f32>,
    /// What an imagined result at the best end adds to each arm's squared error.
    pub(super) reach: f64,
    /// The variance of its form's error, once a reading has needed that.
    pub(super) misfit: OnceLock<f64>,
    pub(super) matched: Vec<Matched>,
    pub(super) baseline: Option<Arc<dyn Baseline>>,
    pub has_minor_arms: bool,
    /// How many evenly played arms the results are worth.
    pub(super) effective_arms: f32,
    /// Tells this fit from the others that the bandit has chosen by. It is never 0.
    pub(super) generation: u64,
    /// How often attributes' values have been given columns since the fit.
    pub(super) admitted_values: u32,
}

impl Model {
    /// A model with these inputs, all of whose weights are as their priors say.
    pub(super) fn new(rows: Encoder, columns: Encoder, scale: RewardScale) -> Self {
        Self {
            priors: Priors::new(&rows, &columns),
            rows,
            columns,
            scale,
            blocks: vec![Block::new(0.0)],
            places: vec![(0, 0)],
            near: Vec::new(),
            near_rows: NEAR_ROWS,
            far: Table::default(),
            summaries: Vec::new(),
            noises: Vec::new(),
            confounding: Vec::new(),
            reach: 1.0,
            misfit: OnceLock::new(),
            matched: Vec::new(),
            baseline: None,
            has_minor_arms: false,
            effective_arms: 1.0,
            generation: 1,
            admitted_values: 0,
        }
    }

    /// For finding many blocks of one band.
    #[inline(always)]
    pub fn band(&self, band: u32) -> Band<'_> {
        Band {
            model: self,
            number: band,
            near: self.near.get(band as usize).map_or(&[], |rows| rows),
        }
    }

    /// The number of the block at a row and band, or 0.
    #[inline(always)]
    pub(super) fn find(&self, row: u32, band: u32) -> usize {
        self.band(band).find(row)
    }

    /// The block at a row and band, if any result has used it.
    #[inline(always)]
    pub fn block(&self, row: u32, band: u32) -> Option<&Block> {
        self.band(band).block(row)
    }

    #[inline(always)]
    pub(super) fn find_or_add(&mut self, row: u32, band: u32, prior: f32) -> usize {
        match self.find(row, band) {
            0 => self.add(row, band, prior),
            found => found,
        }
    }

    #[inline(never)]
    fn find_far(&self, row: u32, band: u32) -> usize {
        let found = self.far.get(&(u64::from(row) << 32 | u64::from(band)));
        found.map_or(0, |&block| block as usize)
    }

    fn add(&mut self, row: u32, band: u32, prior: f32) -> usize {
        let number = self.blocks.len();
        self.blocks.push(Block::new(prior));
        self.places.push((row, band));
        if (row as usize) < self.near_rows {
            *reaching(reaching(&mut self.near, band as usize), row as usize) = number as u32;
        } else {
            (self.far).insert(u64::from(row) << 32 | u64::from(band), number as u32);
        }
        number
    }

    /// The groups of a block's row and columns.
    #[inline]
    pub(super) fn groups_of(&self, block: usize) -> (usize, usize) {
        let (row, band) = self.places[block];
        (
            self.rows.group_of(row),
            self.columns.group_of_band(band as usize),
        )
    }

    /// The prior variance of the weights at a row and band, which is 0 if the model has none there.
    #[inline]
    pub fn prior(&self, row: u32, band: u32) -> f32 {
        let column_group = self.columns.group_of_band(band as usize);
        self.priors.variance(self.rows.group_of(row), column_group)
    }

    #[inline]
    pub fn summary(&self, row: u32) -> Row {
        self.summaries
            .get(row as usize)
            .copied()
            .unwrap_or_default()
    }

    /// Calls `visit` with each term of a context, and each coordinate as a term.
    #[inline(always)]
    pub fn each_term(&self, context: &Encoded, mut visit: impl FnMut(Term)) {
        context.terms.iter().copied().for_each(&mut visit);
        for vector in self.rows.vectors(context) {
            self.rows.terms_of(vector).for_each(&mut visit);
        }
    }

    #[inline]
    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// What the baseline, if there is one, adds to the score of an arm in a packed context.
    #[inline]
    pub fn offset(&self, context: &[u64], serial: u64) -> f64 {
        (self.baseline.as_ref()).map_or(0.0, |baseline| {
            logit(self.scale.position(baseline.amount(context, serial)))
        })
    }

    /// About how much memory the weights need.
    pub(super) fn bytes(&self) -> usize {
        (size_of::<Block>() + 24) * self.blocks.len()
    }
}

/// The blocks of one band.
pub(crate) struct Band<'a> {
    model: &'a Model,
    number: u32,
    near: &'a [u32],
}

impl<'a> Band<'a> {
    /// The number of a row's block, or 0.
    #[inline(always)]
    pub(super) fn find(&self, row: u32) -> usize {
        match self.near.get(row as usize) {
            Some(&block) => block as usize,
            None if (row as usize) < self.model.near_rows => 0,
            None => self.model.find_far(row, self.number),
        }
    }

    /// A row's block, if any result has used it.
    #[inline(always)]
    pub fn block(&self, row: u32) -> Option<&'a Block> {
        let number = self.find(row);
        (number > 0).then(|| &self.model.blocks[number])
    }

    /// Calls `visit` with a row's block, or with its prior's if no result has used it. It does nothing
    /// if the model has no weights there.
    #[inline(always)]
    pub fn with_block(&self, row: u32, mut visit: impl FnMut(&Block)) {
        let unseen;
        let block = match self.block(row) {
            Some(block) => block,
            None => match self.model.prior(row, self.number) {
                0.0 => return,
                prior => {
                    unseen = Block::new(prior);
                    &unseen
                }
            },
        };
        visit(block);
    }
}

/// The entry at `index`, after lengthening the list with defaults if it must.
#[inline]
pub(super) fn reaching<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}
