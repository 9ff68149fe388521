//! Finds the most probable weights, by Newton's method with conjugate gradients.
//!
//! The objective is the logistic loss of each cell over its arm's dispersion, plus w² / 2v for each
//! weight w of prior variance v. Its Hessian is XᵀDX + 1/v, where X is the design and D is each cell's
//! curvature. A product with that takes one pass over the cells.
//!
//! In each row, the shared weight and the arms' own can stand in for each other, which would slow
//! the gradients. So the preconditioner inverts those parts of the Hessian exactly. With information
//! Iₖ on arm k's weight and precision λ in its prior, let cₖ = Iₖ / (Iₖ + λ). Eliminating the arms'
//! weights leaves the shared one its own precision less Σ cₖIₖ, which is the Schur complement.

use std::array::from_fn;
use std::ops::Range;

use super::design::{Design, Observation, Weights};
use super::logistic::{SAFE_MOVE, chances, loss};
use super::priors::{Evidence, least_variance};
use super::weights::{Lanes, Model, Noise};
use crate::contextual::features::{ARM, CONSTANT, LANES, MINOR_ARM};
use crate::contextual::pace::Pace;

/// No step moves a score by more than this.
const LONGEST_MOVE: f64 = 8.0;

/// The work of one pass over a block, and of one exponential.
const BLOCK_WORK: usize = 6;
const EXP_WORK: usize = 10;

pub(super) struct Solver<'a> {
    design: &'a Design,
    pub weights: Weights,
    /// By weight, the diagonal of XᵀDX, and the preconditioner's.
    pub information: Weights,
    pub inverses: Weights,
    /// By weight, the least prior variance that its own results call for, and its prior's precision.
    exceptions: Vec<Lanes<f32>>,
    precisions: Weights,
    /// By block, the shared block of its row if it is of arms' own weights.
    parents: Vec<u32>,
    /// By observation.
    pub scores: Vec<f64>,
    curvatures: Vec<f64>,
    /// The negative gradient, which the conjugate gradients turn into their residual.
    residual: Weights,
    /// The dispersion of all the arms together.
    pub dispersion: f64,
    locals: [Vec<f64>; 2],
}

#[inline(always)]
fn times(left: &Lanes<f64>, right: &Lanes<f64>) -> Lanes<f64> {
    from_fn(|lane| left[lane] * right[lane])
}

