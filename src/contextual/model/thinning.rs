//! Bounds the cells, by keeping a weighted sample of them.
//!
//! A cell's chance of being kept follows its pull on the fit, so rare outcomes, rare contexts and
//! rarely played arms are kept first. Its sums are divided by that chance, which leaves every total
//! unbiased (Horvitz and Thompson, 1952).
//!
//! From then on, a result that would make a new cell is kept by the same rule as it comes (compare
//! Fithian and Hastie, 2014). So the cells fill ever more slowly, and seldom force a fit.

use std::cmp::Reverse;

use rand::RngExt;

use super::cells::Cells;
use super::design::Design;
use super::fit::Request;
use super::logistic::chances;
use super::residual::Residual;
use super::solver::Solver;
use super::weights::Model;
use crate::contextual::pace::Pace;
use crate::rng::{Generator, generator};

/// By observation, its chance of being kept, and whether its results are above the model's mean.
pub(super) type Chances = Vec<(f32, bool)>;

/// Samples the results that come after a thinning.
pub(super) struct Intake {
    factor: f64,
    rng: Generator,
}

impl Intake {
    pub fn new(factor: f64, request: &Request) -> Self {
        let rng = generator(Some(!request.generation));
        Self { factor, rng }
    }

    /// The chance that these results had, if they are to be kept.
    #[inline]
    pub fn draw(&mut self, residual: &Residual) -> Option<f64> {
        let chance = (self.factor * residual.pull()).min(1.0);
        (self.rng.random::<f64>() < chance).then_some(chance)
    }
}

/// The chances with which about `target` cells are kept, and the factor that takes a pull to a chance.
pub(super) async fn chances_to_keep(
    (cells, design, model): (&Cells, &Design, &Model),
    solver: &mut Solver<'_>,
    target: usize,
    pace: &mut Pace,
) -> (Chances, f64) {
    let mut variances = Vec::with_capacity(solver.weights.len());
    pace.each(0..solver.weights.len(), 10, |block| {
        variances.push(solver.variances(block))
    })
    .await;
    let mut pulls = solver.product::<2>(&variances, pace).await;
    pulls.truncate(cells.len());

    // Removed arms may have half of the room. The earliest to be added go first, and whole.
    let mut retired: Vec<_> = (0..cells.profiles.len())
        .filter(|&part| cells.profiles[part].is_retired())
        .collect();
    retired.sort_unstable_by_key(|&part| Reverse((cells.profiles[part].serial, part)));
    let mut total = 0;
    for part in retired {
        let observations = design.parts[part].observations.clone();
        total += observations.len();
        if total > target / 2 {
            pulls[observations].fill(0.0);
        }
    }

    let mut kept = Vec::with_capacity(cells.len());
    for part in &design.parts[..cells.profiles.len()] {
        let dispersion = model.noises[part.column].dispersion(model.reach);
        let weigh = |place: usize| {
            let (sums, expected) = (
                design.observations[place].sums,
                chances(solver.scores[place]),
            );
            let residual = Residual::new(sums, expected, dispersion, pulls[place]);
            pulls[place] = residual.pull();
            kept.push((0.0, residual.sum > 0.0));
        };
        pace.each(part.observations.clone(), 20, weigh).await;
    }

    // The factor rises to the one at which the chances, each at most 1, sum to the target.
    let mut factor = 0.0;
    for _ in 0..5 {
        let (mut certain, mut rest) = (0, 0.0);
        let add = |place: usize| {
            let is_certain = factor * pulls[place] >= 1.0;
            certain += usize::from(is_certain);
            rest += if is_certain { 0.0 } else { pulls[place] };
        };
        pace.each(0..pulls.len(), 2, add).await;
        factor = (target.saturating_sub(certain) as f64 / rest)
            .min(f64::MAX)
            .max(factor);
    }
    let set = |place: usize| kept[place].0 = (factor * pulls[place]).min(1.0) as f32;
    pace.each(0..pulls.len(), 2, set).await;
    (kept, factor)
}

/// Draws the sample. `order` has the cell of each observation.
///
/// This is the pivotal method (Deville and Tillé, 1998). Two undecided cells at a time trade their
/// chances, until one is kept or dropped. Only cells on the same side of the model's mean meet, in
/// the order of their arms, so each arm keeps its due number of high results and of low ones.
pub(super) async fn sample(
    cells: &Cells,
    order: &[u32],
    chances: &Chances,
    request: &Request,
    pace: &mut Pace,
) -> Cells {
    let mut rng = generator(Some(request.generation));
    // By cell, the chance that it had if it is kept, and otherwise 0.
    let mut kept = vec![0.0; cells.len()];
    let mut keep = |place: usize| kept[order[place] as usize] = chances[place].0;
    // For each side, the undecided cell and its chance.
    let mut undecided = [(0, 0.0); 2];
    let meet = |place: usize| {
        let (chance, is_above) = (f64::from(chances[place].0), chances[place].1);
        let (held, held_chance) = &mut undecided[usize::from(is_above)];
        let (sum, draw) = (*held_chance + chance, rng.random::<f64>());
        if chance >= 1.0 {
            keep(place);
        } else if sum < 1.0 {
            *held = if draw * sum < chance { place } else { *held };
            *held_chance = sum;
        } else {
            let held_is_kept = draw * (2.0 - sum) < 1.0 - chance;
            keep(if held_is_kept {
                std::mem::replace(held, place)
            } else {
                place
            });
            *held_chance = sum - 1.0;
        }
    };
    pace.each(0..chances.len(), 10, meet).await;
    for (held, chance) in undecided {
        if rng.random::<f64>() < chance {
            keep(held);
        }
    }

    let mut sample = Cells::default();
    let copy = |place: usize| {
        let (cell, chance) = (&cells.list[place], kept[place]);
        if chance > 0.0 {
            let key = (&cells.profiles[cell.profile as usize], cells.context(cell));
            let sums = cell.sums_at(request.now, request.half_life);
            let sums = sums * f64::from(chance).recip();
            let copy = sample.add(key, sums, (request.now, request.half_life));
            copy.sampled = 1.0 - chance * (1.0 - cell.sampled);
        }
    };
    pace.each(0..cells.len(), 30 + cells.words() / cells.len(), copy)
        .await;
    sample
}