#[inline(always)]
fn dot(left: &Lanes<f64>, right: &Lanes<f64>) -> f64 {
    let products = times(left, right);
    let halves: [f64; 4] = from_fn(|lane| products[lane] + products[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}

#[inline(always)]
fn add_times(sum: &mut Lanes<f64>, factor: f64, lanes: &Lanes<f64>) {
    *sum = from_fn(|lane| sum[lane] + factor * lanes[lane]);
}

impl<'a> Solver<'a> {
    /// Starts from these weights.
    pub async fn new(design: &'a Design, weights: Weights, model: &Model, pace: &mut Pace) -> Self {
        let (blocks, observations) = (weights.len(), design.observations.len());
        let mut solver = Self {
            design,
            weights: Vec::new(),
            information: pace.zeros(blocks).await,
            inverses: pace.zeros(blocks).await,
            exceptions: pace.zeros(blocks).await,
            precisions: pace.zeros(blocks).await,
            parents: vec![0; blocks],
            scores: Vec::new(),
            curvatures: vec![0.0; observations],
            residual: pace.zeros(blocks).await,
            dispersion: 1.0,
            locals: Default::default(),
        };
        let find_parent = |block: usize| {
            if matches!(model.groups_of(block).1, ARM | MINOR_ARM) {
                solver.parents[block] = model.find(model.places[block].0, CONSTANT as u32) as u32;
            }
        };
        pace.each(1..blocks, BLOCK_WORK, find_parent).await;
        solver.scores = solver.product::<1>(&weights, pace).await;
        for (score, offset) in solver.scores.iter_mut().zip(&design.offsets) {
            *score += offset;
        }
        solver.weights = weights;
        solver
    }

    /// For each observation, the sum of these weights times its inputs to a power.
    pub async fn product<const POWER: i32>(
        &mut self,
        weights: &Weights,
        pace: &mut Pace,
    ) -> Vec<f64> {
        let (design, locals) = (self.design, &mut self.locals[0]);
        let mut sums = Vec::with_capacity(design.observations.len());
        for part in &design.parts {
            pace.spend(design.fold::<POWER>(part, weights, locals))
                .await;
            let add = |portion| {
                let locals = &locals[..];
                sums.extend(
                    design
                        .inputs(portion)
                        .map(|inputs| inputs.gather::<POWER>(locals)),
                );
            };
            pace.portions(part.observations.clone(), design.work().1, add)
                .await;
        }
        sums
    }

    /// Takes one Newton step, with at most so many `iterations`. They end sooner once the square of
    /// the residual has fallen by the factor `tolerance`.
    ///
    /// Returns about how far the weights still are from the mode, in squared standard errors.
    pub async fn step(
        &mut self,
        model: &mut Model,
        iterations: usize,
        tolerance: f64,
        pace: &mut Pace,
    ) -> f64 {
        self.estimate_noise(model, pace).await;
        self.differentiate(model, pace).await;
        self.precondition(model, pace).await;
        let direction = self.solve(iterations, tolerance, pace).await;
        let moves = self.product::<1>(&direction, pace).await;
        let (mut longest, mut error) = (0.0_f64, 0.0);
        let measure = |observation: usize| {
            // The curvature is off by about half the move, so the move is off by half its square.
            let square = moves[observation] * moves[observation];
            longest = longest.max(square);
            error += self.curvatures[observation] * square * square / 4.0;
        };
        pace.each(0..moves.len(), 2, measure).await;
        let longest = longest.sqrt();
        if !(longest.is_finite() && error.is_finite()) {
            return 0.0;
        }
        let mut length = (LONGEST_MOVE / longest).min(1.0);
        if longest > SAFE_MOVE {
            let before = self.objective(model, (&direction, &moves), 0.0, pace).await;
            while length * longest > SAFE_MOVE
                && self
                    .objective(model, (&direction, &moves), length, pace)
                    .await
                    > before
            {
                length /= 2.0;
            }
        }
        let advance = |block: usize| add_times(&mut self.weights[block], length, &direction[block]);
        pace.each(0..direction.len(), BLOCK_WORK, advance).await;
        let advance = |observation: usize| self.scores[observation] += length * moves[observation];
        pace.each(0..moves.len(), 1, advance).await;
        if length < 1.0 { f64::INFINITY } else { error }
    }

    /// Estimates each arm's noise at the present scores. It leaves each mean reward in `curvatures`.
    async fn estimate_noise(&mut self, model: &mut Model, pace: &mut Pace) {
        let design = self.design;
        model.noises.clear();
        model.noises.resize(model.columns.len(), Noise::default());
        // By column, the variance that its results would have if they were yes/no.
        let mut variances = vec![0.0; model.columns.len()];
        let mut all = Noise::default();
        for part in &design.parts {
            let (mut noise, mut variance) = (Noise::default(), 0.0);
            let add = |place: usize| {
                let (observation, (p, q)) =
                    (&design.observations[place], chances(self.scores[place]));
                let sums = observation.sums;
                // The sign tells which of the two is kept: the smaller, which is the precise one.
                self.curvatures[place] = if p < q { p } else { -q };
                noise.error += sums.successes * q * q + sums.failures * p * p - sums.products;
                noise.interior += sums.products;
                let residual = sums.successes * q - sums.failures * p;
                noise.sampling += f64::from(observation.sampled) * residual * residual;
                variance += sums.count() * p * q;
            };
            pace.each(part.observations.clone(), EXP_WORK, add).await;
            if !part.assumed {
                for total in [&mut model.noises[part.column], &mut all] {
                    total.error += noise.error;
                    total.interior += noise.interior;
                    total.sampling += noise.sampling;
                }
                variances[part.column] += variance;
            }
        }
        for (noise, variance) in model.noises.iter_mut().zip(variances) {
            let sampling = std::mem::take(&mut noise.sampling);
            if sampling > 0.0 {
                noise.sampling =
                    sampling / (noise.dispersion(model.reach) * variance).max(noise.error);
            }
        }
        self.dispersion = Noise {
            sampling: 0.0,
            ..all
        }
        .dispersion(model.reach);
    }

    /// Finds the gradient of the loss, each observation's curvature, and the information.
    async fn differentiate(&mut self, model: &Model, pace: &mut Pace) {
        let clear = |block: usize| {
            (self.residual[block], self.information[block]) = ([0.0; LANES], [0.0; LANES]);
        };
        pace.each(0..self.weights.len(), BLOCK_WORK, clear).await;
        let (design, [gradient, information]) = (self.design, &mut self.locals);
        for part in &design.parts {
            let weight = model.noises[part.column].dispersion(model.reach).recip();
            design.clear(part, gradient);
            design.clear(part, information);
            let add = |portion: Range<usize>| {
                let (gradient, information) = (&mut gradient[..], &mut information[..]);
                let observations = design.observations[portion.clone()].iter();
                let all = observations.zip(&mut self.curvatures[portion.clone()]);
                for ((Observation { sums, .. }, curvature), inputs) in
                    all.zip(design.inputs(portion))
                {
                    let (p, q) = match *curvature {
                        kept if kept > 0.0 => (kept, 1.0 - kept),
                        kept => (1.0 + kept, -kept),
                    };
                    *curvature = weight * sums.count() * p * q;
                    inputs
                        .scatter::<1>(weight * (sums.successes * q - sums.failures * p), gradient);
                    inputs.scatter::<2>(*curvature, information);
                }
            };
            pace.portions(part.observations.clone(), 2 * design.work().1, add)
                .await;
            let work = design.unfold::<1>(part, gradient, &mut self.residual);
            pace.spend(work + design.unfold::<2>(part, information, &mut self.information))
                .await;
        }
        let find_exceptions = |block: usize| {
            if model.rows.groups[model.groups_of(block).0]
                .kind
                .has_values()
            {
                let (gradient, information) = (&self.residual[block], &self.information[block]);
                self.exceptions[block] = from_fn(|lane| {
                    least_variance(self.weights[block][lane], gradient[lane], information[lane])
                        as f32
                });
            }
        };
        pace.each(1..self.weights.len(), 2 * BLOCK_WORK, find_exceptions)
            .await;
    }

    /// Finds the preconditioner for the model's priors.
    pub async fn precondition(&mut self, model: &Model, pace: &mut Pace) {
        let blocks = self.weights.len();
        let mut explained = vec![0.0; blocks];
        // A row's shared block is added before its others, so this meets it after them.
        let invert = |from_end: usize| {
            let block = blocks - from_end;
            let (row_group, column_group) = model.groups_of(block);
            let variance = model.priors.variance(row_group, column_group);
            let precision =
                self.exceptions[block].map(|least| f64::from(least.max(variance).recip()));
            let mut information = self.information[block];
            information[0] = (information[0] - explained[block]).max(0.0);
            let inverses = from_fn(|lane| 1.0 / (information[lane] + precision[lane]));
            explained[self.parents[block] as usize] +=
                dot(&times(&information, &inverses), &information);
            (self.precisions[block], self.inverses[block]) = (precision, inverses);
        };
        pace.each(1..blocks, 3 * BLOCK_WORK, invert).await;
    }

    /// cₖ for each weight of a block.
    #[inline(always)]
    fn shares(&self, block: usize) -> Lanes<f64> {
        times(&self.information[block], &self.inverses[block])
    }

    /// Applies the preconditioner to the residual, and returns the product of the two.
    async fn apply(&self, applied: &mut Weights, carried: &mut [f64], pace: &mut Pace) -> f64 {
        let blocks = applied.len();
        let eliminate = |from_end: usize| {
            let block = blocks - from_end;
            let mut residual = self.residual[block];
            residual[0] -= std::mem::take(&mut carried[block]);
            applied[block] = from_fn(|lane| residual[lane] * self.inverses[block][lane]);
            if self.parents[block] > 0 {
                carried[self.parents[block] as usize] += dot(&self.shares(block), &residual);
            }
        };
        pace.each(1..blocks, BLOCK_WORK, eliminate).await;
        let mut product = 0.0;
        let substitute = |block: usize| {
            if self.parents[block] > 0 {
                let shared = applied[self.parents[block] as usize][0];
                add_times(&mut applied[block], -shared, &self.shares(block));
            }
            product += dot(&applied[block], &self.residual[block]);
        };
        pace.each(1..blocks, BLOCK_WORK, substitute).await;
        product
    }

    /// Finds the Newton step, by preconditioned conjugate gradients.
    async fn solve(&mut self, iterations: usize, tolerance: f64, pace: &mut Pace) -> Weights {
        let (design, blocks) = (self.design, self.weights.len());
        let add_prior = |block: usize| {
            let pull = times(&self.precisions[block], &self.weights[block]);
            add_times(&mut self.residual[block], -1.0, &pull);
        };
        pace.each(1..blocks, BLOCK_WORK, add_prior).await;
        let mut step: Weights = pace.zeros(blocks).await;
        let mut direction: Weights = pace.zeros(blocks).await;
        let mut spare: Weights = pace.zeros(blocks).await;
        let mut carried = vec![0.0; blocks];
        let (mut previous, mut enough) = (f64::INFINITY, 1e-4_f64);
        for iteration in 0..iterations {
            let size = self.apply(&mut spare, &mut carried, pace).await;
            if iteration == 0 {
                enough = enough.max(tolerance * size.min(1e3));
            }
            if size <= enough {
                break;
            }
            // From here `spare` holds the product of the Hessian and the direction.
            let mut curvature = 0.0;
            let turn = |block: usize| {
                add_times(&mut spare[block], size / previous, &direction[block]);
                direction[block] = spare[block];
                spare[block] = times(&direction[block], &self.precisions[block]);
                curvature += dot(&spare[block], &direction[block]);
            };
            pace.each(1..blocks, BLOCK_WORK, turn).await;
            let [folded, sums] = &mut self.locals;
            for part in &design.parts {
                let work = design.fold::<1>(part, &direction, folded);
                design.clear(part, sums);
                let add = |portion: Range<usize>| {
                    let (folded, sums, mut total) = (&folded[..], &mut sums[..folded.len()], 0.0);
                    let curvatures = &self.curvatures[portion.clone()];
                    for (inputs, curvature) in design.inputs(portion).zip(curvatures) {
                        let moved = inputs.gather::<1>(folded);
                        total += curvature * moved * moved;
                        inputs.scatter::<1>(curvature * moved, sums);
                    }
                    curvature += total;
                };
                pace.portions(part.observations.clone(), 2 * design.work().1, add)
                    .await;
                pace.spend(work + design.unfold::<1>(part, sums, &mut spare))
                    .await;
            }
            let advance = |block: usize| {
                add_times(&mut step[block], size / curvature, &direction[block]);
                add_times(&mut self.residual[block], -size / curvature, &spare[block]);
            };
            pace.each(1..blocks, BLOCK_WORK, advance).await;
            previous = size;
        }
        step
    }

    /// The objective after a step of this `length`.
    async fn objective(
        &self,
        model: &Model,
        (direction, moves): (&Weights, &[f64]),
        length: f64,
        pace: &mut Pace,
    ) -> f64 {
        let mut total = 0.0;
        let add = |block: usize| {
            let mut weights = self.weights[block];
            add_times(&mut weights, length, &direction[block]);
            total += dot(&times(&self.precisions[block], &weights), &weights) / 2.0;
        };
        pace.each(1..direction.len(), BLOCK_WORK, add).await;
        for part in &self.design.parts {
            let weight = model.noises[part.column].dispersion(model.reach).recip();
            let add = |place: usize| {
                let sums = self.design.observations[place].sums;
                total += weight
                    * loss(
                        self.scores[place] + length * moves[place],
                        sums.successes,
                        sums.failures,
                    );
            };
            pace.each(part.observations.clone(), 2 * EXP_WORK, add)
                .await;
        }
        total
    }

    /// For each pair of groups, what its weights say of their prior variance.
    pub async fn evidence(&self, model: &Model, pace: &mut Pace) -> Vec<Evidence> {
        let mut evidence = vec![Evidence::default(); model.priors.len()];
        let add = |block: usize| {
            // A weight is determined as far as its variance is less than its prior's. An arm's own
            // weight is confounded with the shared one of its row, and with the arm's level.
            let shared = self.inverses[self.parents[block] as usize][0];
            let (shares, precision) = (self.shares(block), self.precisions[block]);
            let overlaps = self.overlaps(model, block);
            let determined = (0..LANES).map(|lane| {
                let variance = self.inverses[block][lane] + shares[lane] * shares[lane] * shared;
                let kept =
                    (1.0 - overlaps[lane]) / (1.0 - overlaps[lane] * shares[lane]).max(1e-12);
                kept * (1.0 - precision[lane] * variance).max(0.0)
            });
            let (row_group, column_group) = model.groups_of(block);
            let total = &mut evidence[model.priors.place(row_group, column_group)];
            total.determined += determined.sum::<f64>();
            total.squares += dot(&self.weights[block], &self.weights[block]);
        };
        pace.each(1..self.weights.len(), 3 * BLOCK_WORK, add).await;
        evidence
    }

    /// If a block is of arms' own weights for a value, the share of each arm's level that rests on it.
    ///
    /// With that share f, allowing for the level leaves a weight 1 − f of its information.
    fn overlaps(&self, model: &Model, block: usize) -> Lanes<f64> {
        let ((row, band), (row_group, column_group)) =
            (model.places[block], model.groups_of(block));
        if row == 0 || column_group != ARM || !model.rows.groups[row_group].kind.has_values() {
            return [0.0; LANES];
        }
        let level = &self.inverses[model.find(0, band)];
        from_fn(|lane| (self.information[block][lane] * level[lane]).min(1.0))
    }

    /// By an arm's own column, the variance that its level has through its weights for values. An arm
    /// that is played with few values leaves open how much of its results is due to those.
    pub async fn confounding(&self, model: &Model, pace: &mut Pace) -> Vec<f32> {
        let mut variances = vec![0.0; model.columns.len()];
        let add = |block: usize| {
            let sums = &mut variances[model.places[block].1 as usize * LANES..];
            for (lane, share) in self.overlaps(model, block).into_iter().enumerate() {
                let precision =
                    self.information[block][lane] * (1.0 - share) + self.precisions[block][lane];
                sums[lane] += (share * share / precision) as f32;
            }
        };
        pace.each(1..self.weights.len(), 3 * BLOCK_WORK, add).await;
        variances
    }

    /// The variances of a block's weights, each as if all the other weights were known.
    #[inline]
    pub fn variances(&self, block: usize) -> Lanes<f64> {
        from_fn(|lane| 1.0 / (self.information[block][lane] + self.precisions[block][lane]))
    }
}
